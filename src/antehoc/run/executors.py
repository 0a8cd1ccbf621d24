"""Where cells run. This machine is the default; `slurm.py` and `ray.py` have the clusters."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Protocol

from antehoc.errors import InputError
from antehoc.plan.stage import Stage
from antehoc.registry import Registry
from antehoc.run.guardian import MARK
from antehoc.run.process import Ending, Job, execute

TICK = 0.1
SECONDS_TO_CANCEL = 60
"""The longest that `cancel` waits for a cluster."""


class Executor(Protocol):
    width: int
    """How many cells may be under way at once."""
    outlives_run: bool
    """Whether cells go on when this process dies. If so, `submit` gives their ids."""

    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        """Hand a cell over. The answer is the id of a job that can outlive this process, or empty."""

    def attach(self, cell: str, job: Job, job_id: str) -> None:
        """Follow a job whose id is on the record, whether this process submitted it or an earlier one."""

    def collect(self) -> dict[str, Ending]:
        """Wait a moment, and give the cells that have ended."""

    def running_since(self) -> list[float]:
        """When each cell that is running now, and not merely queued, began."""

    def cancel(self) -> None:
        """End every cell. They still come back through `collect`."""


# Each is called with `--jobs`, if it was given, and with a mark that is this run's alone.
EXECUTORS: Registry[Callable[[int | None, str], Executor]] = Registry(
    "executor",
    {
        "local": "antehoc.run.executors:LocalExecutor",
        "ray": "antehoc.run.ray:RayExecutor",
        "slurm": "antehoc.run.slurm:SlurmExecutor",
    },
)


def start_executor(name: str, jobs: int | None, mark: str) -> Executor:
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1")
    return EXECUTORS.get_or_refuse(name)(jobs, mark)


class LocalExecutor:
    outlives_run = False

    def __init__(self, jobs: int | None, mark: str) -> None:
        self.width, self._mark = jobs or 1, mark
        self._threads = ThreadPoolExecutor(self.width)
        self._cancelled = threading.Event()
        self._running: dict[Future[Ending], tuple[str, float]] = {}

    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        marked = replace(job, env=job.env | {MARK: self._mark})
        self._running[self._threads.submit(execute, marked, self._cancelled)] = cell, time.time()
        return ""

    def attach(self, cell: str, job: Job, job_id: str) -> None:
        raise AssertionError("local cells end with the process that started them")

    def collect(self) -> dict[str, Ending]:
        ended = wait(self._running, TICK, FIRST_COMPLETED).done
        return {self._running.pop(future)[0]: future.result() for future in ended}

    def running_since(self) -> list[float]:
        return [began for _, began in self._running.values()]

    def cancel(self) -> None:
        self._cancelled.set()
        # A thread that Ctrl-C caught as it started is unknown to Python's exit, which would wait for ever.
        self._threads.shutdown(wait=False)
