"""Where things are in a study folder."""

import os
import shutil
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PLAN = "plan.toml"
APPROVAL = "approval.sig"
LOG = "log.txt"
REGISTRATION, PACKED_RECORD = "registration.zip", "record.zip"
_SIDE_BY_SIDE = 16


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


def write_all_durably(folder: Path, files: Mapping[str, bytes]) -> None:
    """Many files are written side by side, so that the file system syncs them together."""
    paths = [folder / name for name in files]
    if len(files) < _SIDE_BY_SIDE:
        list(map(write_durably, paths, files.values()))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
        list(pool.map(write_durably, paths, files.values()))


def write_durably(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the power goes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{threading.get_ident()}.part")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
