"""Plain text with one segment a line, as translation and speech tools write it."""

import re

import polars as pl

from antehoc.inputs.reader import Reader, ResultFile
from antehoc.inputs.source import Source
from antehoc.inputs.tables import TypedTable
from antehoc.inputs.tables.formats import TABLES
from antehoc.inputs.tables.limits import decode

LINE, TEXT = "line", "text"


def read_segments(file: ResultFile) -> Source:
    """Only a line feed ends a segment, as in sacreBLEU, and an empty line is an empty segment."""
    content = decode(file.path, file.content)
    lines = pl.Series(TEXT, content.removesuffix("\n").split("\n") if content else [], pl.String)
    rows = lines.str.strip_suffix("\r").to_frame().with_row_index(LINE, offset=1).cast({LINE: pl.Int64})
    return Source.of(str(file.path), TypedTable(rows))


def _is_asked_for(file: ResultFile) -> bool:
    """Any file has lines, so this reader waits until a metric asks for `text`."""
    return TEXT in file.ids and file.suffix not in TABLES and not _is_a_table(file.content)


def _is_a_table(content: bytes) -> bool:
    """Whether the first line names columns, and the next ones are split alike.

    >>> _is_a_table(b"id, wer\\n7, 0.5"), _is_a_table(b"Hello, world\\nHow are you?")
    (True, False)
    """
    header, *rows = content[:100_000].decode(errors="replace").rstrip().split("\n")[:6]
    if not (found := re.fullmatch(r"[\w.@^]+(?:([\t;|,]) *[\w.@^]+)+\r?", header)):
        return False
    return bool(rows) and all(row.count(found[1]) >= header.count(found[1]) for row in rows)


READER = Reader((), read_segments, _is_asked_for)
