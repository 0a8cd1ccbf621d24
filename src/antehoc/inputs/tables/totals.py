"""What a row of totals is: how it is labelled, and when it adds up.

A spreadsheet's footer goes as the file is read, since its fields would spoil the columns' types. Totals
among the rows, as for each system of a long table, go in `prepare`, which knows the groups that they sum.
"""

import math
import re
from collections.abc import Callable, Collection
from pathlib import Path

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.tables.names import find_column
from antehoc.inputs.tables.values import TypedTable

_WORDS = (
    "grand total|totals?|sum|mean|average|avg|overall|median|min(imum)?|max(imum)?|variance|sd|sem"
    r"|(std?|standard)\.?[ _]?(dev(iation)?|err(or)?)|std"
)
_FOOTER = rf"(?i:((macro|micro|weighted)[ _-])?({_WORDS})( score| accuracy| ?\(.*\))?[.:]?)"
_MOST_IN_FOOTER = 8
LABELS = f"^(?:{_FOOTER}|(?i:all))$"  # "all" is what pandas and trec_eval call theirs


def without_footer(
    path: Path, frame: pl.DataFrame, ids: Collection[str], typed: Callable[[pl.DataFrame], TypedTable]
) -> TypedTable:
    """Type a table of text, less any closing rows that sum it up."""
    if not (totals := _closing_totals(frame)):
        return typed(frame)
    whole = typed(frame)
    if _adds_up(whole.frame, totals):
        return typed(frame.head(-totals))
    column, label = _label(frame, -totals)
    if find_column(column, list(ids)):
        return whole  # `prepare` asks whether they are items, and takes an answer
    raise InputError(
        f'{path}: the closing row "{label}" looks like a total, but is not that of the rows above; '
        f'delete it, or, if it is an item, move it up or name "{column}" as the unit'
    )


def _closing_totals(frame: pl.DataFrame) -> int:
    """How many of the last rows are labelled by a word such as "Total" that no earlier row has there."""
    count = 0
    while count < min(_MOST_IN_FOOTER, frame.height - 2):
        column, label = _label(frame, -1 - count)
        if not re.fullmatch(_FOOTER, label) or (frame[column] == label).sum() > 1:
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
