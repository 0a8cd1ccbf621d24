"""Give a snapshot its own copy of a large file, where that costs little or there is room for it."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 16 * 2**30
_SHARE_OF_FREE_SPACE = 0.1
_FICLONE = 0x40049409  # Linux's request for a copy that shares the original's blocks until either changes


class Copier:
    def __init__(self, folder: Path) -> None:
        self._room = min(MOST_BYTES, int(shutil.disk_usage(folder).free * _SHARE_OF_FREE_SPACE))

    def copy(self, source: str, target: str, found: os.stat_result) -> bool:
        """Whether `target` is now a copy, with the same mode and times."""
        with suppress(OSError):  # a quota does not show in the free space
            if _clone(source, target) or self._copy_if_room(source, target, found.st_size):
                os.chmod(target, found.st_mode & 0o777)
                os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
                return True
        Path(target).unlink(missing_ok=True)
        return False

    def _copy_if_room(self, source: str, target: str, size: int) -> bool:
        if size > self._room:
            return False
        room, self._room = self._room, 0  # after a failure, no other is tried
        shutil.copyfile(source, target)
        self._room = room - size
        return True


def _clone(source: str, target: str) -> bool:
    with open(source, "rb") as original, open(target, "xb") as clone, suppress(OSError):
        fcntl.ioctl(clone, _FICLONE, original.fileno())
        return True
    return False
