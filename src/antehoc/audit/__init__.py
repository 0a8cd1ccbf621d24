"""Check a record and recompute its verdicts, running none of the study's code.

The checks follow the record from the inside out: the chain and the order of its events, all that can be
recomputed, the files that the ledger vouches for, the study folder, and what outsiders have vouched for.
"""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NoReturn

from antehoc.audit.files import check_record
from antehoc.audit.findings import Findings
from antehoc.audit.folder import check_folder
from antehoc.audit.looks import check_open_looks
from antehoc.audit.replay import Replay
from antehoc.audit.trust import Anchors, check_anchors
from antehoc.errors import InputError
from antehoc.record.archive import unpacked
from antehoc.record.doubts import with_doubts
from antehoc.record.events import FORMAT
from antehoc.record.ledger import LEDGER, DamagedRecordError
from antehoc.record.paths import StudyPaths
from antehoc.record.status import Status, status_of
from antehoc.record.store import Record

__all__ = ["Anchors", "Audit", "audit"]


@dataclass(frozen=True)
class Audit(Status):
    """A study's status, and whether its record bears it out. A failed audit gives no verdict."""

    problems: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    assurances: tuple[str, ...] = ()
    """What was established, in words."""
    trust: str = "none"
    """The highest of `self-consistent`, `signed` and `timestamped` that holds."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> NoReturn:
        raise TypeError("an audit is neither true nor false; test it as in `assert audit.ok`")

    def to_json(self) -> dict[str, Any]:
        own = ("ok", "trust", "problems", "not_checked", "assurances")
        return {name: getattr(self, name) for name in own} | super().to_json()


def audit(paths: StudyPaths, anchors: Anchors) -> Audit:
    if not paths.record.is_dir():
        raise InputError(f"{paths.home}: has no record to audit; a study gets one from `antehoc freeze`")
    record, findings = Record(paths), Findings()
    replay = Replay(record, findings)
    try:
        record.replay(replay.inspect)
        if not record.history.versions:
            raise DamagedRecordError(LEDGER, "is missing or holds no event")
    except DamagedRecordError as error:
        findings.problem(str(error))
        return Audit("damaged", problems=findings.problems)
    replay.check_looks(last_chance=False)
    check_record(record, findings)
    check_folder(record, findings)
    if replay.open_looks and not findings.problems:
        check_open_looks(record, replay.open_looks, findings)
    trust, assurances = check_anchors(record, anchors, findings)
    if anchors.registration:
        with unpacked(anchors.registration) as packed:
            assurances += _registered(record, packed, anchors.registration, findings)
    if findings.problems:
        digest = record.history.version.frozen.digest
        return Audit(
            "damaged", record.history.plan, digest=digest, head=record.head, problems=findings.problems
        )
    status = with_doubts(record, status_of(record, outcomes=replay.outcomes))
    known = {each.name: getattr(status, each.name) for each in fields(status)}
    if status.format < FORMAT:
        assurances += (f"The record has format {status.format}, and was judged by that format's rules.",)
    return Audit(**known, not_checked=findings.not_checked, assurances=assurances, trust=trust)


def _registered(record: Record, packed: StudyPaths, name: Path, findings: Findings) -> tuple[str, ...]:
    """The ledger must begin with the registration's, and any later plan be labelled post hoc."""
    found = audit(packed, Anchors())
    registered = len(found.amendments) + 1
    later = record.history.versions[registered:]
    if not found.ok:
        findings.problem(f"{name}: fails its own audit: {found.problems[0]}")
    elif Record.open(packed).history.seen() != "nothing":
        findings.problem(f"{name}: was packed after results existed, so it registers nothing")
    elif found.head not in record.hashes:
        findings.problem(f"record/{LEDGER}: does not continue the ledger in {name}")
    elif unlabelled := [each.frozen.version for each in later if not each.post_hoc]:
        findings.problem(
            f"{name}: registers version {registered}, which the record continues, but version "
            f"{unlabelled[-1]} is said to precede the results too; give the registration that holds it"
        )
    elif later:
        return (
            f"The record continues the registration that you gave, which holds version {registered} of the "
            "plan. The verdict rests on a later one, and is post hoc.",
        )
    else:
        return ("The record continues the registration that you gave, under the same plan.",)
    return ()
