"""Look in on the cells that are running."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from antehoc.plan.budget import seconds
from antehoc.plan.stage import stage_of
from antehoc.record.paths import LOG
from antehoc.record.store import Record
from antehoc.record.underway import RunningCell, Underway
from antehoc.run.clock import time_so_far
from antehoc.run.jobs import PROGRESS
from antehoc.run.node import ENDING
from antehoc.run.process import began_at, log_tail

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0e-\x1f]")
_LONGEST_LINE = 300


def underway(record: Record) -> Underway | None:
    history = record.history
    if not history.running:
        return None
    stage = stage_of(next(iter(history.running)))
    walls = [finished.usage.wall for finished in history.done(stage)]
    usual = median(walls) if walls else None
    cells = tuple(_look_at(record, name, job, usual) for name, job in history.running.items())

    running = [cell for cell in cells if cell.state == "running"]
    foreseen = [cell.elapsed + cell.left for cell in running if cell.left is not None]
    usual = usual or (median(foreseen) if foreseen else None)
    left = None
    if usual and running:
        begun = len(walls) + sum(cell.state != "queued" for cell in cells)
        to_come = len(history.turns.planned_cells(stage)) - begun
        lefts = [cell.left or 0 for cell in running]
        left = max(*lefts, usual * bool(to_come), (sum(lefts) + to_come * usual) / len(running)) or None

    budget = history.plan.budget
    is_limited = budget.wall and stage not in budget.except_
    allowed = max(0, seconds(budget.wall) - time_so_far(record)[0]) if is_limited else None
    return Underway(stage, cells, left, allowed)


def _look_at(record: Record, name: str, job: str, usual: float | None) -> RunningCell:
    attempt = record.paths.attempt(name, record.history.attempts[name])
    lines = (_ESCAPES.sub("", line).strip() for line in reversed(log_tail(attempt)))
    last_line, log = next(filter(None, lines), "")[:_LONGEST_LINE], str(attempt / LOG)
    if (attempt / ENDING).exists():
        return RunningCell(name, job, "ended", 0, None, last_line, log)
    if (began := began_at(attempt)) is None:
        return RunningCell(name, job, "queued", 0, None, last_line, log)
    elapsed = max(0, time.time() - began)
    guesses = _left_by_progress(attempt), usual and usual - elapsed
    left = next((each for each in guesses if each and each > 0), None)
    return RunningCell(name, job, "running", elapsed, left, last_line, log)


def _left_by_progress(attempt: Path) -> float | None:
    with suppress(OSError, ValueError, KeyError):  # not written yet, or being written
        state = json.loads((attempt / PROGRESS).read_bytes())
        if state["completed"] and state["total"]:
            each = (state["at"] - state["since"]) / state["completed"]
            return state["since"] + each * state["total"] - time.time()
    return None
