"""Which way a score is better: as the user says, or its logs, or a well-known name. Never by default."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl

from antehoc.comparison.options import Options
from antehoc.comparison.scoring import Scoring
from antehoc.comparison.table import LongTable
from antehoc.errors import InputError
from antehoc.inputs.source import Source
from antehoc.inputs.tables.names import find_column, plain
from antehoc.metrics.words import looks_like_cost, says_higher_is_better
from antehoc.pairing.declarations import declared

Direction = Literal["higher", "lower"]


def direction(
    table: LongTable, logs: Sequence[Source], scoring: Scoring, options: Options, results: Sequence[Any]
) -> tuple[Direction | None, str | None]:
    """The direction, if anything says it; or else the name that leaves it open."""
    metric, own = scoring.name, scoring.metric.better if scoring.metric else None
    if options.lower_is_better is not None:
        said: Direction = "lower" if options.lower_is_better else "higher"
        if own not in (None, said) and "direction" not in options.ignore_declared:
            raise InputError(f"{own} {metric} is better; leave this out", key=f"--{said}-is-better")
        return said, None
    if own:
        return own, None
    if "direction" not in options.ignore_declared and (better := declared(logs, "better", metric)):
        return better, None
    labels = _labels(table, metric)
    is_named = says_higher_is_better(metric) or (labels and plain(metric) in ("value", "result"))
    if is_named and all(map(says_higher_is_better, labels)):
        labels = [name for name in _other_names(table, metric, results) if looks_like_cost(name)]
        if not labels:
            return "higher", None
    return None, next(name for name in [*labels, metric] if not says_higher_is_better(name))


def say_which(metric: str, among_several: bool) -> str:
    """How to give a metric's direction."""
    if not among_several:
        return "say --higher-is-better or --lower-is-better (in Python, lower_is_better=False or True)"
    return f'say --higher {metric} or --lower {metric} (in Python, lower_is_better={{"{metric}": …}})'


def _labels(table: LongTable, metric: str) -> list[str]:
    """What a long table's column `metric` calls the scores."""
    tag = find_column("metric", table.rows.columns)
    if tag is None or tag == metric:
        return []
    return table.rows[tag].drop_nulls().unique().sort().cast(pl.String).to_list()


def _other_names(table: LongTable, metric: str, results: Sequence[Any]) -> list[str]:
    """Names that may be a system's or the score's: a wide table's columns, a bare list's file or series."""
    names = table.arms() if table.metric else []
    if metric == "score":
        names += [Path(source.name).name for source in table.sources if source.bare]
        names += [str(given.name) for given in results if hasattr(given, "dtype") and hasattr(given, "name")]
    return names
