"""SHA-256 of bytes, documents, files and folders."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

# A file written twice within one tick of its file system's clock looks unchanged, so young files are reread.
_YOUNG_NS = 2 * 10**9


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def canonical(document: object) -> bytes:
    """The one spelling of a JSON document that gets hashed."""
    return json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def readable(document: object) -> bytes:
    """A JSON document as the record stores it: indented, so that it diffs well."""
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


class Hasher:
    """Hashes files as a stream, and reads one again only if the file system says that it was touched."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], str] = {}

    def file(self, path: Path) -> str:
        found = path.stat()
        # No program can set ctime, so putting mtime back does not hide a change.
        stamp = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if stamp in self._known:
            return self._known[stamp]
        settled = time.time_ns() - found.st_ctime_ns > _YOUNG_NS
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if settled:
            self._known[stamp] = digest
        return digest

    def folder(self, path: Path) -> dict[str, str]:
        """One hash for each entry. A subfolder's covers all that is below it; links are not followed."""
        if not path.is_dir():
            return {}
        hashes = {}
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            if entry.is_symlink():
                hashes[entry.name] = hash_bytes(b"link " + os.fsencode(Path(entry).readlink()))
            elif entry.is_file():
                hashes[entry.name] = self.file(Path(entry))
            elif entry.is_dir() and entry.name != "__pycache__":
                hashes[entry.name + "/"] = hash_bytes(canonical(self.folder(Path(entry))))
        return hashes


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
