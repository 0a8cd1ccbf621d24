"""Progress bars for a running stage."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from antehoc.progress import bars
from antehoc.run.jobs import PROGRESS


class Display:
    """A bar for the stage, and one for each running cell that reports its own progress."""

    def __init__(self, stage: str, total: int) -> None:
        self._bars = bars()
        self._stage = self._bars.add_task(stage, total=total)
        self._cells: dict[str, Any] = {}

    def __enter__(self) -> "Display":
        if not self._bars.disable:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def show(self, done: int, attempts: dict[str, Path]) -> None:
        if self._bars.disable:
            return
        self._bars.update(self._stage, completed=done)
        for name in self._cells.keys() - attempts.keys():
            self._bars.remove_task(self._cells.pop(name))
        for name, folder in attempts.items():
            with suppress(OSError, ValueError):  # not written yet, or being written
                state = json.loads((folder / PROGRESS).read_bytes())
                if name not in self._cells:
                    self._cells[name] = self._bars.add_task("")
                self._bars.update(self._cells[name], **state | {"description": f"  {state['description']}"})
