"""The registry of result readers, and what one is given."""

import gc
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from antehoc.errors import InputError
from antehoc.inputs.source import Source
from antehoc.inputs.tables.documents import parse_document, parse_json_lines
from antehoc.inputs.tables.formats import JSON_LINES, LOOSE_TEXT, format_of, is_table_file
from antehoc.inputs.tables.limits import read_bytes
from antehoc.registry import Registry


@dataclass(frozen=True)
class ResultFile:
    """A file that is read and parsed once, however many readers look at it."""

    path: Path
    ids: Collection[str] = ()
    """Columns that the user named as ids, to keep as they are written."""
    numbers: Collection[str] = ()
    """The scores that are wanted, if that is known."""

    @property
    def suffix(self) -> str:
        """In lower case, and without a closing `.gz`."""
        return format_of(self.path)

    @cached_property
    def content(self) -> bytes:
        """Unpacked, and without a byte-order mark."""
        return read_bytes(self.path)

    @cached_property
    def document(self) -> Any:
        """The whole file as JSON."""
        return parse_document(self.path, self.content)

    def records(self) -> Iterator[Any]:
        """Each line of JSON Lines, or each item of a JSON list."""
        if self.suffix in JSON_LINES:
            return parse_json_lines(self.path, self.content)
        return iter(self.document if isinstance(self.document, list) else ())

    @cached_property
    def first_record(self) -> Any:
        return next(self.records(), None)


@dataclass(frozen=True)
class Reader:
    """Reads the files that have one of its suffixes and that it recognises."""

    suffixes: tuple[str, ...]
    """None at all if its files go by any. A search of a folder then passes them by."""
    read: Callable[[ResultFile], Source]
    recognises: Callable[[ResultFile], bool] = lambda _: True
    names: str | None = None
    """A regular expression for the names that the tool gives its files. A stage then need not name them."""


# The first that recognises a file reads it. Plain tables come before other packages' readers, which
# therefore cost them no time and cannot change what they mean.
READERS: Registry[Reader] = Registry(
    "reader",
    {
        "trec": "antehoc.inputs.evals.trec:READER",
        "segments": "antehoc.inputs.evals.segments:READER",
        "table": "antehoc.inputs.plain:TABLE",
        "inspect": "antehoc.inputs.evals.inspect_logs:READER",
        "harness": "antehoc.inputs.evals.harness:READER",
        "evalplus": "antehoc.inputs.evals.evalplus:READER",
        "promptfoo": "antehoc.inputs.evals.promptfoo:READER",
        "swebench": "antehoc.inputs.evals.swebench:READER",
        "records": "antehoc.inputs.plain:RECORDS",
    },
)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, yet looking for them takes two thirds of the time on a large log."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def read_source(path: Path, ids: Collection[str] = (), numbers: Collection[str] = ()) -> Source:
    """One file, by its suffix and then by what it holds. What no reader recognises may still be a table."""
    file = ResultFile(path, ids, numbers)
    if path.is_dir():  # a Parquet data set
        return READERS["table"].read(file)
    # A suffix that is some tool's own keeps away the readers that take any.
    takes_any = is_table_file(path) or not has_reader(path)
    for name, reader in READERS.items():
        with laid_out(path, name):
            if (file.suffix in reader.suffixes if reader.suffixes else takes_any) and reader.recognises(file):
                return reader.read(file)
    return READERS["table"].read(file)


def has_reader(path: Path) -> bool:
    """Whether a file's suffix suggests results."""
    suffix = format_of(path)
    return suffix not in ("", *LOOSE_TEXT) and any(suffix in reader.suffixes for reader in READERS.values())


def is_named_like_a_log(path: Path) -> bool:
    return any(reader.names and re.fullmatch(reader.names, path.name) for reader in READERS.values())


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


@contextmanager
def laid_out(name: Path | str, reader: str) -> Iterator[None]:
    """Readers take a format's layout for granted; this says which file departs from it."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(
            f'{name}: not laid out as the "{reader}" reader expects ({type(error).__name__}: {error}); '
            "have the tool write it again, or save the scores as a plain table"
        ) from error
