"""A gate's answer, from the curves that the record holds."""

import json
from typing import TYPE_CHECKING, Any

from antehoc.plan.gate import Gate
from antehoc.plan.plan import Plan
from antehoc.record.store import Record

if TYPE_CHECKING:
    from antehoc.verdict.gate.decision import GateResult

MISSING = "its cell failed, and counts as missing"


def judge(plan: Plan, gate: Gate, curves: dict[str, Any], record_format: int) -> "GateResult | None":
    """The gate's answer on recorded curves; None if the stage that it judges was skipped."""
    from antehoc.inputs.training.series import Run, Series
    from antehoc.verdict.gate.decision import judge_runs

    runs = []
    for cell in (cell for cell in plan.cells[gate.curves] if cell.name in curves):  # some stages stop early
        name, found = cell.name.rpartition("/")[2], curves[cell.name]
        if isinstance(found, str):
            runs.append(Run.of_cell(name, cell.values, None, found))
        else:
            runs += [
                Run.of_cell(name, cell.values, Series.from_json(each), state=each.get("state"))
                for each in found
            ]
    return judge_runs(runs, gate.settings, released=record_format == 1) if runs else None


def judgements(record: Record) -> "dict[str, GateResult]":
    """The answer of each gate that has been judged under the current plan."""
    history, found = record.history, {}
    for stage in history.plan.stages:
        finished = history.complete.get(stage.name) or history.latest.get(stage.name)
        if stage.gate and finished and finished.files:
            name = next(iter(finished.files))
            curves = json.loads(record.read(name))["curves"]
            # An amendment may have kept an answer that was given under an older format.
            frozen = next(
                each.frozen for each in history.versions if name.startswith(f"v{each.frozen.version}/")
            )
            if (judgement := judge(history.plan, stage.gate, curves, frozen.format)) is not None:
                found[stage.name] = judgement
    return found
