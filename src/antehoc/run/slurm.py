"""Cells as Slurm jobs, which outlive `run`."""

import math
import os
import re
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from antehoc.errors import InputError, RefusedError
from antehoc.plan.budget import seconds, size
from antehoc.plan.stage import Stage
from antehoc.run import node
from antehoc.run.executors import SECONDS_TO_CANCEL, TICK
from antehoc.run.process import Ending, Job, began_at

_JOBS = 50
_SECONDS_BETWEEN_QUERIES = 5.0
_FAILED = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
_GONE = "COMPLETED"  # also for a job that Slurm has forgotten
# These narrow what squeue lists and what scancel ends, even when jobs are named by their ids.
_FILTERS = re.compile(r"SQUEUE_|SCANCEL_")
_OF_THIS_JOB = re.compile(
    r"SLURM_(?!CONF|CLUSTERS$|JWT$)|SLURMD_|SRUN_|PMIX?_|\w+_VISIBLE_DEVICES$|GPU_DEVICE_ORDINAL$|TMPDIR$"
)


@dataclass
class _Followed:
    job_id: str
    attempt: Path
    state: str = ""
    ended: float | None = None
    """When it was first seen to be over, as a monotonic time."""
    receipt: node.Receipt | None = None


class SlurmExecutor:
    outlives_run = True

    def __init__(self, jobs: int | None, mark: str = "") -> None:
        if not all(map(shutil.which, ("sbatch", "squeue", "scancel"))):
            raise InputError("Slurm's commands are not on the PATH; run this on a login node")
        self.width = jobs or _JOBS
        self._jobs: dict[str, _Followed] = {}
        self._next_query = 0.0
        self._cancelled = False

    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        wanted, script = stage.slurm, job.attempt / "slurm.sh"
        program = shlex.join(node.command(job, set(stage.env)))
        script.write_text("\n".join(["#!/bin/bash", *wanted.setup, f"exec {program}\n"]))
        # As arguments, since SBATCH_* variables would override a script's #SBATCH lines.
        options = {
            "job-name": f"antehoc-{stage.name}",
            "output": str(job.attempt / "slurm.txt").replace("%", "%%"),
            "nodes": 1,
            "cpus-per-task": stage.cpus or wanted.cpus,
            "gpus-per-node": stage.gpus or wanted.gpus,
            "mem": wanted.memory and f"{math.ceil(size(wanted.memory) / 2**20)}M",
            "time": math.ceil(seconds(wanted.time) / 60),
            "partition": wanted.partition,
            "account": wanted.account,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        done = _call("sbatch", "--parsable", "--no-requeue", *flags, str(script))  # retries go on the record
        if done.returncode or not (found := re.search(r"^(\d+)(;.*)?$", done.stdout, re.MULTILINE)):
            raise RefusedError(f"Slurm refused {cell}: {(done.stderr or done.stdout).strip()}")
        return found[1]

    def attach(self, cell: str, job: Job, job_id: str) -> None:
        node.allow(job.attempt)
        self._jobs[cell] = _Followed(job_id, job.attempt)

    def collect(self) -> dict[str, Ending]:
        time.sleep(TICK)
        if time.monotonic() >= self._next_query:
            self._query()
        endings = {cell: ending for cell, job in self._jobs.items() if (ending := self._ending(job))}
        self._jobs = {cell: job for cell, job in self._jobs.items() if cell not in endings}
        return endings

    def running_since(self) -> list[float]:
        return [began for job in self._jobs.values() if not job.ended and (began := began_at(job.attempt))]

    def cancel(self) -> None:
        if self._cancelled or not self._jobs:
            return
        self._cancelled = True
        _call("scancel", *(job.job_id for job in self._jobs.values()))
        deadline = time.monotonic() + SECONDS_TO_CANCEL
        while not all(job.state for job in self._jobs.values()) and time.monotonic() < deadline:
            time.sleep(0.5)
            self._query()

    def _ending(self, job: _Followed) -> Ending | None:
        if job.receipt is None and (receipt := node.Receipt.read(job.attempt)):
            job.receipt, job.ended = receipt, time.monotonic()
        if job.receipt and job.ended:
            return job.receipt.settled(job.ended)
        if not (job.state in _FAILED or self._cancelled or (job.ended and node.is_overdue(job.ended))):
            return None
        how = f" ({job.state})" if job.state in _FAILED else ""
        cause = f"Slurm job {job.job_id} ended without a result{how}; see slurm.txt beside its log"
        return node.lost(job.attempt, cause)

    def _query(self) -> None:
        """Note which jobs are over. With squeue, since sacct needs a database that small clusters lack."""
        queue = _call("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i %T")
        self._next_query = time.monotonic() + _SECONDS_BETWEEN_QUERIES
        states = dict(re.findall(r"^(\d+) (\w+)", queue.stdout, re.MULTILINE))
        for job in self._jobs.values() if queue.returncode == 0 else ():
            state = states.get(job.job_id, _GONE)
            job.state = state if state in _FAILED or state == _GONE else ""
            if not job.receipt:
                job.ended = (job.ended or time.monotonic()) if job.state else None


def _call(*arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a command of Slurm's. If this process is itself in a job, what describes that job is left out."""
    in_a_job = "SLURM_JOB_ID" in os.environ
    env = {
        name: value
        for name, value in os.environ.items()
        if not (_FILTERS.match(name) or (in_a_job and _OF_THIS_JOB.match(name)))
    }
    return subprocess.run(arguments, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
