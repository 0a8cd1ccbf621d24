"""An anonymous record names nobody, and its authors can claim it later."""

import hashlib
import json
import re
import shutil
import subprocess

import pytest
import rfc8785

from antehoc import InputError, RefusedError, Study

pytestmark = pytest.mark.skipif(
    not (shutil.which("git") and shutil.which("ssh-keygen")), reason="needs git and ssh-keygen"
)

NAME, ADDRESS = "Zoë Quillfeather", "zquillfeather@cs.tarn.ac.uk"
TELLING = "quillfeather|wrenlab|marrowby|tarn university|tarn.ac|node17|ssh-ed25519|ssh signature"
FILES = {
    "pyproject.toml": '[project]\nname = "x"\nauthors = [{ name = "Ilse Marrowby" }]',
    "LICENSE": "MIT, the Marrowby estate",
    "CITATION.cff": "authors:\n  - family-names: Marrowby\n    affiliation: Tarn University",
    "model.py": "# Copyright Marrowby and others",
    "config.yaml": "base: wrenlab/tiny",
    "thanks.py": "# after an idea of ilse_marrowby",
    "job.sh": "cd /scratch/zquillfeather/runs",
    "cluster.yaml": "host: login2.hpc.tarn.ac.uk",
    "plain.py": "y = x @ w.T",
    "talk.py": """
        import json, pathlib, sys
        out = pathlib.Path(sys.argv[1])
        who = open("who.txt").read()
        (out / "facts.json").write_text(json.dumps({"by": who, "size": 3}))
        (out / "keep").mkdir()
        (out / "keep/about.json").write_text(json.dumps(who))
        (out / "keep/plain.txt").write_text("nothing")
        (out / "events.out.tfevents.17.node17.4.0").write_text("")
    """,
    "who.txt": f"{NAME} of Tarn University",
}
TALK = '[[stage]]\nname = "talk"\nrun = "python -S talk.py {out}"'


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def ours(study):
    def make(before="", files={}):  # noqa: B006
        made = study(before, TALK, FILES | files)
        git(made.folder, "init")
        git(made.folder, "config", "user.name", NAME)
        git(made.folder, "config", "user.email", ADDRESS)
        git(made.folder, "remote", "add", "origin", "git@code.example.org:wrenlab/sparrow.git")
        git(made.folder, "add", ".")
        git(made.folder, "-c", "commit.gpgsign=false", "commit", "-m", "Start")
        return made

    return make


def gives_away(study, *paths):
    telling = f"{TELLING}|{git(study.folder, 'rev-parse', 'HEAD')[:7]}"
    files = [each for path in paths for each in (path, *path.rglob("*")) if each.is_file()]
    return {each.name for each in files if re.search(telling.encode(), each.read_bytes().lower())}


def test_without_the_option_the_record_names_its_authors(ours):
    (made := ours()).freeze()
    assert gives_away(made, made.paths.record) >= {"ledger.jsonl", "LICENSE", "model.py", "config.yaml"}


