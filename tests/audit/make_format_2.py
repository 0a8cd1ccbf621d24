"""Make records/format-2-studies.tar.gz, which is never made again once format 2 is released.

scripts/one-node-slurm python tests/audit/make_format_2.py
"""

import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from unittest.mock import patch

import antehoc

STAGES = """
import random


def tune(context):
    if context.cell["rate"] == 3:
        raise FloatingPointError
    for step in range(8):
        context.log(step, val_loss=1 / (step + 1))
    context.forecast("extra", 7200)
    return [{"val_acc": 0.5 + context.cell["rate"] / 10}]


def train(context):
    for step in range(8):
        context.log(step, val_loss=1 / (step + 1))


def final(context):
    luck = random.Random(str(sorted(context.cell.items())))
    return [{"score": round(2 + (context.cell["arm"] == "b") + luck.gauss(0, 0.1), 3)}]


def grade(context):
    luck = random.Random(0)
    for item in range(int(context.opened("test").read_text())):
        for arm, skill in (("a", 0.5), ("b", 0.7), ("c", 0.9)):
            right = luck.random() < skill
            judged = right != (luck.random() < 0.1)
            yield {"arm": arm, "item": item, "correct": right, "judge": int(judged),
                   "human": int(right) if item % 2 else None}


def classify(context):
    luck = random.Random(1)
    for item in range(60):
        for arm, skill in (("a", 0.6), ("b", 0.9)):
            label = item % 2
            yield {"arm": arm, "item": item, "label": label, "guess": label ^ (luck.random() > skill)}
    (context.out / f"notes-of-lab-{3 + 4}.txt").write_text("")
"""

EVERY_EVENT = """
title = "A record with every event of format 2"
disclosure = "The scores are simulated."
family = "separate"
sealed = { test = "test.txt.age" }
budget = { wall = "1h", shrink = [{ skip = "extra" }] }

[[stage]]
name = "train"
call = "stages:train"

[[stage]]
name = "converged"
gate = { curves = "train" }

[[stage]]
name = "grade"
call = "stages:grade"
opens = ["test"]

[[stage]]
name = "tune"
call = "stages:tune"
matrix = { arm = ["a", "b"], rate = [1, 2, 3] }
on_failure = { retries = 1, then = "missing" }

[[stage]]
name = "best"
select = { from = "tune", by = "arm", metric = "val_acc", better = "higher" }

[[stage]]
name = "extra"
run = "true"

[[stage]]
name = "final"
call = "stages:final"
each = "best"
matrix = { seed = [1, 2, 3, 4, 5, 6, 7, 8] }
sequential = { over = "seed" }

[results]
seeds = { from = "final", arm = "arm", unit = "seed" }
graded = { from = "grade", arm = "arm", unit = "item" }
judged = { from = "grade", arm = "arm", unit = "item", judge = { human = "judge" } }

[contrast]
gain = { table = "seeds", value = "mean(b.score) - mean(a.score)" }
corrected = { table = "judged", value = "mean(c.human) - mean(a.human)" }

[verdict]
primary = { preset = "equivalence", on = "gain", better = "higher", margin = 0.2 }

[ranking]
board = { table = "graded", value = "mean({arm}.correct)", better = "higher", arms = ["a", "b", "c"] }
"""

ANONYMOUS = """
title = "An anonymous record, with a metric's counts"

[[stage]]
name = "classify"
call = "stages:classify"

[results]
items = { from = "classify", arm = "arm", unit = "item" }
apart = { from = "classify", arm = "arm", unit = "item", paired = false }

[contrast]
gain = { table = "items", value = "macro_f1(b.guess, b.label) - macro_f1(a.guess, a.label)" }
unpaired = { table = "apart", value = "mean(b.guess) - mean(a.guess)" }

[verdict]
primary = { preset = "equivalence", on = "gain", better = "higher" }
"""

AUTHORITY = """
[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = authority.pem
signer_key = authority.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
"""


def openssl(line, given=None):
    return subprocess.run(["openssl", *line.split()], input=given, capture_output=True, check=True).stdout


def stamp(request, timeout):
    """OpenSSL as the timestamp authority, with no server between."""
    return io.BytesIO(openssl("ts -reply -config authority.cnf -queryfile /dev/stdin", request.data))


def write(name, plan, stages):
    Path(name).mkdir()
    Path(name, "plan.toml").write_text(plan.lstrip())
    Path(name, "stages.py").write_text(stages.lstrip())
    return antehoc.Study(name)


def every_event():
    study = write("every-event", EVERY_EVENT, STAGES)
    (study.folder / "test.txt").write_text("120")
    antehoc.seal(study.folder / "test.txt", remove=True)
    study.freeze(by="The lab")
    study.run()
    shutil.rmtree(study.paths.record)
    study.freeze(by="The lab", timestamp="http://authority.invalid")
    with (study.paths.record / "ledger.jsonl").open("a") as ledger:
        ledger.write('{"event":"sta')
    study.run(executor="slurm")
    study.paths.plan.write_text(study.paths.plan.read_text().replace("margin = 0.2", "margin = 0.3"))
    study.amend("A wider margin", by="The lab")
    study.run(timestamp="http://authority.invalid")


def anonymous():
    study = write("anonymous", ANONYMOUS, STAGES)
    study.freeze(by="lab-7", anonymous=True)
    study.run()
    shutil.copy(study.proof, "proof.json")


def main():
    target = Path(__file__).resolve().parent / "records/format-2-studies.tar.gz"
    with tempfile.TemporaryDirectory() as scratch, patch("antehoc.record.timestamps.urlopen", stamp):
        os.chdir(scratch)
        os.environ["ANTEHOC_KEYS"] = f"{scratch}/keys"
        Path("authority.cnf").write_text(AUTHORITY)
        Path("serial").write_text("01\n")
        openssl(
            "req -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=fixture -keyout authority.key "
            "-out authority.pem -addext extendedKeyUsage=critical,timeStamping"
        )
        every_event()
        anonymous()

        def published(entry):
            entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
            return None if {"work", "__pycache__"} & set(Path(entry.name).parts) else entry

        with tarfile.open(target, "w:gz") as archive:
            for name in ("every-event", "anonymous", "authority.pem", "proof.json"):
                archive.add(name, filter=published)


if __name__ == "__main__":
    main()
