"""A process that outlives `run` just long enough to end its cells and remove their clear data.

It waits on a pipe, which closes however `run` ends, SIGKILL included.
"""

import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

# Every process that a cell starts inherits this variable, even one that leaves the cell's session.
MARK = "ANTEHOC_RUN"


@contextmanager
def guarded(mark: str, clear: Path | None) -> Iterator[None]:
    """Leave no process that carries `mark`, and no `clear` folder, once this block or this process ends."""
    with _start(mark, clear, subprocess.PIPE):
        yield


@cache
def mark_of_this_process() -> str:
    """A mark that is guarded until this process ends, by one that is not its child: Ray kills those."""
    mark, (reading, _) = uuid.uuid4().hex, os.pipe()
    _start(mark, None, reading, "sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh").wait()
    os.close(reading)
    return mark


def _start(mark: str, clear: Path | None, pipe: int, *launcher: str) -> "subprocess.Popen[bytes]":
    arguments = [*launcher, sys.executable, "-P", __file__, mark, str(clear or "")]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(arguments, stdin=pipe, stdout=quiet, stderr=quiet, start_new_session=True)


def sweep(mark: str) -> None:
    """Kill every process of ours that carries `mark`, including those born meanwhile."""
    for _ in range(500):
        marked = [process for process in psutil.process_iter() if _carries(process, mark)]
        if not marked:
            return
        for process in marked:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def _carries(process: psutil.Process, mark: str) -> bool:
    try:
        return process.uids().real == os.getuid() and process.environ().get(MARK) == mark
    except (psutil.Error, OSError):
        return False


if __name__ == "__main__":
    sys.stdin.read()
    sweep(sys.argv[1])
    if sys.argv[2]:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
