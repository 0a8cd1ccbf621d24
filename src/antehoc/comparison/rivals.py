"""The systems that the input holds beside the chosen ones, among which a baseline may have been picked."""

from collections.abc import Sequence

import polars as pl

from antehoc.comparison.options import Options
from antehoc.comparison.table import LongTable, system_columns


def rivals(table: LongTable, options: Options, chosen: Sequence[str]) -> list[str]:
    if not table.metric:
        return [arm for arm in table.arms() if arm not in chosen]
    others = [name for name in system_columns(table, options) if name not in (table.arm, table.metric)]
    return [name for name in others if _on_scale_of(table.rows[name], table.rows[table.metric])]


def _on_scale_of(column: pl.Series, scores: pl.Series) -> bool:
    """A wide table may also hold an item's length or year, which is no system."""
    if not scores.dtype.is_numeric() or not column.dtype.is_numeric():
        return column.dtype == scores.dtype
    return bool(
        pl.select(pl.lit(column).mean().is_between(pl.lit(scores).min(), pl.lit(scores).max())).item()
    )
