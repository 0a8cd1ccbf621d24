"""Results that pair well, and could still name the wrong winner."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.comparison.table import LongTable
from antehoc.errors import InputError, listed
from antehoc.inputs.source import TASK
from antehoc.inputs.tables.names import find_column, plain
from antehoc.plan.gate import looks_like_cost, looks_like_share


def refuse_cost(table: LongTable, metric: str, results: Sequence[Any]) -> None:
    """Higher is better by default, but not for scores that are named like a cost."""
    names = [metric]
    if table.metric:  # a wide table's systems are its columns
        names += table.arms()
    if tag := find_column("metric", table.rows.columns):
        names += table.rows[tag].drop_nulls().unique().sort().cast(pl.String).to_list()
    if metric == "score":  # as bare scores are called, whose file, key or series may say more
        names += [Path(source.name).name for source in table.sources if source.bare]
        names += [str(given.name) for given in results if hasattr(given, "dtype") and hasattr(given, "name")]
    if cost := next((name for name in names if looks_like_cost(plain(name))), None):
        raise InputError(
            f'"{cost}" looks like a loss or a cost; say --lower-is-better or --higher-is-better '
            "(in Python, lower_is_better=True or False)"
        )


def tasks_note(whole: LongTable, chosen: LongTable) -> list[str]:
    """Choosing one task's filter leaves out every task that has no such filter."""
    if TASK not in whole.rows.columns or not any(source.log for source in whole.sources):
        return []
    left_out = set(whole.rows[TASK].unique().drop_nulls()) - set(chosen.rows[TASK].unique())
    return [f"Tasks left out: {listed(sorted(left_out))}."] if left_out else []


def scale_note(table: LongTable, metric: str) -> list[str]:
    """Shares in one arm and percentages in another look like a huge difference, as rewards may have."""
    scores = pl.col(metric).cast(pl.Float64).fill_nan(None)
    arms = table.rows.group_by(table.arm).agg(least=scores.min(), most=scores.max(), usual=scores.mean())
    shares = arms.filter(pl.col("least") >= 0, pl.col("most") <= 1)[table.arm].sort()
    percents = arms.filter(pl.col("least") >= 0, pl.col("most") <= 100, pl.col("usual") > 5)[table.arm].sort()
    if shares.is_empty() or percents.is_empty():
        return []
    scales = f'"{shares[0]}" scores from 0 to 1 and "{percents[0]}" up to 100'
    if looks_like_share(plain(metric)):
        raise InputError(f'{table.place}: in "{metric}", {scales}; write all as shares, or all with % signs')
    return [f"{scales}. Are they on the same scale?"]
