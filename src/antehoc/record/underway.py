"""The cells that are running, as `status` shows them. None of this goes on the record."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RunningCell:
    name: str
    job: str
    """Its id on a cluster, if it has one."""
    state: Literal["queued", "running", "ended"]
    """`ended` is for a job that no `run` has collected yet."""
    elapsed: float
    left: float | None
    """Seconds, by its own progress or else by the stage's complete cells. None if neither tells."""
    last_line: str
    log: str


@dataclass(frozen=True)
class Underway:
    stage: str
    cells: tuple[RunningCell, ...]
    left: float | None
    """Seconds until the stage is complete, if as many cells keep running."""
    budget_left: float | None
