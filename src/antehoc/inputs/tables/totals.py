"""What a row of totals is: how it is labelled, and when it adds up.

A footer that plainly adds up is set aside as the file is read, since its fields would spoil the columns'
types, and comes back if `totals` says otherwise. Any other row is left to `prepare`, which knows the groups
that it might sum, and can ask.
"""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from antehoc.inputs.tables.values import Footer, TypedTable

_WORDS = (
    "grand total|totals?|sum|mean|average|avg|overall|median|min(imum)?|max(imum)?|variance|sd|sem"
    r"|(std?|standard)\.?[ _]?(dev(iation)?|err(or)?)|std"
)
_FOOTER = rf"(?i:((macro|micro|weighted)[ _-])?({_WORDS})( score| accuracy| ?\(.*\))?[.:]?)"
MOST_IN_FOOTER = 8
LABELS = f"^(?:{_FOOTER}|(?i:all))$"  # "all" is what pandas and trec_eval call theirs


def without_footer(frame: pl.DataFrame, typed: Callable[[pl.DataFrame], TypedTable]) -> TypedTable:
    """Type a table of text, less any closing rows that plainly sum it up."""
    whole = typed(frame)
    totals = _closing_totals(frame)
    while totals and _could_be_an_item(whole.frame, totals, _label(frame, -totals)[1]):
        totals -= 1
    if not totals:
        return whole
    items = typed(frame.head(-totals))
    # The whole table shows how to read "1,920". Only the footer alone can read "45%" below zeros and ones.
    footers = (whole.frame.tail(totals), typed(frame.tail(totals)).frame)
    if not any(_adds_up(footer, items.frame) for footer in footers):
        return whole
    return replace(items, footer=Footer(tuple(_label(frame, row)[1] for row in range(-totals, 0)), whole))


def _could_be_an_item(rows: pl.DataFrame, closing: int, label: str) -> bool:
    """Whether the first of the closing rows has only scores that items have, as a task "sum" would."""
    scores = rows.select(pl.selectors.numeric() | pl.selectors.boolean()).cast(pl.Float64)
    claimed, items = scores.slice(-closing, 1), scores.head(-closing)
    figure = {"min": items.min, "max": items.max, "med": items.median}.get(label[:3].lower())
    if not scores.width or (figure and figure().equals(claimed)):
        return False
    return all(each.count() and _unlike(each, items[each.name]).is_empty() for each in claimed)


def _closing_totals(frame: pl.DataFrame) -> int:
    """How many of the last rows are labelled by a word such as "Total" that no earlier row has there."""
    count = 0
    while count < min(MOST_IN_FOOTER, frame.height - 2):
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


def _adds_up(footer: pl.DataFrame, items: pl.DataFrame) -> bool:
    """Whether some closing field is the sum or the mean of its column."""
    footer, items = (
        rows.select(pl.selectors.numeric() | pl.selectors.boolean()).cast(pl.Float64)
        for rows in (footer, items)
    )
    # Any field of a constant column, such as the seed, is its mean.
    telling = [column for column in items if column.n_unique() > 1] or list(items)
    return any(
        sums_up(_unlike(footer[column.name], column), column) for column in telling if column.name in footer
    )


def _unlike(claimed: pl.Series, items: pl.Series) -> pl.Series:
    """The figures less any whole number that an item has too, as a right answer below right answers is."""
    return claimed.filter((claimed % 1 != 0) | ~claimed.is_in(items.implode()))


def sums_up(claimed: pl.Series, items: pl.Series) -> bool:
    """Whether a stated figure is the items' sum or mean, perhaps in per cent, give or take rounding."""
    total = float(items.sum())
    mean = total / max(1, items.count())
    return any(
        math.isclose(figure, computed, rel_tol=0.01, abs_tol=0.005)
        for figure in claimed.drop_nulls()
        for computed in (total, mean, 100 * mean if items.is_between(0, 1).all() else mean)
    )
