"""Cells as tasks on a Ray cluster. A task starts the cell's process, so Ray can use its workers again."""

import os
import re
import socket
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from antehoc.errors import InputError, counted, require_extra
from antehoc.plan.stage import Stage
from antehoc.run import node
from antehoc.run.executors import SECONDS_TO_CANCEL, TICK
from antehoc.run.gpus import VISIBLE
from antehoc.run.guardian import MARK, mark_of_this_process, sweep
from antehoc.run.process import Ending, Job, began_at, execute

_SECONDS_TO_DIE = 3.0  # for a dead worker's cell, before another attempt may use its folder
_SECONDS_TO_CONNECT = 10.0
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
            require_listener(address := os.environ.get("RAY_ADDRESS") or "auto")
            try:
                ray.init(address, logging_level="ERROR", log_to_driver=False)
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
        self._stage, self._cancelled = "", False

    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        hidden = {} if stage.gpus else {VISIBLE: ""}
        job = replace(job, env=self._inherited | hidden | job.env)
        needs = {"CPU": stage.cpus or 1, "GPU": stage.gpus or 0}
        if stage.name != self._stage:
            self._stage = stage.name
            self._warn_if_too_large(stage.name, needs)
        asked = self._task.options(name=cell, num_cpus=needs["CPU"], num_gpus=needs["GPU"])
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
            self._ray.cancel(task, force=True)  # the gentle way is SIGINT, which a background Ray ignores
        self._ray.wait(tasks, num_returns=len(tasks), timeout=SECONDS_TO_CANCEL)
        time.sleep(_SECONDS_TO_DIE)

    def _warn_if_too_large(self, stage: str, needs: dict[str, int]) -> None:
        """Not an error, since the cluster may add a node."""
        nodes = (each["Resources"] for each in self._ray.nodes() if each["Alive"])
        if not any(all(has.get(kind, 0) >= amount for kind, amount in needs.items()) for has in nodes):
            wanted = " and ".join(counted(amount, kind) for kind, amount in needs.items() if amount)
            print(f"{stage}: waiting, since no node of the Ray cluster has {wanted}", file=sys.stderr)

    def _receive(self, tasks: list[Any]) -> None:
        for task in tasks:
            cell, attempt = self._running.pop(task)
            try:
                self._ended[cell] = self._ray.get(task), time.monotonic()
            except self._ray.exceptions.RayError as error:
                now = time.time()
                began = began_at(attempt) or now
                lost = node.Receipt(Ending(began, max(0, now - began), _cause(error)), {})
                self._ended[cell] = lost, time.monotonic() + (0 if self._cancelled else _SECONDS_TO_DIE)


def require_listener(address: str) -> None:
    """Ray itself would keep trying for minutes. An address with no port, such as `auto`, is left to it."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.port is not None:
            socket.create_connection((parts.hostname, parts.port), _SECONDS_TO_CONNECT).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Ray cluster answers at RAY_ADDRESS={address}: {getattr(error, 'strerror', None) or error}. "
            "Start one there with `ray start --head`, or unset it to join the one on this machine"
        ) from None


def _cause(error: Exception) -> str:
    """Ray's own message lists addresses, which do not belong in a record."""
    if (raised := getattr(error, "cause", None)) is not None:
        last_line = str(raised).strip().rpartition("\n")[2]
        return f"its Ray task failed; every node needs antehoc, and the study at the same path: {last_line}"
    return f"Ray lost its worker ({type(error).__name__})"


def _work(job: Job) -> node.Receipt:
    """What runs on the node."""
    since, mark = time.monotonic(), mark_of_this_process()
    while not (job.attempt.is_dir() and job.folder.is_dir()) and not node.is_overdue(since):
        time.sleep(TICK)
    try:
        ending = execute(replace(job, env=job.env | {MARK: mark}), threading.Event())
    finally:
        sweep(mark)
    return node.Receipt.of(job, ending)
