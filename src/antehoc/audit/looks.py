"""Take a sequential stage's looks again.

Its rows enter the record once it stops. Until then they are only in its cells' folders.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from antehoc.audit.findings import Findings, disagreements
from antehoc.errors import MissingExtraError
from antehoc.record import events, evidence
from antehoc.record.rereading import is_here
from antehoc.record.store import Record
from antehoc.verdict.rules import Facts

if TYPE_CHECKING:
    from antehoc.record.looks import Looking, Tables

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
    _retake(looking, taken, tables, findings)


def check_open_looks(record: Record, taken: Sequence[Taken], findings: Findings) -> None:
    """Those of the current version, if its rows are not yet recorded."""
    from antehoc.record.looks import Looking

    with findings.checking(taken[0].place):
        looking = Looking(record)
        if (tables := _rows_so_far(record, looking)) is None:
            findings.skip("the looks so far, as their rows are not recorded yet and their files are not here")
        else:
            _retake(looking, taken, tables, findings)


def _rows_so_far(record: Record, looking: "Looking") -> "Tables | None":
    """The tables as the latest look read them. None if a cell's files are absent or cannot be read here."""
    from antehoc.record.collecting import read_cell, stage_table
    from antehoc.record.tables import as_stored

    history, span, turns = record.history, looking.span, record.history.turns
    plan, work = history.plan, record.paths.home.resolve() / record.paths.work.name
    tables = evidence.tables(record, span.reads)
    for name in set(span.reads).intersection(span.tables) - history.tables.keys():
        cells = [
            cell
            for stage in plan.results[name].stages
            for cell in history.cells(stage)
            if turns.was_in(cell, len(turns.looks))
        ]
        for cell in cells:
            folder, outputs = work / cell.name, history.complete[cell.name].named_outputs()
            if not (is_here(folder) and all(os.path.lexists(folder / each) for each in (".", *outputs))):
                return None
        try:
            parts = {cell.name: read_cell(plan, name, cell, work / cell.name) for cell in cells}
            rows = stage_table(plan, name, parts, looking)
        except MissingExtraError:
            return None
        tables |= {name: as_stored(rows)} if rows.height else {}
    return tables


def _retake(looking: "Looking", taken: Sequence[Taken], tables: "Tables", findings: Findings) -> None:
    for each in taken:
        found, said = looking.look(each.event.look, tables, each.facts), each.event
        if found.stopped != said.stopped:
            cause = "went on, but should have stopped" if not said.stopped else f"stopped as {said.stopped}"
            truth = f"it was {found.stopped}" if found.stopped else "it should have gone on"
            findings.problem(f"record/{each.place}: at look {said.look} the study {cause}; {truth}")
        recorded, recomputed = (one.model_dump(mode="json", include=_FIGURES) for one in (said, found))
        for difference in disagreements(recorded, recomputed):
            findings.problem(f"record/{each.place}: {difference}")
