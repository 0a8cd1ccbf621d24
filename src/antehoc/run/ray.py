"""Cells as tasks on a Ray cluster. A task starts the cell's process, so Ray can use its workers again."""

import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from antehoc.errors import InputError, require_extra
from antehoc.plan.stage import Stage
from antehoc.run import node
from antehoc.run.executors import SECONDS_TO_CANCEL, TICK
from antehoc.run.gpus import VISIBLE
from antehoc.run.guardian import MARK, mark_of_this_process, sweep
from antehoc.run.process import Ending, Job, began_at, execute

_SECONDS_TO_DIE = 3.0  # for a dead worker's cell, before another attempt may use its folder
_OF_THE_NODE = re.compile(r"RAY_|SLURMD?_|\w+_VISIBLE_DEVICES$|CUDA_DEVICE_ORDER$|HOSTNAME$|TMPDIR$")


class RayExecutor:
    outlives_run = False

    def __init__(self, jobs: int | None, mark: str = "") -> None:
        require_extra("ray", "ray")
        # Under `uv run`, Ray would upload the working folder, with the record and any opened seals.
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        import ray

        self._ray = ray
        self._inherited = {name: value for name, value in os.environ.items() if not _OF_THE_NODE.match(name)}
        if not ray.is_initialized():
            try:
                ray.init(os.environ.get("RAY_ADDRESS", "auto"), logging_level="ERROR", log_to_driver=False)
            except ConnectionError:
                raise InputError(
                    "no Ray cluster answers; start one with `ray start --head`, or set RAY_ADDRESS"
                ) from None
            except ray.exceptions.RayError as error:
                raise InputError(f"cannot join the Ray cluster: {error}") from None
        self.width = jobs or max(1, int(ray.cluster_resources().get("CPU", 0)))
        # A retry is for the ledger to know of. The worker itself holds no GPU memory, so it need not exit.
        self._task = ray.remote(max_retries=0, max_calls=0)(_work)
        self._running: dict[Any, tuple[str, Path]] = {}
        self._ended: dict[str, tuple[node.Receipt, float]] = {}
        self._cancelled = False

    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        hidden = {} if stage.gpus else {VISIBLE: ""}
        job = replace(job, env=self._inherited | hidden | job.env)
        asked = self._task.options(name=cell, num_cpus=stage.cpus or 1, num_gpus=stage.gpus or 0)
        self._running[asked.remote(job)] = cell, job.attempt
        return ""

    def attach(self, cell: str, job: Job, job_id: str) -> None:
        raise AssertionError("Ray's tasks end with the process that started them")

    def collect(self) -> dict[str, Ending]:
        if self._running:
            self._receive(self._ray.wait(list(self._running), timeout=TICK)[0])
        else:
            time.sleep(TICK)
        endings = {
            cell: ending
            for cell, (receipt, since) in self._ended.items()
            if since <= time.monotonic() and (ending := receipt.settled(since))
        }
        self._ended = {cell: ended for cell, ended in self._ended.items() if cell not in endings}
        return endings

    def running_since(self) -> list[float]:
        return [began for _, attempt in self._running.values() if (began := began_at(attempt))]

    def cancel(self) -> None:
        if self._cancelled or not (tasks := list(self._running)):
            return
        self._cancelled = True
        for task in tasks:
            self._ray.cancel(task)
        self._ray.wait(tasks, num_returns=len(tasks), timeout=SECONDS_TO_CANCEL)

    def _receive(self, tasks: list[Any]) -> None:
        for task in tasks:
            cell, attempt = self._running.pop(task)
            try:
                self._ended[cell] = self._ray.get(task), time.monotonic()
            except self._ray.exceptions.RayError as error:
                lost = node.Receipt(node.lost(attempt, _cause(error)), {})
                self._ended[cell] = lost, time.monotonic() + (0 if self._cancelled else _SECONDS_TO_DIE)


def _cause(error: Exception) -> str:
    """Ray's own message lists addresses, which do not belong in a record."""
    if (raised := getattr(error, "cause", None)) is not None:
        last_line = str(raised).strip().rpartition("\n")[2]
        return f"its Ray task failed; every node needs antehoc, and the study at the same path: {last_line}"
    return f"Ray lost its worker ({type(error).__name__})"


def _work(job: Job) -> node.Receipt:
    """What runs on the node."""
    since, cancelled, mark = time.monotonic(), threading.Event(), mark_of_this_process()
    while not (job.attempt.is_dir() and job.folder.is_dir()) and not node.is_overdue(since):
        time.sleep(TICK)
    # Ray cancels a task by raising KeyboardInterrupt in it, which a thread that waits for a process misses.
    with ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(execute, replace(job, env=job.env | {MARK: mark}), cancelled)
            while not running.done():
                wait([running], TICK)
        finally:
            cancelled.set()
            sweep(mark)
    return node.Receipt.of(job, running.result())
