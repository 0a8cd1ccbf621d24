"""Where things are in a study folder."""

import os
import shutil
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PLAN = "plan.toml"
APPROVAL = "approval.sig"


@dataclass(frozen=True)
class StudyPaths:
    folder: Path
    """Holds the plan and its files; stages start here."""
    home: Path
    """Holds `record/` and `work/`. The same as `folder`, but for a replication."""

    @property
    def plan(self) -> Path:
        return self.folder / PLAN

    @cached_property
    def record(self) -> Path:
        return self.home / "record"

    @cached_property
    def work(self) -> Path:
        return self.home / "work"

    @cached_property
    def private(self) -> Path:
        """antehoc's own corner of `work/`: the lock, the clock, logs and opened seals."""
        return self.work / ".antehoc"

    @property
    def clear(self) -> Path:
        return self.private / "clear"

    def attempt(self, cell: str, number: int) -> Path:
        """Holds the log of one attempt at a cell."""
        return self.private / "attempts" / cell / str(number)

    def set_aside(self, path: Path) -> None:
        """Move something out of the way. antehoc deletes nothing that a stage or a person wrote."""
        if os.path.lexists(path):
            target = self.private / "set-aside" / str(time.time_ns()) / path.relative_to(self.home)
            target.parent.mkdir(parents=True)
            shutil.move(path, target)


def write_durably(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the power goes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
