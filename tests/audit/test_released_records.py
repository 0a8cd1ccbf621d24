"""A record that a released version wrote must audit in every later one, with the same verdicts."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from antehoc import InputError, RefusedError, Study

EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*/record"))
EXAMPLES.append(Path(__file__).parent / "records/format-1-unloop/record")
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["antehoc.studies"] = None
import antehoc
found = antehoc.Study(sys.argv[1]).audit()
assert found.ok and found.state in ("decided", "stopped"), (found.state, found.problems)
assert not found.doubts, found.doubts
"""


@pytest.mark.parametrize("record", EXAMPLES, ids=lambda record: record.parent.name)
def test_example_audits_without_pytorch(record):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, record.parent], check=True)


def test_format_1_opens_whole():
    found = Study(Path(__file__).parent / "records/format-1").audit()
    assert (found.problems, found.state, found.post_hoc) == ((), "decided", True)
    assert (found.shrunk, found.openings, found.stages[0].failed) == (("skip extra",), {"test": 1}, 1)
    assert {name: each.label for name, each in found.verdicts.items()} == {
        "primary": "SUPERIOR",
        "robust": "SUPPORTED",
    }
    assert [each.version for each in found.earlier] == [1]


@pytest.fixture
def released(tmp_path):
    """A study that make_format_1.py made, by name."""
    with tarfile.open(Path(__file__).parent / "records/format-1-studies.tar.gz") as archive:
        for entry in archive:
            if entry.isfile():
                (tmp_path / entry.name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / entry.name).write_bytes(archive.extractfile(entry).read())
    return lambda name: Study(tmp_path / name)


def formats(study):
    return [version.frozen.format for version in study.record().history.versions]


@pytest.mark.parametrize("name", ["frozen", "killed", "failed", "signed"])
def test_unfinished_study_resumes_to_the_numbers_that_it_would_have_had(released, name):
    study, whole = released(name), released("decided").audit()
    digest = study.audit().digest
    assert study.check().digest == digest
    assert not any("not what was frozen" in note for note in study.check().notes)
    assert study.run().outcome == whole.outcome
    found = study.audit(digest=digest)
    assert (found.problems, found.doubts, found.post_hoc, formats(study)) == ((), (), False, [1])


@pytest.mark.parametrize("name", ["frozen", "killed", "failed", "stopped", "decided"])
def test_study_is_amended_into_format_2_and_keeps_its_cells(released, edit, name):
    study = released(name)
    complete = study.status().stages[0].complete
    edit(study.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    if name == "stopped":
        edit(study.paths.plan, "> 0", "> 9")
    amended = study.amend("A wider margin")
    assert (amended.stages[0].complete, amended.post_hoc) == (complete, name != "frozen")
    assert all(
        change.startswith(("verdict.", "stage.score.stop")) for change in amended.amendments[0].changes
    )
    assert study.run().verdicts["primary"].label == "SUPERIOR"
    found = study.audit()
    assert (found.problems, found.doubts, formats(study)) == ((), (), [1, 2])
    assert [path.name for path in (study.paths.record / "v2/files").iterdir()] == ["plan.toml"]


def test_untouched_study_has_nothing_to_amend(released):
    with pytest.raises(InputError, match="nothing has changed"):
        released("frozen").amend("No reason")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signed_study_still_answers_to_its_signers(released, edit):
    study = released("signed")
    assert study.audit(signers=study.folder / "signers").trust == "signed"
    edit(study.paths.plan, '[approval]\nsigners = "signers"', "")
    with pytest.raises(RefusedError, match="needs a signature"):
        study.amend("Take over")


@pytest.mark.parametrize("name", ["replica", "unfinished-replica", "new-replica"])
def test_replica_has_the_digest_and_the_format_of_its_original(released, name):
    original, replica = released("decided"), released(name)
    assert original.replicate(replica.folder).agrees
    assert (replica.audit(digest=original.status().digest).problems, formats(replica)) == ((), [1])


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("scales", 'today\'s checks refuse the rows of the table "results"'),
        ("shared-gaps", "on 20 units, not"),
        ("seal-reused", "was changed after it had been opened"),
    ],
)
def test_verdict_that_today_would_not_give_stands_in_doubt(released, cli, name, doubt):
    study = released(name)
    found = study.audit()
    assert (found.problems, found.verdicts["primary"].label) == ((), "SUPERIOR")
    assert doubt in "".join(found.doubts)
    assert "format 1" in found.assurances[-1]
    assert "in doubt" in study.report(format="md").read_text()
    for command in ("audit", "run"):
        assert "In doubt" in cli(command, study.folder).out
        assert cli(command, study.folder, "--expect", "SUPERIOR", "--allow-post-hoc").code == 1


def test_doubtful_table_is_not_cleared_by_an_amendment_that_keeps_it(released, edit):
    study = released("scales")
    for name in ("a.csv", "b.csv"):
        (study.folder / name).unlink()
    edit(study.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    study.amend("A wider margin")
    with pytest.raises(InputError, match="scale"):
        study.run()


def test_original_plan_is_not_shown_on_rows_that_were_thinned(released):
    found = released("thinned").audit()
    assert (found.problems, found.earlier) == ((), ())
    assert found.amendments[0].dropped == ("score/arm=a,seed=2", "score/arm=b,seed=2")
