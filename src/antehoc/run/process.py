"""Run one cell's process to its end, measuring it and holding it to its limits."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from antehoc.record.paths import LOG
from antehoc.run import gpus

_BEGAN = "began"
_TAIL_BYTES = 8192
_SECONDS_BETWEEN_SAMPLES = 0.2
_SAMPLES_PER_GPU_SAMPLE = 5
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    folder: Path
    """The working directory."""
    env: dict[str, str | None]
    """Changes to the inherited environment; None removes a variable."""
    attempt: Path
    """The folder for the log."""
    memory: int | None = None
    gpu_memory: int | None = None
    seconds: float = math.inf
    out: Path | None = None
    """The folder for what it makes."""


@dataclass(frozen=True)
class Ending:
    began: float
    wall: float
    failure: str = ""
    cpu: float = 0
    memory: int = 0
    gpu: float = 0
    gpu_memory: int = 0


def execute(job: Job, cancelled: threading.Event) -> Ending:
    """Run a job in a session of its own, and leave none of that session's processes behind."""
    import resource  # Windows, which can audit a study though not run one, has none

    began, start = time.time(), time.monotonic()
    (job.attempt / _BEGAN).write_text(repr(began))
    env = {name: value for name, value in (dict(os.environ) | job.env).items() if value is not None}
    with (job.attempt / LOG).open("ab") as log:
        try:
            child = subprocess.Popen(
                job.arguments,
                cwd=job.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            return Ending(began, 0, f'cannot start "{Path(job.arguments[0]).name}": {cause}')
    watcher = _Watcher(child.pid, job, cancelled)
    watcher.start()
    _, status, used = os.wait4(child.pid, 0)
    wall = time.monotonic() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    watcher.done.set()
    watcher.join()
    watcher.kill()

    # The kernel starts a child's peak at its parent's, so a lower figure is only an upper bound.
    peak = used.ru_maxrss * _MAXRSS_UNIT
    if used.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        watcher.note_memory(peak)
    failure = watcher.failure or _describe(child.returncode)
    cpu = used.ru_utime + used.ru_stime
    return Ending(began, wall, failure, cpu, watcher.memory or peak, watcher.gpu, watcher.gpu_memory)


def began_at(attempt: Path) -> float | None:
    """When an attempt's process started, on whichever machine; None while it waits in a queue."""
    try:
        return float((attempt / _BEGAN).read_text())
    except (OSError, ValueError):
        return None


def log_tail(attempt: Path) -> list[str]:
    """The last lines of an attempt's log. Each redrawing of a progress bar counts as one."""
    try:
        with (attempt / LOG).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return file.read().decode(errors="replace").splitlines()
    except FileNotFoundError:
        return []


def over_limit(what: str, used: int, limit: int | None) -> str:
    if limit is None or used <= limit:
        return ""
    return f"it held {used / 2**20:,.0f} MiB, over the budget's {what} of {limit / 2**20:,.0f} MiB"


class _Watcher(threading.Thread):
    def __init__(self, pid: int, job: Job, cancelled: threading.Event) -> None:
        super().__init__(daemon=True)
        self._pid, self._job, self._cancelled = pid, job, cancelled
        self.done = threading.Event()
        self.failure = ""
        self.memory = self.gpu_memory = 0
        self.gpu = 0.0

    def run(self) -> None:
        start = last_gpu_sample = time.monotonic()
        samples = 0
        while not self.done.wait(_SECONDS_BETWEEN_SAMPLES):
            samples += 1
            with suppress(psutil.Error):
                root = psutil.Process(self._pid)
                family = [root, *root.children(recursive=True)]
                self.note_memory(self._memory_of(family))
                if samples % _SAMPLES_PER_GPU_SAMPLE == 0:
                    self._note_gpu(family, time.monotonic() - last_gpu_sample)
                    last_gpu_sample = time.monotonic()
            if time.monotonic() - start > self._job.seconds:
                self.failure = "it ran out of time"
            if self.failure or self._cancelled.is_set():
                self.kill()

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)

    def note_memory(self, used: int) -> None:
        self.memory = max(self.memory, used)
        self.failure = self.failure or over_limit("memory", used, self._job.memory)

    def _memory_of(self, family: list[psutil.Process]) -> int:
        resident = sum(process.memory_info().rss for process in family)
        if len(family) == 1 or resident <= self.memory:
            return resident
        # Forked workers share pages. Counting each once is slow, so it is done only at a new peak.
        detailed = [process.memory_full_info() for process in family]
        return sum(getattr(memory, "pss", memory.uss) for memory in detailed)

    def _note_gpu(self, family: list[psutil.Process], seconds: float) -> None:
        if held := gpus.held_by({process.pid for process in family}):
            self.gpu += seconds
            self.gpu_memory = max(self.gpu_memory, held)
            self.failure = self.failure or over_limit("gpu_memory", held, self._job.gpu_memory)


def _describe(code: int) -> str:
    if code >= 0:
        return f"exit code {code}" if code else ""
    hint = ", as happens when memory runs out" if code == -signal.SIGKILL else ""
    return f"ended by signal {-code} ({signal.strsignal(-code)}){hint}"
