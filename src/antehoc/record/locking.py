"""One writer at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from antehoc.errors import InputError, RefusedError
from antehoc.record.layout import Layout
from antehoc.record.ledger import LEDGER


class BusyError(RefusedError):
    """Another process is writing to the study."""


@contextmanager
def lock(layout: Layout, patience: float = 1.0) -> Iterator[None]:
    """Hold the study's lock, which the system releases however this process ends."""
    try:
        held = FileLock(layout.private / "lock").acquire(timeout=patience)
    except Timeout:
        raise BusyError(
            f"{layout.home}: another antehoc is working on this study; see `antehoc status`"
        ) from None
    with held:
        yield


def claim(layout: Layout) -> None:
    """Take `record/` and `work/` for antehoc, unless they hold something else."""
    if not (layout.record / LEDGER).exists():
        for folder, is_ours in ((layout.record, False), (layout.work, layout.private.exists())):
            if not is_ours and folder.is_dir() and any(folder.iterdir()):
                raise InputError(
                    f"{folder}: holds files but there is no ledger; move it away to start a record"
                )
        layout.record.mkdir(parents=True, exist_ok=True)
        (layout.record / LEDGER).touch()
    layout.private.mkdir(parents=True, exist_ok=True)
    (layout.work / ".gitignore").write_text("*\n")
