"""A gate's answer, from the curves that the record holds."""

import json
from typing import TYPE_CHECKING, Any

from antehoc.plan.gate import Gate
from antehoc.plan.plan import Plan
from antehoc.record.store import Record

if TYPE_CHECKING:
    from antehoc.verdict.gate.decision import GateResult


def judge(plan: Plan, gate: Gate, curves: dict[str, Any]) -> "GateResult | None":
    """The gate's answer on recorded curves; None if the stage that it judges was skipped."""
    from antehoc.inputs.training.series import Run, Series
    from antehoc.verdict.gate.decision import judge_runs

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
