"""Progress bars on stderr, also from inside a cell's process."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

# A cell's stderr is its log, so it leaves its progress in the file named here for `run` to draw.
PROGRESS_FILE = "ANTEHOC_PROGRESS"
_SECONDS_BETWEEN_REPORTS = 0.25


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` while a bar shows how far they have come. Silent unless someone is watching."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if target := os.environ.get(PROGRESS_FILE):
        yield from _reported(items, description, total, Path(target))
    elif sys.stderr.isatty():
        with bars() as shown:
            yield from shown.track(items, total=total, description=description)
    else:
        yield from items


def bars() -> "Progress":
    """A display of bars that vanishes when it is done."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


def _reported(items: Iterable[T], description: str, total: int | None, target: Path) -> Iterator[T]:
    due, since = 0.0, time.time()
    for done, item in enumerate(items):
        if time.monotonic() >= due:
            bar = {"description": description, "completed": done, "total": total}
            target.write_text(json.dumps(bar | {"since": since, "at": time.time()}))
            due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        yield item
