"""Take a sequential stage's looks again, from the tables that were recorded once it stopped."""

from collections.abc import Sequence
from dataclasses import dataclass

from antehoc.audit.findings import Findings, disagreements
from antehoc.record import events, evidence
from antehoc.record.store import Record
from antehoc.verdict.rules import Facts

_FIGURES = {"planned", "contrasts", "verdicts"}


@dataclass(frozen=True)
class Taken:
    event: events.Looked
    place: str
    """Its line of the ledger."""
    facts: Facts
    """As they stood then."""


def has_their_rows(record: Record) -> bool:
    span = record.history.plan.span
    return span is not None and {*span.tables, *span.reads} <= record.history.tables.keys()


def check_looks(record: Record, taken: Sequence[Taken], findings: Findings) -> None:
    from antehoc.record.looks import Looking
    from antehoc.record.unlinking import must_unlink

    looking = Looking(record)
    tables = evidence.tables(record, {*looking.span.tables, *looking.span.reads})
    if must_unlink(record.history.plan):
        findings.skip("which look each row belongs to, as the ids of a sealed set are not recorded")
    else:
        for name, rows in tables.items():
            if not looking.numbered(name, rows).equals(rows):
                findings.problem(f'the table "{name}" has rows that are not those of its looks')
    for each in taken:
        found, said = looking.look(each.event.look, tables, each.facts), each.event
        if found.stopped != said.stopped:
            cause = "went on, but should have stopped" if not said.stopped else f"stopped as {said.stopped}"
            truth = f"it was {found.stopped}" if found.stopped else "it should have gone on"
            findings.problem(f"record/{each.place}: at look {said.look} the study {cause}; {truth}")
        recorded, recomputed = (one.model_dump(mode="json", include=_FIGURES) for one in (said, found))
        for difference in disagreements(recorded, recomputed):
            findings.problem(f"record/{each.place}: {difference}")
