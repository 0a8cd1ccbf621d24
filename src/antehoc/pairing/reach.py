"""Which rows an analysis reads, as far as can be told before it is decided."""

from contextlib import suppress

import polars as pl

from antehoc.errors import InputError
from antehoc.expression.condition import parse_filter
from antehoc.inputs.ids import as_text
from antehoc.pairing.rowwise import holds_single_values
from antehoc.pairing.spelling import in_one_form, passing
from antehoc.plan.table import Table


def rows_read(rows: pl.DataFrame, table: Table, arms: list[str], where: str | None = None) -> pl.DataFrame:
    """The rows of these arms that pass the table's filter and this one, under their new column names.

    A filter that cannot be read yet, as it names a fact, removes nothing. If it is wrong, `decide` says so.
    """
    rename = {old: new for old, new in table.rename.items() if old in rows.columns}
    rows = rows.drop(set(rename.values()) - set(rename), strict=False).rename(rename)
    for condition in filter(None, (table.where, where)):
        with suppress(InputError):
            rows = passing(rows, parse_filter(condition))
    if arms and table.arm in rows.columns and holds_single_values(rows[table.arm]):
        rows = in_one_form(rows, [table.arm], arms)
        wanted = as_text(rows[table.arm]).is_in(arms)
        return rows if wanted.all() else rows.filter(wanted)
    return rows
