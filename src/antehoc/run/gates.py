"""A gate stage: the curves go into the record, so that the audit can judge them again."""

from typing import Any

from antehoc.errors import InputError
from antehoc.plan.gate import Gate
from antehoc.plan.stage import Stage
from antehoc.record import events
from antehoc.record.gates import MISSING, judge
from antehoc.record.hashing import readable
from antehoc.record.store import Record


def pass_gate(record: Record, stage: Stage, gate: Gate, spent: float) -> None:
    """Judge the curves, and record GO as a complete cell or HOLD as one that stopped the study."""
    history = record.history
    curves = {each.cell: _curves(record, each.cell, gate) for each in history.done(gate.curves)}
    curves |= {cell.name: MISSING for cell in history.gaps(gate.curves)}
    judgement = judge(history.plan, gate, curves, history.format)
    document = {
        **record.provenance(),
        "judgement": None if judgement is None else judgement.to_json(),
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


def _curves(record: Record, cell: str, gate: Gate) -> list[dict[str, Any]] | str:
    """A cell's series, or why it has none."""
    from antehoc.inputs.training.stage_logs import cell_runs

    try:
        found = cell_runs(record.paths.work / cell, gate)
    except InputError as error:
        return str(error)
    return [run.series.to_json() | ({"state": run.state} if run.state else {}) for run in found if run.series]
