"""Where the table lies in a grid of fields: below any title, and above any row of totals."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.tables.totals import without_footer
from antehoc.inputs.tables.values import TypedTable, is_value, type_columns

OPENING_ROWS = 100  # the header is looked for among these
_UNIT = re.compile(r"[-–—%]?|\(\D*\)|\[\D*\]")  # in a row of units below the header: "(ms)", "[%]", "-"

Row = Sequence[str]


def find_header(path: Path, opening: Sequence[Row]) -> int:
    """The index of the first row that is as full as the rows of data are."""
    filled = {index: count for index, row in enumerate(opening) if (count := _filled(row))}
    if not filled:
        raise InputError(f"{path}: there is no table in it")
    counts = Counter(filled.values())
    usual = max(counts, key=lambda count: (counts[count], count))
    full = [i for i, count in filled.items() if count + _has_index_column(opening[i]) >= usual]
    header = next((i for i in full if not _is_preamble(opening, i)), full[0])
    below = next((opening[index] for index in filled if index > header), None)
    if below and _is_data(opening[header], below):
        raise InputError(
            f"{path}: the table starts with values ({listed(opening[header], most=3)}); "
            "add a header row that names every column"
        )
    return header


def build_table(
    path: Path, header: Row, body: pl.DataFrame, ids: Collection[str], *, semicolons: bool = False
) -> TypedTable:
    """Name and type the text fields below a header. Empty rows and columns and closing totals go."""
    body = body.select(pl.all().str.strip_chars().replace("", None))
    names = [" ".join(field.split()) for field in header]
    columns = [
        column.alias(name or f"column_{position}")
        for position, (name, column) in enumerate(zip(names, body, strict=True), 1)
        if name or column.null_count() < len(column)
    ]
    if twice := [name for name, count in Counter(c.name for c in columns).items() if count > 1]:
        raise InputError(f"{path}: several columns are named {listed(twice)}; give each its own name")
    frame = pl.DataFrame(columns)
    if not (holds_data := _holds_data(frame)).all():
        frame = frame.filter(holds_data)
    if frame.width > 1 and frame.height and all(_UNIT.fullmatch(field or "") for field in frame.row(0)):
        frame = frame.slice(1)
    return without_footer(frame, partial(type_columns, ids=ids, semicolons=semicolons))


def _filled(row: Row) -> int:
    return 0 if is_comment(row) else sum(bool(field.strip()) for field in row)


def is_comment(row: Row) -> bool:
    """`# A remark`, but not a column named `#` or an id such as `#12`."""
    return bool(row) and row[0].startswith("# ") and not any(map(is_value, row[1:]))


def _has_index_column(row: Row) -> bool:
    """pandas and R leave the first column without a name."""
    return len(row) > 1 and not row[0].strip() and all(field.strip() for field in row[1:])


def _is_preamble(opening: Sequence[Row], index: int) -> bool:
    """Whether only words lie between this row and a gap that is followed by another header."""
    for position in range(index, len(opening) - 2):
        if any(map(is_value, opening[position])):
            return False
        if not _filled(opening[position]) and _filled(opening[position + 1]):
            header, first = opening[position + 1 : position + 3]
            return not any(map(is_value, header)) and any(map(is_value, first))
    return False


def _is_data(header: Row, below: Row) -> bool:
    """Whether a row has values wherever the next one has, so that it names nothing."""
    above_values = [name for name, field in zip(header, below, strict=False) if is_value(field)]
    return bool(above_values) and all(map(is_value, above_values)) and not _has_index_column(header)


def _holds_data(frame: pl.DataFrame) -> pl.Series:
    """False for an empty row, and for the header again, where files were joined or a logger restarted."""
    fields = [pl.nth(position).ne(name) for position, name in enumerate(frame.columns)]
    return frame.select(pl.any_horizontal(fields).fill_null(False)).to_series()
