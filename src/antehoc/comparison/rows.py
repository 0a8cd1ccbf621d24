"""Pairing by the order of rows: where the systems share each row, or where the user vouches for it."""

from collections.abc import Collection, Sequence
from math import isclose

import polars as pl

from antehoc.comparison.guessing import may_tell_items_apart
from antehoc.errors import InputError
from antehoc.inputs.tables.totals import sums_up

ROW = "row"
_FEWEST_ITEMS = 5  # below which a row adds up by chance too often


def rows_are_items(wide: pl.DataFrame, systems: Sequence[str], known: Collection[str]) -> bool:
    """Whether each row of a table with a column for each system must be one item, though it has no id.

    Columns that are sorted, or end early, are rather each system's own runs.
    """
    columns = [wide[name] for name in systems]
    if not wide.height or any(column[-1] is None for column in columns):
        return False
    if all(
        each.dtype.is_float() and (each.is_sorted() or each.is_sorted(descending=True)) for each in columns
    ):
        return False
    return not any(may_tell_items_apart(each) for each in wide if each.name not in (*systems, *known))


def numbered(rows: pl.DataFrame, within: Sequence[str], arm: str, place: str) -> pl.DataFrame:
    """The rows, counted from 1 in each system, and in each group of `within`."""
    sizes = rows.group_by(arm, maintain_order=True).len()
    if sizes["len"].n_unique() > 1:
        counts = ", ".join(f'"{name}" has {size:,}' for name, size in sizes.head(5).iter_rows())
        raise InputError(f"{place}: rows can be paired in order only if they are equally many, but {counts}")
    number = pl.int_range(1, pl.len() + 1, dtype=pl.get_index_type())
    return rows.with_columns(number.over(arm, *within).alias(ROW))


def refuse_total(rows: pl.DataFrame, arm: str, place: str) -> None:
    """With no ids, a closing row of totals has no label to be known by."""
    systems = rows.select(arm, pl.selectors.numeric().exclude(arm).cast(pl.Float64)).partition_by(arm)
    for name in systems[0].drop(arm).columns if systems else ():
        if all(_ends_in_total(each[name]) for each in systems):
            raise InputError(
                f"{place}: the last row seems to sum up the rows above. Delete it; or, if it is an item, "
                "add --totals none"
            )


def _ends_in_total(scores: pl.Series) -> bool:
    items, last = scores.head(-1).drop_nulls(), scores.tail(1).drop_nulls()
    if len(items) < _FEWEST_ITEMS or last.is_empty() or last[0] in items:
        return False
    if (items % 1 == 0).all():
        return sums_up(last, items)
    return any(isclose(last[0], items.sum() / count, rel_tol=1e-6) for count in (1, len(items)))
