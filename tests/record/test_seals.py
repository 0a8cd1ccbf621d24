import pyrage
import pytest

import antehoc
from antehoc import InputError, RefusedError

SECRET = "question\nWhat is held out?\n"
STAGES = """
import os, pathlib

def blind(context):
    files = [path for path in pathlib.Path().rglob("*") if path.is_file() and "stages" not in path.name]
    leaked = any(b"What is held" in path.read_bytes() for path in files)
    context.fact("leaked", leaked or "ANTEHOC_KEYS" in os.environ)
    (context.sealing("made") / "q.txt").write_text("What is held back?")

def sighted(context):
    context.fact("given", context.opened("test").read_text().split()[-1])
    context.fact("made", (context.opened("made") / "q.txt").read_text().split()[-1])

def nosy(context):
    context.opened("test")
"""
PLAN = """
[sealed]
test = "test.csv.age"
[[stage]]
name = "blind"
call = "stages:blind"
seals = ["made"]
[[stage]]
name = "sighted"
call = "stages:sighted"
opens = ["test", "made"]
"""


@pytest.fixture
def sealed(study):
    made = study(PLAN, files={"test.csv": SECRET, "stages.py": STAGES})
    antehoc.seal(made.folder / "test.csv", remove=True)
    return made


def test_only_the_stage_that_opens_a_seal_gets_its_data(sealed):
    sealed.freeze()
    status = sealed.run()
    assert status.facts == {"leaked": False, "given": "out?", "made": "back?"}
    assert status.openings == {"test": 1, "made": 1}
    files = [path for path in sealed.folder.rglob("*") if path.is_file() and "stages" not in path.name]
    assert not [path for path in files if b"What is held" in path.read_bytes()]
    assert sealed.audit().problems == ()


def test_stage_without_opens_is_refused_the_data(sealed, edit):
    edit(sealed.paths.plan, "stages:blind", "stages:nosy")
    sealed.freeze()
    with pytest.raises(RefusedError, match="`opens` does not list"):
        sealed.run()
    assert sealed.status().openings["test"] == 0


def test_rerunning_an_earlier_stage_after_an_opening_breaks_the_seals(sealed, edit):
    sealed.freeze()
    sealed.run()
    assert sealed.record().history.seals_intact
    edit(sealed.folder / "stages.py", "import os,", "import sys, os,")
    sealed.amend("Second thoughts")
    sealed.run()
    assert not sealed.record().history.seals_intact


@pytest.mark.parametrize("name", ["test.csv", "backup/copy.txt"])
def test_clear_copy_in_the_study_is_refused(sealed, name):
    (sealed.folder / ".gitignore").write_text("test.csv")
    (sealed.folder / name).parent.mkdir(exist_ok=True)
    (sealed.folder / name).write_text(SECRET)
    with pytest.raises(RefusedError, match=f"{name}: is the clear copy"):
        sealed.freeze()


def test_seal_for_someone_else_opens_only_with_their_key(tmp_path, cli):
    theirs = pyrage.x25519.Identity.generate()
    (tmp_path / "test.csv").write_text(SECRET)
    assert cli("seal", tmp_path / "test.csv", "--to", theirs.to_public(), "--remove").code == 2
    answer = cli("seal", tmp_path / "test.csv", "--to", theirs.to_public(), "--hashes", "question", "--json")
    assert (answer.json["key"], answer.json["removed"]) == (None, False)
    assert pyrage.decrypt((tmp_path / "test.csv.age").read_bytes(), [theirs]).decode() == SECRET
    drawn = antehoc.split(
        ["what is  HELD out?", "other"], {"x": 1}, seed=1, exclude=tmp_path / "test.csv.age.hashes"
    )
    assert drawn["x"].rows == (1,)


@pytest.mark.parametrize("name", ["config", "config/keys", "config/keys/seals.key"])
def test_key_cannot_be_sealed_with_itself(tmp_path, monkeypatch, name):
    monkeypatch.setenv("ANTEHOC_KEYS", str(tmp_path / "config/keys"))
    (tmp_path / "test.csv").write_text(SECRET)
    key = antehoc.seal(tmp_path / "test.csv").key
    with pytest.raises(InputError, match="or the keys"):
        antehoc.seal(tmp_path / name, remove=True)
    assert key.exists()


def test_missing_key_is_named_and_opens_nothing(sealed, monkeypatch, tmp_path, edit):
    edit(sealed.paths.plan, '["test", "made"]', '["made", "test"]')
    sealed.freeze()
    monkeypatch.setenv("ANTEHOC_KEYS", str(tmp_path / "other"))
    with pytest.raises(RefusedError, match=r"test\.csv\.age: cannot be opened"):
        sealed.run()
    assert not (sealed.paths.clear / "sighted").exists()
    assert sealed.status().openings == {"test": 0, "made": 0}


@pytest.mark.parametrize("name", ["rooms/a/b.txt", "rooms.tar"])
def test_folder_or_archive_comes_back_as_it_was(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("depth")
    made = antehoc.seal(tmp_path / name.partition("/")[0], remove=True)
    assert not (tmp_path / name).exists()
    antehoc.record.seals.decrypt(made.path, tmp_path / "opened")
    assert (tmp_path / "opened" / name).read_text() == "depth"
