"""Logs that are tables: CSV, JSON, JSON Lines and the other formats of `inputs.tables`."""

import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.tables import read_json, read_json_lines, read_sheet
from antehoc.inputs.tables.delimited import parse_delimited
from antehoc.inputs.tables.formats import DELIMITED, JSON, JSON_LINES, PARQUET, WORKBOOKS, format_of
from antehoc.inputs.tables.limits import read_bytes
from antehoc.inputs.tables.records import from_records, tabulate
from antehoc.inputs.training.logs.log import Log
from antehoc.inputs.training.logs.tables import has_null, holds_results, table_logs

NOT_MEASURED = "NA"  # Keras's cell for an epoch without validation

_OPENING_BYTES = 2**20
_LINE_BYTES = 2**12
_FIRST_OF_MANY_RECORDS = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
_NAME = rb'[\w/.@()-]++(?: [A-Za-z(][\w/.@()-]*+)?[ "]*'  # "val loss", but not a console's "loss 0.5"
_CSV_HEADER = re.compile(rb'(?:[ "]*+(?:%b)?[,;\t])+[ "]*%b\r?\n' % (_NAME, _NAME))


class NoTableError(InputError):
    """The file is in good order but is no table, as a configuration or a console's output is not."""


@dataclass(frozen=True)
class _Table:
    frame: pl.DataFrame
    hides_nan: bool = True
    notes: tuple[str, ...] = ()


def opening(path: Path) -> bytes:
    """The start of a file, enough to tell whether it is worth reading."""
    if path.suffix.lower() == ".gz":
        return read_bytes(path)[:_OPENING_BYTES]
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES).removeprefix(BOM_UTF8)


def read_table_file(path: Path, name: str) -> list[Log]:
    """The runs in a file."""
    table = _read_table(path)
    if holds_results(table.frame):
        raise NoTableError(f"{path}: it has a row for each item or run, and no curve; name a training log")
    logs = table_logs(table.frame, name, hides_nan=table.hides_nan)
    return [replace(log, notes=table.notes) for log in logs]


def columns_frame(source: Path, columns: Mapping[str, list[Any]]) -> pl.DataFrame:
    """Lists by name, as in Keras's `history.history`. Only those of one length share rows."""
    tables: dict[int, dict[str, list[Any]]] = {}
    for name, values in columns.items():
        tables.setdefault(len(values), {})[name] = values
    records = (
        dict(zip(table, row, strict=True))
        for table in tables.values()
        for row in zip(*table.values(), strict=True)
    )
    return from_records(source, records).frame


def _read_table(path: Path) -> _Table:
    suffix, start = format_of(path), opening(path)
    if suffix in (*PARQUET, *WORKBOOKS):
        return _Table(read_sheet(path))
    if suffix in JSON_LINES or _FIRST_OF_MANY_RECORDS.match(start):
        records = list(read_json_lines(path, live=True))
        return _Table(from_records(path, records).frame, any(map(has_null, records)))
    if suffix == JSON:
        return _Table(_document_frame(path, read_json(path)), b"null" in read_bytes(path))
    if suffix not in DELIMITED and not _CSV_HEADER.match(start):
        raise NoTableError(f"{path}: this is no log that antehoc reads; save the curve as CSV or JSON")
    content = read_bytes(path)
    if is_cut := _ends_mid_row(content):
        content = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
    frame = _with_closing_blanks(parse_delimited(path, content).frame, content)
    notes = ("its last line is half-written and was left out",) if is_cut else ()
    return _Table(frame, not ends_unmeasured(start.partition(b"\n")[0], content), notes)


def ends_unmeasured(header: bytes, content: bytes) -> bool:
    """Whether this is Keras's log, and its last epoch has a loss but was not validated.

    R saves NaN as `NA`, which Keras never does. Keras writes `epoch` and then the other names in order,
    unquoted, and ends each line with CR LF.
    """
    if not header.endswith(b"\r"):
        return False
    last_line = content[-_LINE_BYTES:].rstrip().rpartition(b"\n")[2]
    (first, *names), (_, *cells) = (re.split(rb"[,;\t]", line) for line in (header.rstrip(), last_line))
    loss = dict(zip(names, cells, strict=False)).get(b"loss", b"")
    is_keras = first == b"epoch" and names == sorted(names)
    return is_keras and NOT_MEASURED.encode() in cells and loss[-1:].isdigit()


def _with_closing_blanks(frame: pl.DataFrame, content: bytes) -> pl.DataFrame:
    """Put back the last rows of empty cells: with no step column, that is how pandas saves NaN."""
    lines = reversed(content[-_OPENING_BYTES:].rstrip(b"\r\n").splitlines())
    blanks = list(takewhile(re.compile(rb'""|[,;\t]+').fullmatch, lines))
    return pl.concat([frame, frame.clear(len(blanks))])


def _ends_mid_row(content: bytes) -> bool:
    """Whether a last line without a line break is cut off. Editors save whole ones that way too."""
    *before, last = content[-_OPENING_BYTES:].splitlines()[-6:] or [b""]
    if content.endswith((b"\n", b"\r")) or not before:
        return False
    separator = max((b"\t", b";", b","), key=lambda mark: min(line.count(mark) for line in before) > 0)
    if last.count(separator) < min(line.count(separator) for line in before):
        return True
    *cells, cell = (line.rpartition(separator)[2].strip() for line in (*before, last))
    if (not cell and all(cells) and separator in last) or re.fullmatch(rb"-|-?\d+\.|-?[\d.]+e[+-]?", cell):
        return True
    # A program writes its numbers alike, so one that is much shorter than those above has lost digits.
    shortest = min(map(len, cells))
    return re.fullmatch(rb"-?[\d.]*", cell) is not None and shortest >= 6 and len(cell) <= shortest - 3


def _document_frame(path: Path, document: Any) -> pl.DataFrame:
    if isinstance(document, dict):
        if isinstance(document.get("log_history"), list):
            return from_records(path, document["log_history"]).frame
        if records := list(_stepped_records(path, document)):
            return from_records(path, records).frame
        if (columns := dict(_lists(document))) and not _has_records(document):
            return columns_frame(path, columns)
    try:
        sheet = tabulate(path, document)
    except InputError as error:
        raise NoTableError(str(error)) from None
    if sheet.bare:
        raise NoTableError(
            f'{path}: it names no series; save records, such as {{"step": 1, "val_loss": 0.5}}'
        )
    return sheet.frame


def _stepped_records(path: Path, document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """`{name: {"steps": [...], "values": [...]}}`, as Sacred has it. The steps are no series."""
    for name, series in document.items():
        parts = _lists(series) if isinstance(series, dict) else ()
        lists = {key.casefold().removesuffix("s"): each for key, each in parts}
        steps = next((lists[key] for key in ("step", "epoch", "iteration") if key in lists), None)
        if steps is not None and (values := lists.get("value")) is not None:
            if len(steps) != len(values):
                raise InputError(f'{path}: "{name}" has {len(values)} values for {len(steps)} steps')
            for step, value in zip(steps, values, strict=True):
                yield {"step": step, name: math.nan if value is None else value}


def _lists(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _lists(value, f"{prefix}{key}/")
        elif isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
            yield f"{prefix}{key}", value


def _has_records(document: dict[str, Any]) -> bool:
    firsts = (value[0] for value in document.values() if isinstance(value, list) and value)
    return any(isinstance(first, dict) for first in firsts) or {"columns", "data"} <= document.keys()
