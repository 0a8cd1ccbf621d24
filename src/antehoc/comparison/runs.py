"""Scores of training runs: from their answers, normalised by task, over a curve, or summed up by rank."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from antehoc.comparison.options import Options
from antehoc.comparison.scoring import Scoring
from antehoc.comparison.systems import is_path
from antehoc.comparison.table import LongTable, unused
from antehoc.errors import InputError, listed, suggest
from antehoc.expression.parser import quote
from antehoc.inputs.ids import as_text
from antehoc.inputs.reading import read_source
from antehoc.inputs.source import require_numbers
from antehoc.inputs.tables.names import find_column
from antehoc.metrics.calls import metric_calls
from antehoc.pairing.spelling import in_one_form
from antehoc.pairing.unpaired import items_of_runs
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.stats.measures import Rows

_TITLES = {
    "mean": "{}",
    "iqm": "interquartile mean of {}",
    "prob_higher": "chance of a higher {} than the baseline",
}
_KEY = "--normalise"


@dataclass(frozen=True)
class RunScoring(Scoring):
    """`columns` are the score and, if it is normalised, the scores that become 0 and 1."""

    baseline: str = ""
    curve: str | None = None

    @property
    def title(self) -> str:
        score = f"normalised {self.name}" if len(self.columns) > 1 else self.name
        return _TITLES[self.aggregate].format(f"area under the curve of {score}" if self.curve else score)

    def formula(self, arm: str) -> str:
        if self.aggregate != "prob_higher":
            return f"{self.aggregate}({self._score(arm)})"
        return (
            "0.5"
            if arm == self.baseline
            else f"prob_higher({self._score(arm)}, {self._score(self.baseline)})"
        )

    def _score(self, arm: str) -> str:
        score, *ends = (f"{quote(arm)}.{quote(column)}" for column in self.columns)
        return f"({score} - {ends[0]}) / ({ends[1]} - {ends[0]})" if ends else score


class EachRunsMetric(Scoring):
    @property
    def title(self) -> str:
        return f"mean of each run's {self.name}"


def with_metric_of_each_run(
    rows: pl.DataFrame, scoring: Scoring, analysis: Analysis
) -> tuple[pl.DataFrame, Scoring]:
    """If the units are runs, a metric of a corpus is computed on each one's rows, and is then its score."""
    table, combine = analysis.results[LONE_TABLE], scoring.metric and scoring.metric.combine
    if not combine or not (items := items_of_runs(rows, table)):
        return rows, scoring
    if not isinstance(table.missing, str):
        raise InputError(
            f"a run's {scoring.name} needs an answer to every item; use --common", key="--missing"
        )
    call = metric_calls(analysis.formula(next(iter(analysis.contrast))))[0]
    name, runs = unused(scoring.name, rows.columns), []
    for run in rows.partition_by([column for column in table.id_columns if column not in items]):
        counts, value = run.select(call.columns.values()).cast(pl.Float64).to_numpy(), np.nan
        if np.isfinite(counts).all():
            with np.errstate(all="ignore"):
                value = combine(Rows(np.zeros(run.height, np.int64), 1), *counts.T)(np.ones((1, 1)))[0]
        runs.append(run.with_columns(pl.lit(float(value)).alias(name)))
    return pl.concat(runs), EachRunsMetric(scoring.name, "mean", (name,))


def of_runs(table: LongTable, scoring: Scoring, options: Options, baseline: str) -> tuple[LongTable, Scoring]:
    """The scoring with what `options` ask of runs, and the table with any columns that this needs."""
    aggregate = options.aggregate.casefold().replace("-", "_")
    if aggregate not in _TITLES:
        raise InputError(
            f'there is no "{options.aggregate}"; {suggest(aggregate, _TITLES)}', key="--aggregate"
        )
    if aggregate == "mean" and options.normalise is None and options.curve is None:
        return table, scoring
    if scoring.aggregate != "mean":
        raise InputError(f"--aggregate, --normalise and --curve read a column of scores, not {scoring.title}")
    if aggregate == "prob_higher" and not options.unpaired:
        raise InputError("it sets every run against every other; add --unpaired", key="--aggregate")
    table, ends = (table, ()) if options.normalise is None else _with_ends(table, options)
    return table, RunScoring(
        scoring.name, aggregate, (*scoring.columns, *ends), baseline=baseline, curve=options.curve
    )


def _with_ends(table: LongTable, options: Options) -> tuple[LongTable, tuple[str, str]]:
    given = options.normalise
    if isinstance(given, tuple | list) and len(given) == 2 and all(isinstance(each, str) for each in given):
        low, high = (table.column(name, _KEY) for name in given)
        require_numbers(table.sources, low, high)
    else:
        if not options.strata:
            raise InputError("name two columns; or, to look the scores up by task, add --strata", key=_KEY)
        task = table.column(options.strata, "--strata")
        low, high = (unused(name, table.rows.columns) for name in ("low", "high"))
        by_task = _ends_by_task(given, task)
        tasks = as_text(in_one_form(table.rows, [task], by_task)[task])
        if lacking := sorted(set(tasks.drop_nulls()) - set(by_task)):
            raise InputError(f"it has no scores for the {task} {listed(lacking)}", key=_KEY)
        lows, highs = (
            tasks.replace_strict({key: ends[at] for key, ends in by_task.items()}) for at in (0, 1)
        )
        table = table.with_rows(table.rows.with_columns(lows.alias(low), highs.alias(high)))
    if (
        wrong := table.rows.filter((pl.col(high) <= pl.col(low)).fill_null(True))
        .select(low, high)
        .head(1)
        .rows()
    ):
        raise InputError(
            f"give the lower score and then a higher one, not {wrong[0][0]} and {wrong[0][1]}", key=_KEY
        )
    return table, (low, high)


def _ends_by_task(given: Any, task: str) -> dict[str, tuple[float, float]]:
    if is_path(given):
        given = _read(Path(given), task)
    try:
        return {str(name): (float(low), float(high)) for name, (low, high) in dict(given).items()}
    except (TypeError, ValueError):
        raise InputError(
            "give two columns, or two numbers for each task: the lower, then the higher", key=_KEY
        ) from None


def _read(path: Path, task: str) -> Mapping[str, tuple[Any, ...]]:
    rows = (source := read_source(path, [task])).rows
    if (own := find_column(task, rows.columns)) is None or rows.width != 3 or rows[own].is_duplicated().any():
        raise InputError(f'{path} needs a row for each "{task}", with that column and two scores', key=_KEY)
    require_numbers([source], *rows.drop(own).columns)
    return dict(zip(as_text(rows[own]), rows.drop(own).rows(), strict=True))


def on_any_scale(options: Options, scoring: Scoring) -> Options:
    """Tasks are normalised because their scales differ, so that is no sign of a mistake."""
    is_normalised = isinstance(scoring, RunScoring) and len(scoring.columns) > 1
    return replace(options, scale="any") if is_normalised and options.scale is None else options
