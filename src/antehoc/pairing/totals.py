"""Rows such as each system's "Average", which would otherwise count as one more item."""

from collections.abc import Collection

import polars as pl

from antehoc.errors import listed
from antehoc.expression.condition import parse_filter
from antehoc.expression.tree import names
from antehoc.inputs.tables.totals import LABELS, sums_up
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.table import Table


def without_totals(
    rows: pl.DataFrame, table: Table, scores: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    """The rows of items, and the labels of those that only sum them up. Nothing is renamed yet."""
    read = [name.name for name in names(parse_filter(table.where))] if table.where else []
    keys = table.before_rename({*table.id_columns, *read} - {table.cluster or ""}) & set(rows.columns)
    scores = [name for name in dict.fromkeys(scores) if name in rows.columns and name not in keys]
    labels: list[str] = []
    items = table.before_rename({*table.unit, *table.average_over} - set(read))
    if not (table.paired or table.unit):  # each row is a run, which any column may name
        items = set(rows.columns) - keys
    for item in sorted(items):
        if rows.schema.get(item) != pl.String:
            continue
        ids, is_guess = pl.col(item), table.totals is None
        labelled = (ids.str.contains(LABELS) if is_guess else ids.is_in(table.totals or ())).fill_null(False)
        found = rows.filter(labelled)[item].unique(maintain_order=True).to_list()
        if found and (not is_guess or _are_totals(rows, labelled, sorted(keys - {item}), scores, found)):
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
    if all(any(sums_up(stated[name], items[name]) for name in scores) for stated, items in parts):
        return True
    if all(group.select(labelled.last()).item() for group in groups):
        raise UnsettledError(
            f"the closing rows {listed(labels)} look like totals, but are not those of the rows above",
            Setting("To leave them out", "totals", labels),
            Setting("If they are items", "totals", []),
        )
    return False
