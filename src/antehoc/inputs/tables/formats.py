"""Choosing the reader for a table file by its suffix."""

from collections import Counter
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.tables.delimited import parse_delimited
from antehoc.inputs.tables.documents import parse_document, read_json_lines
from antehoc.inputs.tables.limits import checked_size, read_bytes
from antehoc.inputs.tables.names import names_an_id
from antehoc.inputs.tables.parquet import read_parquet, read_shards, shards_in
from antehoc.inputs.tables.records import LAST, from_records, refuse_repeated_keys, tabulate
from antehoc.inputs.tables.values import TypedTable, type_columns

DELIMITED = (".csv", ".tsv", ".tab")
JSON = ".json"
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
TABLES = (*DELIMITED, JSON, *JSON_LINES, *PARQUET, *WORKBOOKS)
LOOSE_TEXT = (".txt", ".log")  # may hold a table, but seldom does


def format_of(path: Path) -> str:
    """The suffix that names a file's format.

    >>> format_of(Path("scores.CSV.gz"))
    '.csv'
    """
    return Path(path.name.lower().removesuffix(".gz")).suffix


def without_suffix(file: Path) -> Path:
    """A file's path less the suffix that names its format.

    >>> without_suffix(Path("lr0.1.CSV.gz")).name
    'lr0.1'
    """
    return (file.with_suffix("") if file.suffix.lower() == ".gz" else file).with_suffix("")


def is_hidden(name: str) -> bool:
    """Hidden files, Excel's lock files, and what macOS adds to archives."""
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")


def is_table_file(path: Path) -> bool:
    """Whether a file's name says that it holds a table."""
    return format_of(path) in TABLES


def read_sheet(path: str | PathLike[str], *, ids: Collection[str] = ()) -> pl.DataFrame:
    """The table in a CSV, TSV, Excel, Parquet, JSON or JSON Lines file; text formats may be gzipped.

    Args:
        path: The file.
        ids: Columns to keep as they are written ("1.10" is not 1.1), besides those named like ids.
    """
    return load_table(Path(path), ids).frame


def load_table(path: Path, ids: Collection[str]) -> TypedTable:
    """As `read_sheet`, with what is known of how the table was written."""
    if path.is_dir() and (shards := shards_in(path)):
        return frame_table(read_shards(path, shards), ids)
    suffix = format_of(path)
    if suffix in (*DELIMITED, *LOOSE_TEXT):
        return parse_delimited(path, read_bytes(path), ids)
    if suffix in JSON_LINES:
        return from_records(path, read_json_lines(path), ids)
    if suffix == JSON:
        content = read_bytes(path)
        return document_table(path, content, parse_document(path, content), ids)
    if suffix in PARQUET:
        return frame_table(read_parquet(path), ids)
    if suffix in WORKBOOKS:
        from antehoc.inputs.tables.workbooks import read_workbook

        return read_workbook(path, ids)
    checked_size(path)
    raise InputError(
        f"{path}: the suffix names no known format; save it as .csv, .tsv, .xlsx, .parquet, .json or .jsonl"
    )


def document_table(path: Path, content: bytes, document: Any, ids: Collection[str]) -> TypedTable:
    """The table in a JSON document that was parsed from `content`."""
    if isinstance(document, dict):
        refuse_repeated_keys(path, content)
    return tabulate(path, document, ids)


def frame_table(frame: pl.DataFrame, ids: Collection[str] = ()) -> TypedTable:
    """Bring a typed frame down to the kinds of column that the other formats give."""
    columns = []
    for column in frame:
        if column.name in ids and _holds_lists(column):
            columns.append(column.cast(pl.List(pl.String)))
        elif column.dtype == pl.Binary and (column.name in ids or names_an_id(column.name)):
            columns.append(_binary_ids(column))
        else:
            columns += _simple_columns(column)
    if twice := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise InputError(f"{listed(twice)} is both a column and a field of a nested one; rename either")
    return type_columns(pl.DataFrame(columns), ids)


def _holds_lists(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested()


def _simple_columns(column: pl.Series) -> list[pl.Series]:
    kind = column.dtype
    if isinstance(kind, pl.BaseExtension):
        return _simple_columns(column.ext.storage())
    if kind == pl.Struct:
        fields = (field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest())
        return [flat for field in fields for flat in _simple_columns(field)]
    if isinstance(kind, pl.List) and kind.inner.is_numeric():
        return _simple_columns(column.list.last().alias(column.name + LAST))
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        return []
    if kind == pl.Duration:
        return [column.dt.total_microseconds() / 1e6]
    # A decimal with no places may be an id, of more digits than a float holds.
    if kind.is_float() or (isinstance(kind, pl.Decimal) and kind.scale) or kind == pl.Null:
        return [column.cast(pl.Float64)]
    return [column if kind.is_integer() or kind == pl.Boolean else column.cast(pl.String)]


def _binary_ids(column: pl.Series) -> pl.Series:
    """Parquet holds a UUID as 16 bytes, and some writers hold all text as bytes."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:
        return column.bin.encode("hex").str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")
