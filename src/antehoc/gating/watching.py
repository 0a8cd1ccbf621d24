"""Following logs while they are written, to end a lost run early."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from antehoc.errors import InputError
from antehoc.inputs.training.logs.mlflow_server import is_address
from antehoc.inputs.training.reading import Found, local_path
from antehoc.plan.gate import Rule
from antehoc.verdict.gate.decision import is_lost

INTERVAL = 5.0
IDLE = 3600.0
_IDLE_ONCE_ENDED = 60.0  # time for the next run of a sweep to show itself
_LONGEST_UNREAD = 60.0  # a log behind a link to a folder has no stamp
_UNDER_WAY = ("RUNNING", "SCHEDULED", "QUEUED")


def follow(
    find: Callable[[], Found],
    places: Sequence[str],
    rule: Rule,
    *,
    interval: float = INTERVAL,
    idle: float | None = None,
    pid: int | None = None,
    waiting: Callable[[str], object] = lambda cause: None,
) -> Found:
    """The runs as they stand once too many have failed for good, or once training is over.

    It is over when process `pid` has ended, or no log has changed for `idle` seconds.

    Args:
        waiting: Is told why there is nothing to judge yet, whenever that changes.
    """
    if not places:
        raise InputError("only logs can be watched; give a path")
    if interval <= 0 or (idle is not None and idle < 0):
        raise InputError("--interval must be above 0, and --idle not below it")
    is_running = _process(pid)
    is_remote = any(map(is_address, places))
    found, cause = None, ""
    stamps: object = None
    progress: object = None
    changed_at = read_at = time.monotonic()
    while is_running():
        # Stamps are taken first, so that what is written during a reading gets another.
        stamps, earlier = _stamps(places), stamps
        if stamps != earlier or is_remote or time.monotonic() - read_at > _LONGEST_UNREAD:
            read_at = time.monotonic()
            try:
                found = find()
            except InputError as error:
                if str(error) != cause:
                    waiting(cause := str(error))
        if found and sum(is_lost(run, rule) for run in found.runs) > rule.max_failed:
            return found
        now = stamps, found and [run.series and len(run.series.values) for run in found.runs]
        if now != progress:
            progress, changed_at = now, time.monotonic()
        if time.monotonic() - changed_at >= _patience(found, idle, pid):
            break
        time.sleep(interval)
    return find()


def _patience(found: Found | None, idle: float | None, pid: int | None) -> float:
    if idle is not None:
        return idle
    if pid is not None:
        return float("inf")
    has_ended = found and all(run.state and run.state not in _UNDER_WAY for run in found.runs)
    return _IDLE_ONCE_ENDED if has_ended else IDLE


def _process(pid: int | None) -> Callable[[], bool]:
    """A test of whether a process still runs. One that is gone already has simply ended."""
    if pid is None:
        return lambda: True
    if pid <= 0:
        raise InputError(f"--pid is {pid}; give the id of the process that trains")
    try:
        process = psutil.Process(pid)
    except psutil.NoSuchProcess:
        return lambda: False

    def is_running() -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return is_running


def _stamps(places: Sequence[str]) -> dict[Path, tuple[int, int]]:
    """The size and time of every file that may be a log. SQLite may write only to the one beside its own."""
    stamps = {}
    for top in (local_path(place) for place in places if not is_address(place)):
        paths = [top, Path(f"{top}-wal")]
        paths += (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                stamps[path] = status.st_size, status.st_mtime_ns
    return stamps
