"""The budget's clock. It runs while any cell does, so that neither a queue nor a pause counts."""

import json
import math
import time

from antehoc.plan.budget import seconds
from antehoc.record.store import Record
from antehoc.run.pool import Pool

_FILE = "clock.json"
_SECONDS_BETWEEN_SAVES = 0.25


def time_so_far(record: Record) -> tuple[float, float]:
    """The seconds spent, and the moment up to which they were counted.

    The ledger learns the time only when a cell ends; the clock's file has what a killed run used since.
    """
    try:
        saved, until = json.loads((record.paths.private / _FILE).read_bytes())
    except (OSError, ValueError):
        saved = until = 0.0
    return max(record.history.spent, saved if record.history.running else 0.0), until


class Clock:
    def __init__(self, record: Record) -> None:
        self._budget = record.history.plan.budget
        self._file = record.paths.private / _FILE
        self._pool = Pool(self._budget.pool, record.paths.folder) if self._budget.pool else None
        self._next_save = 0.0
        self.spent, self._counted_until = time_so_far(record)

    def charge(self, stage: str, began: float, until: float) -> None:
        """Count the part of a cell's running time that no other cell has covered."""
        fresh = max(0.0, until - max(began, self._counted_until))
        self._counted_until = max(self._counted_until, until)
        if stage not in self._budget.except_:
            self.spent += fresh
        if self._pool:
            self._pool.use(fresh)
        if time.monotonic() >= self._next_save:
            self.save()

    def wall_left(self, stage: str | None = None) -> float:
        unlimited = self._budget.wall is None or stage in self._budget.except_
        return math.inf if unlimited else seconds(self._budget.wall) - self.spent

    def left(self, stage: str) -> float:
        return min(self.wall_left(stage), self._pool.left() if self._pool else math.inf)

    def exhausted(self, stage: str) -> str:
        """Why the stage may not go on; empty if it may."""
        if self.wall_left(stage) <= 0:
            return f'the budget of {self._budget.wall} ran out in stage "{stage}"'
        if self._pool and not self._pool.has_time():
            return f'the pool ran out in stage "{stage}"'
        return ""

    def save(self) -> None:
        draft = self._file.with_suffix(".part")
        draft.write_text(json.dumps([self.spent, self._counted_until]))
        draft.replace(self._file)
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def close(self) -> None:
        if self._pool:
            self._pool.settle()
        self.save()
