"""A gate stage: the curves go into the record, so that the audit can judge them again."""

import json
from typing import TYPE_CHECKING, Any

from antehoc.errors import InputError
from antehoc.plan.gate import Gate
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Stage
from antehoc.record import events
from antehoc.record.hashing import readable
from antehoc.record.store import Record

if TYPE_CHECKING:
    from antehoc.curves.decision import GateResult


def pass_gate(record: Record, stage: Stage, gate: Gate, spent: float) -> None:
    """Judge the curves, and record GO as a complete cell or HOLD as one that stopped the study."""
    history = record.history
    curves = {each.cell: _curves(record, each.cell, gate) for each in history.done(gate.curves)}
    judgement = judge(history.plan, gate, curves)
    document = {
        **record.provenance(),
        "judgement": judgement.to_json() if judgement else None,
        "curves": curves,
    }
    held = judgement is not None and judgement.decision == "HOLD"
    attempt = history.attempts[stage.name] + 1
    record.append(events.Started(cell=stage.name, attempt=attempt))
    finished = events.Finished(
        cell=stage.name,
        attempt=attempt,
        result="stopped" if held else "complete",
        reason=f'the gate "{stage.name}" says HOLD' if held else "",
        spent=spent,
    )
    record.append(finished, {record.place("gates", f"{stage.name}-{attempt}.json"): readable(document)})


def judge(plan: Plan, gate: Gate, curves: dict[str, Any]) -> "GateResult | None":
    """The gate's answer on recorded curves; None if the stage that it judges was skipped."""
    from antehoc.curves import Run, Series, judge_runs

    runs = []
    for cell in plan.cells[gate.curves] if curves else ():
        name, found = cell.name.rpartition("/")[2], curves[cell.name]
        if isinstance(found, str):
            runs.append(Run.of_cell(name, cell.values, None, found))
        else:
            runs += [Run.of_cell(name, cell.values, Series.from_json(series)) for series in found]
    return judge_runs(runs, gate.rule) if runs else None


def judgements(record: Record) -> "dict[str, GateResult]":
    """The answer of each gate that has been judged under the current plan."""
    history, found = record.history, {}
    for stage in history.plan.stages:
        finished = history.complete.get(stage.name) or history.latest.get(stage.name)
        if stage.gate and finished and finished.files:
            curves = json.loads(record.read(next(iter(finished.files))))["curves"]
            if judgement := judge(history.plan, stage.gate, curves):
                found[stage.name] = judgement
    return found


def _curves(record: Record, cell: str, gate: Gate) -> list[dict[str, Any]] | str:
    """A cell's series, or why it has none."""
    from antehoc.curves import cell_series

    try:
        found = cell_series(record.layout.work / cell, gate.metric, higher_is_better=gate.higher_is_better)
    except InputError as error:
        return str(error)
    return [series.to_json() for series in found]
