"""Cells as Slurm jobs, through submitit. Parent and job talk through files in the attempt's folder."""

import json
import math
import shutil
import signal
import subprocess
import threading
import time
import uuid
from dataclasses import asdict, replace
from pathlib import Path

from antehoc.errors import InputError, RefusedError, require_extra
from antehoc.plan.budget import seconds, size
from antehoc.plan.stage import Stage
from antehoc.record.paths import write_durably
from antehoc.run.executors import TICK
from antehoc.run.guardian import MARK, guarded
from antehoc.run.process import Ending, Job, execute

_GO, _BEGAN, _ENDING = "go", "began", "ending.json"
_SECONDS_TO_WAIT_FOR_GO = 90
_SECONDS_BETWEEN_QUERIES = 5.0
_JOBS = 50
_QUERIES_BEFORE_LOST = 3  # a shared file system can show a job's last file late


class SlurmExecutor:
    def __init__(self, jobs: int | None, mark: str = "") -> None:
        require_extra("slurm", "submitit")
        if not all(map(shutil.which, ("sbatch", "squeue", "scancel"))):
            raise InputError("Slurm's commands are not on the PATH; run this on a login node")
        self.width = jobs or _JOBS
        self._jobs: dict[str, tuple[str, Path]] = {}
        self._missed: dict[str, int] = {}
        self._next_query = time.monotonic() + _SECONDS_BETWEEN_QUERIES
        self._cancelled = False

    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        import submitit

        wanted = stage.slurm
        executor = submitit.SlurmExecutor(job.attempt / "slurm", max_num_timeout=0)
        optional = {
            "partition": wanted.partition,
            "account": wanted.account,
            "gpus_per_node": wanted.gpus,
            "mem": wanted.memory and f"{math.ceil(size(wanted.memory) / 2**20)}M",
        }
        executor.update_parameters(
            job_name=f"antehoc-{stage.name}",
            time=math.ceil(seconds(wanted.time) / 60),
            cpus_per_task=wanted.cpus,
            setup=list(wanted.setup),
            additional_parameters={"no_requeue": True},  # a retry is for the ledger to know of
            **{name: value for name, value in optional.items() if value},
        )
        try:
            return str(executor.submit(work, job).job_id)
        except submitit.core.utils.FailedJobError as error:
            raise RefusedError(f"Slurm refused {cell}: {error}") from None

    def attach(self, cell: str, job: Job, job_id: str) -> None:
        (job.attempt / _GO).touch()
        self._jobs[cell] = job_id, job.attempt

    def collect(self) -> dict[str, Ending]:
        time.sleep(TICK)
        lost = self._lost()
        endings = {}
        for cell, (job_id, attempt) in list(self._jobs.items()):
            if (attempt / _ENDING).exists():
                endings[cell] = Ending(**json.loads((attempt / _ENDING).read_bytes()))
            elif job_id in lost or self._cancelled:
                endings[cell] = Ending(time.time(), 0, f"Slurm job {job_id} ended without a result")
        self._jobs = {cell: job for cell, job in self._jobs.items() if cell not in endings}
        return endings

    def running_since(self) -> list[float]:
        marks = (attempt / _BEGAN for _, attempt in self._jobs.values())
        return [float(mark.read_text()) for mark in marks if mark.exists()]

    def cancel(self) -> None:
        if self._jobs and not self._cancelled:
            subprocess.run(["scancel", *(job_id for job_id, _ in self._jobs.values())], capture_output=True)
        self._cancelled = True

    def _lost(self) -> set[str]:
        # squeue, since sacct needs an accounting database that small clusters lack.
        if time.monotonic() >= self._next_query:
            self._next_query = time.monotonic() + _SECONDS_BETWEEN_QUERIES
            queue = subprocess.run(
                ["squeue", "--me", "--all", "-h", "-o", "%i"], capture_output=True, text=True
            )
            if queue.returncode == 0:
                absent = {job_id for job_id, _ in self._jobs.values()} - set(queue.stdout.split())
                self._missed = {job_id: self._missed.get(job_id, 0) + 1 for job_id in absent}
        return {job_id for job_id, count in self._missed.items() if count >= _QUERIES_BEFORE_LOST}


def work(job: Job) -> None:
    """What runs on the node."""
    cancelled = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: cancelled.set())
    signal.signal(signal.SIGUSR2, lambda *_: None)  # submitit would give up before the time limit

    # A parent that died before recording this job will submit the cell again; then this one must not run.
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_GO
    while not (job.attempt / _GO).exists():
        if cancelled.wait(TICK) or time.monotonic() > deadline:
            return
    write_durably(job.attempt / _BEGAN, repr(time.time()).encode())
    mark = uuid.uuid4().hex
    with guarded(mark, None):
        ending = execute(replace(job, env=job.env | {MARK: mark}), cancelled)
    if cancelled.is_set():
        ending = replace(ending, failure="Slurm ended the job: it was cancelled or reached its time limit")
    write_durably(job.attempt / _ENDING, json.dumps(asdict(ending)).encode())
