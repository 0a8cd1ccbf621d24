"""One writer at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from antehoc.errors import InputError, RefusedError
from antehoc.record.ledger import LEDGER
from antehoc.record.paths import StudyPaths


class BusyError(RefusedError):
    """Another process is writing to the study."""


@contextmanager
def lock(paths: StudyPaths, patience: float = 1.0) -> Iterator[None]:
    """Hold the study's lock, which the system releases however this process ends."""
    try:
        held = FileLock(paths.private / "lock").acquire(timeout=patience)
    except Timeout:
        raise BusyError(
            f"{paths.home}: another antehoc is working on this study; see `antehoc status`"
        ) from None
    with held:
        yield


def claim(paths: StudyPaths) -> None:
    """Take `record/` and `work/` for antehoc, unless they hold something else."""
    is_new = not (paths.record / LEDGER).exists()
    if is_new:
        _require_empty(paths.record)
    claim_work(paths)
    if is_new:
        paths.record.mkdir(exist_ok=True)
        (paths.record / LEDGER).touch()


def claim_work(paths: StudyPaths) -> None:
    if not (paths.private.exists() or (paths.record / LEDGER).exists()):
        _require_empty(paths.work)
    paths.private.mkdir(parents=True, exist_ok=True)
    (paths.work / ".gitignore").write_text("*\n")


def _require_empty(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder}: holds files but there is no ledger; move it away to start a record")
