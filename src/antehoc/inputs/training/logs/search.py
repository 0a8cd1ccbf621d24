"""Finding the logs in files and folder trees, among whatever else is there."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from antehoc.errors import InputError
from antehoc.inputs.tables.formats import LOOSE_TEXT, PARQUET, WORKBOOKS, format_of, is_hidden, is_table_file
from antehoc.inputs.training.logs import mlflow_sqlite
from antehoc.inputs.training.logs.log import LOG_READERS, Folder, Kind, Log, LogReader
from antehoc.inputs.training.logs.plain_csv import TableFile
from antehoc.inputs.training.logs.splits import joined, split_entries
from antehoc.inputs.training.logs.table_files import NoTableError, opening, read_table_file

MAX_DEPTH = 100

_NOT_RUNS = ("node_modules", "__pycache__", "site-packages")
_MLFLOW_RUN = re.compile(r"[0-9a-f]{32}")

T = TypeVar("T")


class Search:
    """A walk through folders. A log that cannot be read is reported as such, never passed over."""

    def __init__(self, clues: Sequence[str]) -> None:
        """A text file is taken for a log only if its opening has one of the `clues`."""
        self._clues = [clue.encode() for clue in clues]
        self._readers = list(LOG_READERS.values())
        self._seen: set[str] = set()

    def logs_in(self, path: Path, prefix: str) -> Iterator[Log | TableFile]:
        if self._is_new(real := os.path.realpath(path)):
            yield from self._walk(Folder(path, "" if prefix == "." else prefix), real, 0)

    def logs_of(self, files: Iterable[Path]) -> Iterator[Log | TableFile]:
        """The runs in files that the user named, so that any fault in one is an error."""
        folders: dict[Path, dict[str, None]] = {}
        for path in files:
            if self._is_new(os.path.realpath(path)):
                folders.setdefault(path.parent, {})[path.name] = None
        for parent, names in folders.items():
            folder = Folder(parent, parent.as_posix() if parent.parts else "")
            for reader, claimed in self._claims(folder, names):
                for log in reader.read(folder, claimed):
                    yield log if log.run_id else replace(log, is_named=True)
            for name in names:
                if not name.endswith(".csv") and mlflow_sqlite.is_store(parent / name):
                    yield from mlflow_sqlite.read_store(parent / name)
                else:
                    yield TableFile(str(parent / name), folder.name_of(name), (b"",), is_named=True)

    def read_table(self, file: TableFile) -> Iterable[Log]:
        path = Path(file.path)
        if file.is_named:
            return [replace(log, is_named=True) for log in read_table_file(path, file.name)]
        return _guarded(file.name, partial(self._table_logs, path, file.name))

    def _walk(self, folder: Folder, real: str, depth: int) -> Iterator[Log | TableFile]:
        if depth > MAX_DEPTH:
            raise InputError(f"{folder.path}: folders are nested past the limit of {MAX_DEPTH}")
        # A link such as `latest-run` comes last, so that a run is known by its own name.
        with os.scandir(folder.path) as listing:
            found = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
        entries = {entry.name: entry for entry in found if _may_hold_logs(entry.name, real)}
        ways = {
            name: os.path.realpath(entry) if entry.is_symlink() else f"{real}{os.sep}{name}"
            for name, entry in entries.items()
        }
        for reader, claimed in self._claims(folder, entries):
            if new := [name for name in claimed if self._is_new(ways[name])]:
                yield from _guarded(folder.name, partial(reader.read, folder, new))

        splits: dict[str, list[Log]] = {name: [] for name in split_entries(folder.path, entries)}
        for name, entry in entries.items():
            if not self._is_new(ways[name]):
                continue
            if entry.is_dir():
                inner = Folder(folder.path / name, folder.name_of(name))
                logs = _guarded(inner.prefix, partial(self._walk, inner, ways[name], depth + 1))
            elif entry.is_file():
                logs = iter([TableFile(entry.path, folder.name_of(name), self._clues)])
            else:
                continue
            if name in splits:
                for each in logs:
                    splits[name] += self.read_table(each) if isinstance(each, TableFile) else [each]
            else:
                yield from logs
        if splits:
            yield from joined(splits, folder.name)

    def _claims(self, folder: Folder, entries: dict[str, T]) -> Iterator[tuple[LogReader, Collection[str]]]:
        """Each reader with the entries that it claims, which are taken out of `entries`."""
        for reader in self._readers:
            if claimed := list(reader.claims(folder, entries)):
                for name in claimed:
                    del entries[name]
                yield reader, claimed

    def _is_new(self, real: str) -> bool:
        """Whether this is the first way to a file or folder, which links and overlapping paths can repeat."""
        new = real not in self._seen
        self._seen.add(real)
        return new

    def _table_logs(self, path: Path, name: str) -> list[Log]:
        if not is_table_file(path) and format_of(path) not in LOOSE_TEXT:
            return []
        if format_of(path) not in (*PARQUET, *WORKBOOKS):
            # Without its zero bytes a UTF-16 log is noticed too, and then refused by name.
            text = opening(path).lower().replace(b"\0", b"")
            if not any(clue in text for clue in self._clues):
                raise NoTableError
        return read_table_file(path, name)


def _guarded(name: str, read: Callable[[], Iterable[T]]) -> Iterator[T | Log]:
    try:
        yield from read()
    except NoTableError:
        yield Log(name, kind=Kind.OTHER, problem="there is no curve in it")
    except InputError as error:
        yield Log(name, kind=Kind.UNREADABLE, problem=str(error))
    except OSError as error:
        yield Log(name, kind=Kind.UNREADABLE, problem=f"{error.filename}: {error.strerror}")


def _may_hold_logs(name: str, parent: str) -> bool:
    is_mlflows = name == "artifacts" and _MLFLOW_RUN.fullmatch(Path(parent).name)
    return not (is_hidden(name) or name in _NOT_RUNS or is_mlflows)
