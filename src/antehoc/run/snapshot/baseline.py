"""Notice changes to files without reading them."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from antehoc.record.ignoring import is_litter

_ALWAYS_CHECKED = 500
_CELL_TO_CHECK = 50
# The time that a snapshot's folders are given. Adding or removing an entry replaces it, however soon.
_SETTLED = 10**18


def stamp(found: os.stat_result) -> str:
    """No program can set ctime, so putting mtime back does not hide a change. It comes last."""
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def stamp_of(path: str) -> str:
    """Empty if there is nothing to read."""
    try:
        # Opening makes NFS ask the server, where `stat` would answer from its cache.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return ""
    try:
        return stamp(os.fstat(descriptor))
    finally:
        os.close(descriptor)


@dataclass
class Baseline:
    """How some files and folders stood. Each is named by its live path, and lies at a root plus that path."""

    files: dict[str, str] = field(default_factory=dict)
    folders: dict[str, list[str]] = field(default_factory=dict)
    """The names in each."""
    seconds: float = 0
    """What the last comparison took."""

    def changes(self, root: str = "") -> Iterator[tuple[str, str]]:
        """Each path that was changed, removed or added since."""
        began = time.monotonic()
        for path, before in list(self.files.items()):
            if (now := stamp_of(root + path)) != before:
                yield path, "changed" if now else "removed"
        for folder, names in self.folders.items():
            if not (now := stamp_of(f"{root}{folder}/")):
                yield folder, "removed"
            if not now or (root and now.split()[2] == str(_SETTLED)):
                continue
            if root:
                os.utime(f"{root}{folder}/", ns=(_SETTLED, _SETTLED))
            found = set(os.listdir(f"{root}{folder}/"))
            for name in sorted(found.symmetric_difference(names)):
                # People and their editors leave things in a live folder; in a snapshot only cells do.
                is_harmless = name == "__pycache__" if root else is_litter(name)
                if not is_harmless and f"{folder}/{name}" not in self.files:
                    yield f"{folder}/{name}", "added" if name in found else "removed"
        self.seconds = time.monotonic() - began

    def is_cheap_beside(self, seconds: float) -> bool:
        """Whether a comparison is small, or would add at most 2% to a cell of this length."""
        entries = len(self.files) + len(self.folders)
        return entries <= _ALWAYS_CHECKED or seconds >= _CELL_TO_CHECK * (self.seconds or entries * 1e-5)
