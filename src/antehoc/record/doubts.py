"""Why a verdict that its record bears out may still not be counted on.

A verdict of an older format stands as it was recorded, with what today's checks say beside it. So a forger
gains nothing by claiming an older format.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import replace

from antehoc.errors import InputError, listed
from antehoc.plan.fillings import rewarded_columns
from antehoc.plan.plan import Plan
from antehoc.record import events, evidence, gates
from antehoc.record.arrivals import late_arrivals
from antehoc.record.history import History
from antehoc.record.rereading import reread
from antehoc.record.status import Status
from antehoc.record.store import Record
from antehoc.verdict.outcome import Estimate, Outcome


def older_tables(history: History) -> list[str]:
    """The tables that were collected under format 1. An amendment may have kept them since."""
    collected, format = {}, events.FORMAT
    for event in history.events:
        if isinstance(event, events.Frozen):
            format = event.format
        elif isinstance(event, events.Collected):
            collected[event.table] = format
    return [name for name in history.tables if collected[name] == 1]


def with_doubts(record: Record, status: Status) -> Status:
    has_older_version = record.history.versions[0].frozen.format == 1
    older = _of_format_1(record, status.outcome) if has_older_version and status.contrasts else ()
    others = (*late_arrivals(record), *_of_interruptions(record.history))
    return replace(status, doubts=(*older, *others, *_of_fillings(record.history.plan, status.outcome)))


def _of_fillings(plan: Plan, outcome: Outcome) -> Iterator[str]:
    """Such a plan can no longer be frozen, but may have been."""
    gapped = dict.fromkeys(plan.table_name(name) for name, each in outcome.contrasts.items() if each.missing)
    for table in gapped:
        for column in rewarded_columns(plan, table):
            yield f'a gap in "{column}" counts as {plan.results[table].filling(column):g}, which rewards it'


def _of_interruptions(history: History) -> Iterator[str]:
    if cells := [cell for version in history.versions for cell in version.failures.restarted()]:
        yield (
            f"{listed(cells, most=3)} was interrupted with something to show, and so began afresh more often "
            "than the plan's retries allow"
        )


def _of_format_1(record: Record, recorded: Outcome) -> Iterator[str]:
    history = record.history
    of_tables = [doubt for name in older_tables(history) for doubt in _of_table(record, name)]
    yield from of_tables
    if history.format == 1 and not of_tables:
        yield from _of_contrasts(record, recorded)
    if history.seals_intact and not history.openings.intact:
        yield "something that a seal's rows depend on was changed after it had been opened"
    for stage in history.plan.stages:
        if stage.gate and (passed := history.complete.get(stage.name)) and passed.files:
            curves = json.loads(record.read(next(iter(passed.files))))["curves"]
            judgement = gates.judge(history.plan, stage.gate, curves, events.FORMAT)
            if judgement is not None and judgement.decision == "HOLD":
                yield f'by today\'s rules the gate "{stage.name}" says HOLD: {judgement.reason}'


def _of_table(record: Record, name: str) -> Iterator[str]:
    from antehoc.record.rechecking import check_recorded

    try:
        for rows in evidence.tables(record, [name]).values():
            check_recorded(record.history.plan, name, rows)
    except InputError as error:
        yield f'today\'s checks refuse the rows of the table "{name}": {error}'
        return
    if difference := reread(record, name, is_older=True).difference:
        yield f'the table "{name}" would not be recorded today, as {difference}'


def _of_contrasts(record: Record, recorded: Outcome) -> Iterator[str]:
    """Format 1 dropped a unit from every contrast on the same rows, if any of them lacked it."""
    if not any(estimate.missing for estimate in recorded.contrasts.values()):
        return
    try:
        today = evidence.by_todays_rules(record).contrasts
    except InputError as error:
        yield f"today's checks refuse its rows: {error}"
        return
    for name, then in recorded.contrasts.items():
        if not _agree(then, now := today[name]):
            yield f'by today\'s rules "{name}" is {now.value} on {now.n} units, not {then.value} on {then.n}'


def _agree(one: Estimate, other: Estimate) -> bool:
    if one.value is None or other.value is None:
        return one.value == other.value
    return one.n == other.n and math.isclose(one.value, other.value, rel_tol=1e-9, abs_tol=1e-12)
