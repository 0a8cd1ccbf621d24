"""Rows such as each system's "Average", which would otherwise count as one more item."""

from collections.abc import Collection

import polars as pl

from antehoc.errors import listed
from antehoc.expression.condition import parse_filter
from antehoc.expression.tree import names
from antehoc.inputs.tables.totals import LABELS, MOST_IN_FOOTER, sums_up
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.table import Table

_ROW_NUMBER = pl.get_index_type()
_FEWEST_ITEMS = 5  # below which a row adds up by chance too often


def without_totals(
    rows: pl.DataFrame, table: Table, scores: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    """The rows of items, and the labels of those that only sum them up. Nothing is renamed yet."""
    read = [name.name for name in names(parse_filter(table.where))] if table.where else []
    keys = table.before_rename({*table.id_columns, *read} - {table.cluster or ""}) & set(rows.columns)
    scores = [name for name in dict.fromkeys(scores) if name in rows.columns and name not in keys]
    labels: list[str] = []
    items = table.before_rename({*table.unit, *table.average_over} - set(read))
    if all(rows.schema.get(unit) == _ROW_NUMBER for unit in table.unit):  # any column may then name the rows
        keys -= set(table.unit)
        texts = {name for name, kind in rows.schema.items() if kind == pl.String} - {*keys, *scores}
        items |= {name for name in texts if rows.n_unique([*keys, name]) == rows.height}
    for item in sorted(items):
        if rows.schema.get(item) != pl.String:
            continue
        ids, is_guess = pl.col(item), table.totals is None
        within = sorted(keys - {item})
        labelled = (ids.str.contains(LABELS) if is_guess else ids.is_in(table.totals or ())).fill_null(False)
        if is_guess and (unnamed := _under_other_names(rows, item, within, scores)):
            raise _unsettled(f"the closing rows {listed(unnamed)} seem to sum up the rows above", unnamed)
        found = rows.filter(labelled)[item].unique(maintain_order=True).to_list()
        if found and (not is_guess or _are_totals(rows, labelled, within, scores, found)):
            rows = rows.filter(~labelled)
            labels += found
    return rows, labels


def _are_totals(
    rows: pl.DataFrame, labelled: pl.Expr, within: list[str], scores: list[str], labels: list[str]
) -> bool:
    """An item may be called "sum" too. In the last place it cannot be told from a total that is weighted."""
    rows = rows.with_columns(pl.col(scores).cast(pl.Float64, strict=False).fill_nan(None))
    groups = rows.filter(labelled.any().over(within)).partition_by(within) if within else [rows]
    groups = [group for group in groups if group.filter(~labelled).height > 1]
    if not groups:
        return False
    parts = ((group.filter(labelled), group.filter(~labelled)) for group in groups)
    if all(any(sums_up(claimed[name], items[name]) for name in scores) for claimed, items in parts):
        return True
    if all(group.select(labelled.last()).item() for group in groups):
        raise _unsettled(
            f"the closing rows {listed(labels)} look like totals, but are not those of the rows above", labels
        )
    return False


def _under_other_names(rows: pl.DataFrame, item: str, within: list[str], scores: list[str]) -> list[str]:
    """The ids of closing rows such as "Accuracy" or "Gesamt", which add up and are unlike the rows above."""
    ids = pl.col(item)
    rows = rows.select(item, *within, pl.col(scores).cast(pl.Float64, strict=False).fill_nan(None))
    closing = ~ids.str.contains(r"\d") | ids.str.contains(LABELS)
    if not rows.tail(1).select(closing.any()).item():
        return []
    last = rows.filter(pl.lit(True), *(pl.col(key).eq_missing(pl.col(key).last()) for key in within))
    for count in range(1, min(MOST_IN_FOOTER, last.height - _FEWEST_ITEMS) + 1):
        items, claimed = last.head(-count), last.tail(count)
        if not claimed.select(closing.all()).item():
            break
        numbered = not items.select(closing.any()).item()
        if any(
            sums_up(claimed[name] if numbered else _no_grades(claimed[name], items[name]), items[name])
            for name in scores
        ):
            return [] if claimed[item].str.contains(LABELS).all() else claimed[item].to_list()
    return []


def _no_grades(claimed: pl.Series, items: pl.Series) -> pl.Series:
    """The figures that cannot be scores, as the items' scores are all right or wrong."""
    return claimed.filter(~claimed.is_in([0.0, 1.0])) if items.is_in([0.0, 1.0]).all() else claimed.clear()


def _unsettled(problem: str, labels: list[str]) -> UnsettledError:
    return UnsettledError(
        problem, Setting("To leave them out", "totals", labels), Setting("If they are items", "totals", [])
    )
