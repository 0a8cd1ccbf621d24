"""What a reader of a comparison should know, though it is no reason to refuse."""

import re

import polars as pl

from antehoc.comparison.table import LongTable
from antehoc.errors import listed
from antehoc.results.source import TASK
from antehoc.sheets.names import plain

_COSTS = re.compile(
    r"(.*_)?(loss|error|err|mse|rmse|mae|nll|perplexity|ppl|wer|cer|kl|latency|time|cost)(_.*)?"
)


def direction_note(metric: str, lower_is_better: bool) -> list[str]:
    if lower_is_better or not _COSTS.fullmatch(plain(metric)):
        return []
    return [f'Higher "{metric}" counted as better. If lower is better, add --lower-is-better.']


def tasks_note(whole: LongTable, chosen: LongTable) -> list[str]:
    """Choosing one task's filter leaves out every task that has no such filter."""
    if TASK not in whole.rows.columns or not any(source.log for source in whole.sources):
        return []
    left_out = set(whole.rows[TASK].unique().drop_nulls()) - set(chosen.rows[TASK].unique())
    return [f"Tasks left out: {listed(sorted(left_out))}."] if left_out else []


def scale_note(table: LongTable, metric: str) -> list[str]:
    """Shares in one arm and percentages in another would look like a huge difference."""
    scores = pl.col(metric).cast(pl.Float64).fill_nan(None)
    arms = table.rows.group_by(table.arm).agg(least=scores.min(), most=scores.max(), usual=scores.mean())
    shares = arms.filter(pl.col("least") >= 0, pl.col("most") <= 1)[table.arm].sort()
    percents = arms.filter(pl.col("least") >= 0, pl.col("most") <= 100, pl.col("usual") > 5)[table.arm].sort()
    if shares.is_empty() or percents.is_empty():
        return []
    return [f'"{shares[0]}" scores from 0 to 1 and "{percents[0]}" up to 100. Are they on the same scale?']
