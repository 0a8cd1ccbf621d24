"""SHA-256 of bytes, documents, files and folders."""

import hashlib
import json
import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from antehoc.errors import InputError
from antehoc.record.ignoring import is_left_by_editor

MASK = "masked:"
# A file written twice within one tick of its file system's clock looks unchanged, so young files are reread.
_YOUNG_NS = 2 * 10**9
_CROWDED = 200
_SMALL = 2**18
_SHORTEST_START = 12
_LITTER = {"__pycache__", ".DS_Store"}


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def matches(given: str, actual: str) -> bool:
    """Whether `given` is this hash, or a long enough start of it."""
    given = given.strip().lower().removeprefix("sha256:")
    if len(given) < _SHORTEST_START or given.strip("0123456789abcdef"):
        raise InputError(f'"{given}" is not a hash; give at least its first {_SHORTEST_START} hex digits')
    return actual.startswith(given)


def masked(name: str) -> str:
    """What stands for an output's name that would give an anonymous study's authors away."""
    return MASK + hash_bytes(os.fsencode(name))[:16]


def readable(document: object) -> bytes:
    """A JSON document as the record stores it: indented, so that it diffs well."""
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


class Hasher:
    """Hashes files as a stream, and reads one again only if the file system says that it was touched."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], str] = {}

    def file(self, path: Path | str) -> str:
        found = os.stat(path)  # noqa: PTH116 (a Path costs more than hashing a small file)
        # No program can set ctime, so putting mtime back does not hide a change.
        stamp = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if stamp in self._known:
            return self._known[stamp]
        settled = time.time_ns() - found.st_ctime_ns > _YOUNG_NS
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            is_small = found.st_size < _SMALL
            digest = hash_bytes(file.read()) if is_small else hashlib.file_digest(file, "sha256").hexdigest()
        if settled:
            self._known[stamp] = digest
        return digest

    def outputs(
        self, folder: Path, recorded: Collection[str] | None = None, prefix: str = ""
    ) -> dict[str, str]:
        """A hash for each file below a folder. Links are not followed.

        A crowded subfolder gets one hash, under `NAME/`, to keep the ledger small. To compare with hashes
        that were `recorded`, the same subfolders are taken whole.
        """
        hashes = {}
        for entry in _entries(folder):
            name = prefix + entry.name
            if is_left_by_editor(entry.name) and not any(each.startswith(name) for each in recorded or ()):
                continue
            if not entry.is_dir(follow_symlinks=False):
                hashes[_as_recorded(name, recorded)] = self._entry(entry)
            elif _is_crowded(entry) if recorded is None else _as_recorded(f"{name}/", recorded) in recorded:
                hashes[_as_recorded(f"{name}/", recorded)] = self._entry(entry)
            else:
                hashes |= self.outputs(Path(entry), recorded, f"{name}/")
        return hashes

    def _entry(self, entry: os.DirEntry[str]) -> str:
        if entry.is_symlink():
            return hash_bytes(b"link " + os.fsencode(Path(entry).readlink()))
        if entry.is_file():
            return self.file(Path(entry))
        below = {
            each.name + "/" * each.is_dir(follow_symlinks=False): self._entry(each)
            for each in _entries(Path(entry))
        }
        return hash_bytes(json.dumps(below, sort_keys=True, separators=(",", ":")).encode())


def _as_recorded(name: str, recorded: Collection[str] | None) -> str:
    return masked(name) if recorded and name not in recorded and masked(name) in recorded else name


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    found = sorted(os.scandir(folder), key=lambda entry: entry.name) if folder.is_dir() else []
    return [
        each
        for each in found
        if each.name not in _LITTER and (each.is_symlink() or each.is_file() or each.is_dir())
    ]


def _is_crowded(folder: os.DirEntry[str]) -> bool:
    return sum(len(files) for _, _, files in os.walk(folder)) > _CROWDED


def differences(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, str]:
    """What became of each name that differs.

    >>> differences({"a": 1, "b": 2, "c": 3}, {"a": 1, "b": 0, "d": 4})
    {'b': 'changed', 'c': 'removed', 'd': 'added'}
    """
    return {
        name: "added" if name not in before else "removed" if name not in after else "changed"
        for name in sorted({*before, *after})
        if name not in before or name not in after or before[name] != after[name]
    }
