"""One writer at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    if not (paths.record / LEDGER).exists():
        for folder, is_ours in ((paths.record, False), (paths.work, paths.private.exists())):
            if not is_ours and folder.is_dir() and any(folder.iterdir()):
                raise InputError(
                    f"{folder}: holds files but there is no ledger; move it away to start a record"
                )
        paths.record.mkdir(parents=True, exist_ok=True)
        (paths.record / LEDGER).touch()
    paths.private.mkdir(parents=True, exist_ok=True)
    (paths.work / ".gitignore").write_text("*\n")
