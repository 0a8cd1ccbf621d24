"""Make records/format-1-studies.tar.gz: studies in every state, as antehoc 0.1.0 left them.

Usage: python make_format_1.py PATH_OF_THE_RELEASED_ANTEHOC
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SCORE = """import os, random, sys, time
arm, seed, out = sys.argv[1:4]
if (arm, seed) == ("b", "2"):
    if "FAIL" in os.environ:
        sys.exit("gain so far: 0.48")
    if "KILL" in os.environ:
        print(flush=True, file=open(os.environ["KILL"], "w"))
        time.sleep(60)
luck = random.Random(arm + seed)
with open(out + "/results.csv", "w") as file:
    print("item,score,other", file=file)
    for item in range(20):
        other = "" if item < 5 and "GAPS" in os.environ else 1
        print(item, item % 7 + (arm == "b") * 0.5 + luck.gauss(0, 0.1), other, sep=",", file=file)
"""
STAGE = """[[stage]]
name = "score"
run = "python -S score.py {arm} {seed} {out}"
matrix = { seed = [1, 2, 3], arm = ["a", "b"] }
"""
TABLE = '[results]\nfrom = "score"\narm = "arm"\nunit = "item"\naverage_over = "seed"\n'
FILES = '[results]\nfiles = "{arm}.csv"\narm = "arm"\nunit = "item"\n'
VERDICT = """[contrast.gain]
value = "mean(b.score) - mean(a.score)"
[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
margin = [-0.1, 0.1]
"""
PLAN = STAGE + TABLE + VERDICT


def make(root: Path, executable: str) -> None:
    def study(name, plan=PLAN, **files):
        (root / name).mkdir()
        for file, text in {"plan.toml": plan, "score.py": SCORE, **files}.items():
            (root / name / file).write_text(text)
        return root / name

    def start(folder, *arguments, **env):
        env = os.environ | {"ANTEHOC_KEYS": str(root.parent / "keys"), **env}
        return subprocess.Popen([executable, *map(str, arguments)], cwd=folder, env=env)

    def antehoc(folder, *arguments, code=0, **env):
        assert start(folder, *arguments, **env).wait() == code, (folder, arguments)

    def frozen(name, plan=PLAN, **files):
        antehoc(folder := study(name, plan, **files), "freeze", "--by", "owner")
        return folder

    def amend(folder, file, old, new):
        (folder / file).write_text((folder / file).read_text().replace(old, new))
        antehoc(folder, "amend", "--by", "owner", "--reason", "A change")

    frozen("frozen")
    antehoc(frozen("failed"), "run", code=1, FAIL="1")
    stop = 'stop = [{ when = "gain.value > 0", reason = "early" }]\n'
    antehoc(frozen("stopped", STAGE + stop + TABLE + VERDICT), "run", code=1)

    os.mkfifo(signal := root.parent / "signal")
    run = start(frozen("killed"), "run", KILL=str(signal))
    signal.read_text()
    run.kill()
    run.wait()

    key = root.parent / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], check=True)
    signers = "approver " + key.with_suffix(".pub").read_text()
    antehoc(
        signed := study("signed", '[approval]\nsigners = "signers"\n' + PLAN, signers=signers),
        "approve",
        "--key",
        key,
    )
    antehoc(signed, "freeze")

    antehoc(decided := frozen("decided"), "run")
    antehoc(decided, "run", "--replicate", root / "replica")
    antehoc(decided, "run", "--replicate", root / "unfinished-replica", code=1, FAIL="1")

    # What follows passed its audit then, with SUPERIOR.
    def scores(values):
        return "item,score\n" + "".join(f"{item},{value}\n" for item, value in enumerate(values))

    shares, percents = scores(0.8 + n % 5 / 100 for n in range(20)), scores(60.5 + n % 7 for n in range(20))
    antehoc(frozen("scales", FILES + VERDICT, **{"a.csv": shares, "b.csv": percents}), "run")

    other = 'missing = "drop"\n[contrast.other]\nvalue = "mean(b.other) - mean(a.other)"\n'
    antehoc(frozen("shared-gaps", STAGE + TABLE + other + VERDICT), "run", GAPS="1")

    antehoc(thinned := frozen("thinned"), "run", code=1, FAIL="1")
    amend(thinned, "plan.toml", "[1, 2, 3]", "[1, 3]")
    antehoc(thinned, "run")

    opening = STAGE + 'opens = ["test"]\n[sealed]\ntest = "test.txt.age"\n'
    antehoc(
        sealed := study("seal-reused", opening + TABLE + VERDICT, **{"test.txt": "t"}),
        "seal",
        "test.txt",
        "--remove",
    )
    antehoc(sealed, "freeze", "--by", "owner")
    antehoc(sealed, "run")
    amend(sealed, "score.py", "0.5", "0.6")
    antehoc(sealed, "run")


def pack(root: Path, target: Path) -> None:
    def anonymous(entry):
        is_local = entry.name.endswith(("/lock", "/mark", ".json")) and "/.antehoc/" in entry.name
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if is_local else entry

    with tarfile.open(target, "w:gz") as archive:
        for folder in sorted(root.iterdir()):
            archive.add(folder, folder.name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (studies := Path(scratch, "studies")).mkdir()
        make(studies, shutil.which(sys.argv[1]))
        pack(studies, Path(__file__).parent / "records/format-1-studies.tar.gz")
