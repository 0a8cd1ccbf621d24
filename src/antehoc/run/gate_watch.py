"""A gate with `watch`: the stage that it will judge is ended as soon as HOLD is certain."""

import time
from collections.abc import Collection

from antehoc.errors import InputError
from antehoc.plan.gate import Gate
from antehoc.plan.stage import Stage
from antehoc.record.store import Record

_INTERVAL = 2.0
_WAIT_PER_READING = 20  # so that reading long logs takes little from training


class GateWatch:
    def __init__(self, record: Record, stage: Stage) -> None:
        self._record, self._stage = record, stage
        self._gates = {
            each.name: each.gate
            for each in record.history.plan.stages
            if each.gate and each.gate.watch and each.gate.curves == stage.name
        }
        self._lost: dict[tuple[str, str], int] = {}  # by gate and complete cell
        self._next = 0.0

    def reason(self, under_way: Collection[str]) -> str:
        """Why the study must stop; empty while every gate may yet say GO."""
        began = time.monotonic()
        if not self._gates or began < self._next:
            return ""
        done = [each.cell for each in self._record.history.done(self._stage.name)]
        for name, gate in self._gates.items():
            for cell in (cell for cell in done if (name, cell) not in self._lost):
                self._lost[name, cell] = self._count_lost(cell, gate)
            lost = {cell: self._lost[name, cell] for cell in done}
            lost |= {cell: self._count_lost(cell, gate) for cell in under_way if cell not in lost}
            if sum(lost.values()) > gate.max_failed:
                return (
                    f'the gate "{name}" says HOLD, as {max(lost, key=lost.__getitem__)} has failed for good'
                )
        self._next = began + max(_INTERVAL, _WAIT_PER_READING * (time.monotonic() - began))
        return ""

    def _count_lost(self, cell: str, gate: Gate) -> int:
        from antehoc.inputs.training.stage_logs import cell_runs
        from antehoc.verdict.gate.decision import is_lost

        try:
            return sum(is_lost(run, gate.settings) for run in cell_runs(self._record.paths.work / cell, gate))
        except InputError:  # it may have logged nothing yet, and the gate itself will say
            return 0
