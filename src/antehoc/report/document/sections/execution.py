"""How the study was planned and run: its rehearsal, its stages and its budget."""

import json
from collections.abc import Iterator, Sequence

from antehoc.errors import counted
from antehoc.plan.budget import Budget, duration, seconds
from antehoc.plan.stage import stage_of
from antehoc.record.freezing import REHEARSAL
from antehoc.record.paths import PLAN
from antehoc.record.status import StageStatus, Status
from antehoc.record.store import Record
from antehoc.rehearsal.scenarios import Rehearsed
from antehoc.report.document.blocks import (
    Block,
    Bullets,
    Group,
    Line,
    Listing,
    Paragraph,
    Span,
    Table,
    Terms,
)
from antehoc.report.numerals import minus
from antehoc.report.terminal.rehearsal import EXPECTED_COST, error_sentence, expected_costs, simulated, truths
from antehoc.report.terminal.status import cells_done, resources
from antehoc.report.wording import memory

_FEW_VERDICTS = 3
_LONGEST_PLAN = 200_000


def rehearsal(record: Record) -> Iterator[Block]:
    if (name := record.place(REHEARSAL)) not in record.history.files:
        return
    rehearsed = Rehearsed.from_json(json.loads(record.read(name)))
    yield Paragraph(
        f"When this plan was frozen, its rules were tried on simulated studies of {simulated(rehearsed)}. "
        "This is how often each verdict came out."
    )
    yield from rehearsed_rates(rehearsed)


def rehearsed_rates(rehearsed: Rehearsed) -> Iterator[Block]:
    verdicts = list(rehearsed.scenarios[0].rates)
    shown = verdicts if len(verdicts) <= _FEW_VERDICTS else verdicts[:1]
    yield _rates(rehearsed, shown)
    if rest := verdicts[len(shown) :]:
        yield Group("fold", [_rates(rehearsed, rest)], f"{len(rest):,} more verdicts")
    yield Paragraph(" ".join([error_sentence(rehearsed), *rehearsed.notes]), "note")
    if rehearsed.warnings:
        yield Group("notice", [Bullets(rehearsed.warnings)], "The rehearsal warned", "warn")


def _rates(rehearsed: Rehearsed, verdicts: Sequence[str]) -> Table:
    scenarios, written = rehearsed.scenarios, map(minus, truths(rehearsed))
    rows: list[list[Line]] = [[Span(text, "quiet") for text in (f"true {rehearsed.contrast}", *written)]]
    for verdict in verdicts:
        if len(scenarios[0].rates) > 1:
            rows.append([Span(verdict, "strong"), *[""] * len(scenarios)])
        for label in scenarios[0].rates[verdict]:
            rows.append([label, *(f"{each.rates[verdict][label]:.1%}" for each in scenarios)])
    if any(costs := expected_costs(rehearsed)):
        rows.append([Span(EXPECTED_COST, "strong"), *costs])
    headers = ["", *(scenario.name.capitalize() for scenario in scenarios)]
    return Table(headers, rows, numeric=range(1, len(headers)))


def stages_and_budget(record: Record, status: Status) -> Iterator[Block]:
    plan = record.history.plan
    if not plan.stages:
        return
    halted = record.history.halted and stage_of(record.history.halted.cell)
    rows = [_stage_row(stage, stage.name == halted) for stage in status.stages]
    details = [list(_stage_details(stage, plan.stage(stage.name).about)) for stage in status.stages]
    yield Table(["Stage", "Cells", "Wall", "CPU", "Memory"], rows, numeric=[1, 2, 3, 4], details=details)
    shrunk = [("Shrunk to fit", "; ".join(status.shrunk))] if status.shrunk else []
    yield Terms([("Time spent", _spent(status.spent, plan.budget)), *_limits(plan.budget), *shrunk])


def _stage_row(stage: StageStatus, stopped: bool) -> list[Line]:
    return [Span(stage.name, "strong"), "stopped" if stopped else cells_done(stage), *resources(stage)]


def _stage_details(stage: StageStatus, about: str) -> Iterator[str]:
    usage = stage.usage
    yield from filter(None, [about])
    if stage.skipped:
        yield f"Skipped, {stage.skipped}."
    if stage.failed or stage.attempts > stage.cells:
        yield f"{counted(stage.attempts, 'attempt')}, of which {stage.failed:,} failed or did not finish."
    if usage["gpu"] or usage["gpu_memory"]:
        yield f"GPU: {duration(usage['gpu'])}, {memory(usage['gpu_memory'])}."
    if stage.counters:
        yield f"Counted: {', '.join(f'{amount:,.12g} {name}' for name, amount in stage.counters.items())}."


def _spent(spent: float, budget: Budget) -> str:
    if budget.wall is None:
        return duration(spent) + ("" if budget.pool else ", with no limit")
    apart = f", not counting {', '.join(budget.except_)}" if budget.except_ else ""
    return f"{duration(spent)} of {duration(seconds(budget.wall))}{apart}"


def _limits(budget: Budget) -> list[tuple[str, str]]:
    limits = {
        "Memory limit": budget.memory,
        "GPU memory limit": budget.gpu_memory,
        "GPUs": None if budget.gpu else "hidden",
        "Shared pool": budget.pool and (budget.pool.wall or "yes"),
    }
    return [(name, limit) for name, limit in limits.items() if limit]


def frozen_plan(record: Record) -> Iterator[Block]:
    text = record.read(str(record.copy_of(PLAN))).decode("utf-8-sig", errors="replace")
    if len(text) <= _LONGEST_PLAN:
        yield Group("fold", [Listing(text.strip(), "toml")], f"The frozen {PLAN}")
