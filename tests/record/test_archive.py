import shutil
import stat
import zipfile

import pytest

from antehoc import InputError, RefusedError, Study
from antehoc.record import archive


@pytest.fixture(scope="module")
def _packed(write_study, tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("packed"), files={"notes.txt": "private notes"})
    study.freeze()
    study.pack()
    study.run(quiet=True)
    study.pack()
    return study


@pytest.fixture
def packed(_packed, tmp_path):
    """A finished study, with its registration.zip and its record.zip."""
    return Study(shutil.copytree(_packed.folder, tmp_path / "study"))


def test_an_archive_opens_as_its_folder_does(packed, cli, tmp_path):
    path = shutil.copy(packed.folder / "record.zip", tmp_path)
    for command in ("audit", "status"):
        assert (
            cli(command, path, "--json").json["verdicts"]
            == cli(command, packed.folder, "--json").json["verdicts"]
        )
    assert cli("report", path).code == 0 and "SUPERIOR" in (tmp_path / "report.html").read_text()
    assert "can only be read" in cli("run", path).err


def test_it_holds_the_record_alone_and_has_the_same_bytes_anywhere(packed, tmp_path):
    (packed.paths.record / ".DS_Store").write_text("litter")
    content = packed.pack(tmp_path / "again.zip").read_bytes()
    assert content == (packed.folder / "record.zip").read_bytes()
    assert not any(private in content for private in (b"private notes", b",a private answer", b"litter"))


def test_a_record_is_checked_against_its_registration(packed, edit):
    registration, path = packed.folder / "registration.zip", packed.folder / "record.zip"
    assert "continues the registration" in Study(path).audit(registration=registration).assurances[0]
    assert "after results existed" in packed.audit(registration=path).problems[0]
    edit(packed.paths.plan, "[-0.1, 0.1]", "[-0.9, 0.9]")
    assert not any(".zip" in change for change in packed.amend("wider").amendments[0].changes)
    amended = packed.audit(registration=registration)
    assert amended.ok and amended.post_hoc and "rests on a later one" in amended.assurances[0]


def test_a_plan_that_is_neither_registered_nor_post_hoc_fails(study, edit, tmp_path):
    (made := study()).freeze()
    first = made.pack()
    edit(made.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    made.amend("before any result")
    second = made.pack(tmp_path / "second.zip")
    made.run(quiet=True)
    edit(made.paths.plan, "[-0.2, 0.2]", "[-0.3, 0.3]")
    made.amend("after")
    assert "version 2 is said to precede" in made.audit(registration=first).problems[0]
    assert made.audit(registration=second).ok


def test_packing_an_unfinished_study_says_so(packed, edit, cli):
    assert "unfinished" not in cli("pack", packed.folder).err
    edit(packed.paths.plan, "[-0.1, 0.1]", "[-0.9, 0.9]")
    packed.amend("wider")
    assert "unfinished" in cli("pack", packed.folder).err


def test_another_studys_registration_does_not_count(packed, write_study, tmp_path):
    other = write_study(tmp_path / "other", before='title = "Another"')
    other.freeze()
    assert "does not continue" in packed.audit(registration=other.pack()).problems[0]


def test_only_an_outdated_record_is_replaced(packed, edit):
    edit(packed.paths.plan, "[-0.1, 0.1]", "[-0.9, 0.9]")
    packed.amend("wider")
    assert Study(packed.pack()).status().post_hoc
    with pytest.raises(InputError, match="may have been published"):
        packed.pack(packed.folder / "registration.zip")


def test_a_record_that_was_wound_back_is_no_registration(packed, tmp_path):
    shutil.rmtree(packed.paths.record)
    shutil.copytree((earlier := Study(packed.folder / "registration.zip")).paths.record, packed.paths.record)
    assert earlier.status().state == "frozen"
    with pytest.raises(RefusedError, match="wound back"):
        packed.pack(tmp_path / "late.zip")


def test_a_failed_audit_is_not_packed(packed, edit, tmp_path):
    edit(packed.paths.work / "score/arm=a/results.csv", "private", "other")
    with pytest.raises(RefusedError, match="the audit fails"):
        packed.pack(tmp_path / "out.zip")


def test_packing_does_not_hide_a_doubt(tmp_path):
    plan = '[results]\nfiles = "runs/*.csv"\narm = "arm"\nunit = "item"\n'
    plan += '[contrast.level]\nvalue = "mean(a.score)"'
    (tmp_path / "plan.toml").write_text(plan)
    (study := Study(tmp_path)).freeze()
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/1.csv").write_text("arm,item,score\na,1,2\na,2,3\na,3,5\n")
    study.run(quiet=True)
    (tmp_path / "runs/2.csv").write_text("arm,item,score\na,4,9\n")
    with pytest.raises(RefusedError, match="would not show it"):
        study.pack()


def test_a_study_that_was_zipped_again_opens(packed, tmp_path):
    path = shutil.make_archive(tmp_path / "supplement", "zip", tmp_path, "study")
    assert Study(path).audit().verdicts["primary"].label == "SUPERIOR"


@pytest.mark.parametrize(
    ("name", "mode", "message"),
    [
        ("study/../../escaped", 0, "leads out"),
        ("{outside}", 0, "leads out"),
        ("study\\..\\escaped", 0, "leads out"),
        ("study/link", stat.S_IFLNK, "is a link"),
        ("study/./plan.toml", 0, "twice"),
        ("study/plan.toml/below", 0, "in one place"),
        ("other/record/ledger.jsonl", 0, "holds 2"),
    ],
)
def test_a_member_that_does_not_belong_is_refused(packed, tmp_path, name, mode, message):
    with zipfile.ZipFile(path := packed.folder / "record.zip", "a") as file:
        member = zipfile.ZipInfo(name.format(outside=tmp_path / "escaped"))
        member.external_attr = mode << 16
        file.writestr(member, "..")
    with pytest.raises(InputError, match=message):
        Study(path)
    assert not (tmp_path / "escaped").exists()


def test_an_archive_past_the_limit_or_cut_short_is_refused(packed, monkeypatch):
    path = packed.folder / "record.zip"
    with monkeypatch.context() as patched, pytest.raises(InputError, match="too large"):
        patched.setattr(archive, "MOST_BYTES", 1000)
        Study(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="no zip file"):
        Study(path)