def test_nothing_that_is_published_names_them_and_they_can_claim_it(ours, edit, cli, tmp_path):
    made = ours()
    frozen = cli("freeze", made.folder, "--anonymous")
    assert str(made.proof) in frozen.err and "cluster.yaml" in frozen.err
    assert not made.proof.is_relative_to(made.folder)
    made.run(quiet=True)
    edit(made.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    made.amend("wider", by="Ilse Marrowby")
    status = made.run(quiet=True)
    made.replicate(tmp_path / "replica", quiet=True)
    published = [made.pack(), made.report(), made.report(format="tex"), tmp_path / "replica/record"]
    assert gives_away(made, made.paths.record, *published) == set()
    assert status.facts["by"] == "[anonymous] of [anonymous]"
    assert {path.name for path in made.paths.record.rglob("plain.*")} == {"plain.py", "plain.txt"}

    assert str(made.proof) in cli("pack", made.folder).err
    found = made.audit()
    assert found.ok and not any("outputs" in each for each in found.not_checked)
    claimed = Study(published[0]).audit(authors=made.proof)
    assert NAME in claimed.assurances[0] and "Ilse Marrowby" in claimed.assurances[1]
    assert Study(tmp_path / "replica").audit(authors=made.proof).ok
    next(made.paths.work.rglob("*tfevents*")).write_text("changed")
    assert "was changed" in made.audit().problems[0]


def test_check_says_beforehand_what_reviewers_will_not_get_and_why(ours):
    made = ours()
    before = made.check(anonymous=True)
    notes = " ".join(before.notes)
    assert '"model.py": it holds "marrowby"' in notes and '"job.sh": it holds "zquillfeather"' in notes
    assert "cluster.yaml" in made.check(anonymous=True, allow=["tarn.ac.uk"]).copied
    made.freeze(anonymous=True)
    assert set(before.copied) == {path.name for path in (made.paths.record / "v1/files").iterdir()}
    assert made.check().copied == before.copied


def test_a_study_cannot_turn_anonymous_later(ours):
    (made := ours()).freeze()
    with pytest.raises(InputError, match="names its authors already"):
        made.check(anonymous=True)


def test_the_commitment_is_a_salted_hash_that_nobody_else_can_open(ours, tmp_path):
    (made := ours()).freeze(anonymous=True)
    proof = json.loads(made.proof.read_text())
    event = json.loads((made.paths.record / "ledger.jsonl").read_text())
    assert event["authors"] == hashlib.sha256(rfc8785.dumps(proof["openings"][0])).hexdigest()
    assert len(proof["openings"][0]["salt"]) == 64
    proof["openings"][0]["by"] = "someone else"
    (tmp_path / "claim.json").write_text(json.dumps(proof))
    assert "proves nothing" in made.audit(authors=tmp_path / "claim.json").problems[0]
    with pytest.raises(InputError, match="is not the file"):
        made.audit(authors=made.paths.plan)


@pytest.mark.parametrize(
    ("plan", "options", "word"),
    [
        ("# Quillfeather, Zoe\u0308", {}, "quillfeather, zoë"),
        ('[params]\nmodel = "WrenLab/tiny"', {}, "wrenlab"),
        ('title = "Ask first.last@uni.example.edu"', {}, "first.last@uni.example.edu"),
        ("# data in /home/kestrel/sets", {}, "/home/kestrel"),
        ("", {"note": "as Marrowby asked"}, "marrowby"),
        ('title = "Project Heron"', {"hide": ["heron"]}, "heron"),
    ],
)
def test_what_cannot_be_left_out_is_refused_until_it_is_allowed(ours, plan, options, word):
    made = ours(plan)
    with pytest.raises(RefusedError, match=f'--allow "{word}"'):
        made.freeze(anonymous=True, **options)
    assert not made.paths.record.exists()
    made.freeze(anonymous=True, allow=[word], note=options.get("note", ""))
    assert made.pack().exists()


def test_a_reason_or_a_files_name_is_refused(ours, edit):
    (made := ours()).freeze(anonymous=True, hide="Heron")
    edit(made.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    with pytest.raises(RefusedError, match="the reason"):
        made.amend("as Heron asked")
    (made.folder / "heron_notes.txt").touch()
    with pytest.raises(RefusedError, match="the name of heron_notes"):
        made.amend("wider")


def test_rows_that_name_an_author_are_not_packed(ours, edit):
    made = ours(files={"prefix.txt": "wrenlab-"})
    edit(made.folder / "score.py", "print(item,", "print(open('prefix.txt').read() + str(item),")
    made.freeze(anonymous=True)
    made.run(quiet=True)
    with pytest.raises(RefusedError, match=r'results.csv: holds "wrenlab"'):
        made.pack()
    assert made.pack(allow=["wrenlab"]).exists()


def test_signatures_stay_with_the_authors_and_still_bind(ours, edit, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := tmp_path / "key"], check=True)
    signers = f"marrowby {key.with_suffix('.pub').read_text()}"
    made = ours('[approval]\nsigners = "signers.conf"', {"signers.conf": signers})
    made.approve(key)
    made.freeze(anonymous=True)
    edit(made.paths.plan, '[approval]\nsigners = "signers.conf"', "")
    with pytest.raises(RefusedError, match="needs a signature"):
        made.amend("Take over")
    made.approve(key)
    made.amend("Hand over")
    assert gives_away(made, made.paths.record) == set()
    packed, trusted = Study(made.pack()), made.folder / "signers.conf"
    assert packed.audit().ok and not packed.audit(signers=trusted).ok
    assert packed.audit(signers=trusted, authors=made.proof).trust == "signed"
