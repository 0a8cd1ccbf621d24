"""The studies that make_format_2.py made. Every later version must audit them, with these results."""

import tarfile
from pathlib import Path

import pytest

from antehoc import Study

EVENTS = """frozen started submitted opened finished selected skipped shrunk looked collected concluded
timestamped repaired lost"""


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).parent / "records/format-2-studies.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_record_with_every_event_opens_whole(stored):
    pytest.importorskip("rfc3161_client")
    study = Study(stored / "every-event")
    found = study.audit(authority=stored / "authority.pem")
    assert {event.event for event in study.record().history.events} == set(EVENTS.split())
    assert (found.problems, found.state, found.post_hoc, found.format) == ((), "decided", True, 2)
    assert (found.verdicts["primary"].label, found.course.stopped) == ("SUPERIOR", "decided")
    assert [each.name for each in found.outcome.rankings["board"].systems] == ["c", "b", "a"]
    assert found.contrasts["corrected"].judge.labelled == 60
    assert any("The authority saw" in line for line in found.assurances)


def test_anonymous_record_opens_whole(stored):
    study = Study(stored / "anonymous")
    found = study.audit(authors=stored / "proof.json")
    assert (found.problems, found.verdicts["primary"].label) == ((), "SUPERIOR")
    assert found.contrasts["unpaired"].sizes == {"a": 60, "b": 60}
    assert b"masked:" in (study.paths.record / "ledger.jsonl").read_bytes()
    assert "lab-7" in " ".join(found.assurances)
