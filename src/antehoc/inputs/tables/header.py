"""Where the table lies in a grid of fields: below any title, and above any row of totals."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.tables.values import TypedTable, is_value, type_columns

OPENING_ROWS = 100  # the header is looked for among these

_TOTAL_WORDS = "grand total|totals?|sum|mean|average|avg|overall|median|std|stdev|sd"
TOTALS = rf"(?i:((macro|micro|weighted)[ _-])?({_TOTAL_WORDS})( score| accuracy| ?\(.*\))?[.:]?)"
_MOST_TOTALS = 4

Row = Sequence[str]


def find_header(path: Path, opening: Sequence[Row]) -> int:
    """The index of the first row that is as full as the rows of data are."""
    filled = {index: _filled(row) for index, row in enumerate(opening) if _filled(row)}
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
    totals = _closing_totals(frame)
    table = type_columns(frame.head(frame.height - totals), ids, semicolons=semicolons)
    if totals and not _adds_up(type_columns(frame, ids, semicolons=semicolons).frame, totals):
        _, label = _label(frame, -totals)
        raise InputError(
            f'{path}: the closing row "{label}" looks like a total, but is not that of the rows above; '
            "delete it, or move it up if it is an item"
        )
    return table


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


def _closing_totals(frame: pl.DataFrame) -> int:
    """How many of the last rows are labelled by a word such as "Total" that no earlier row has there."""
    count = 0
    while count < min(_MOST_TOTALS, frame.height - 2):
        column, label = _label(frame, -1 - count)
        if not re.fullmatch(TOTALS, label) or (frame[column] == label).sum() > 1:
            break
        count += 1
    return count


def _label(frame: pl.DataFrame, row: int) -> tuple[str, str]:
    """A row's first field of its own, with its column: not a row number, nor a repeat of the field above."""
    for column, above, field in zip(frame.columns, frame.row(row - 1), frame.row(row), strict=True):
        if field and field != above and not (column == "column_1" and field.isdigit()):
            return column, field
    return frame.columns[0], ""


def _adds_up(frame: pl.DataFrame, totals: int) -> bool:
    """Whether some closing field is the sum or the mean of its column."""
    numbers = list(frame.select(pl.selectors.numeric() | pl.selectors.boolean()).cast(pl.Float64))
    # Any field of a constant column, such as the seed, is its mean.
    telling = [column for column in numbers if column.n_unique() > 1] or numbers
    return any(sums_up(column.tail(totals), column.head(-totals)) for column in telling)


def sums_up(stated: pl.Series, items: pl.Series) -> bool:
    """Whether one of the stated figures is the sum or the mean of the items, give or take rounding."""
    total = float(items.sum())
    return any(
        math.isclose(figure, computed, rel_tol=0.01, abs_tol=0.005)
        for figure in stated.drop_nulls()
        for computed in (total, total / max(1, items.count()))
    )
