"""Several metrics of one suite: each with its own direction, margin and tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from antehoc.comparison.direction import say_which
from antehoc.comparison.options import Options, metric_name
from antehoc.comparison.scoring import has_positive_class
from antehoc.comparison.systems import Gathered
from antehoc.errors import InputError, listed, suggest
from antehoc.inputs.ids import as_text
from antehoc.inputs.source import TASK, Source
from antehoc.inputs.tables.names import find_column
from antehoc.metrics import find
from antehoc.metrics.words import looks_like_cost, says_higher_is_better

OTHERS = "*"  # in a mapping by metric, the key of all that are not named


def by_metric(given: Any, metrics: Sequence[str | None], option: str) -> list[Any]:
    """An argument's value for each metric.

    >>> by_metric({"Latency": 50, "*": 0.02}, ["safe", "latency"], "--margin")
    [0.02, 50]
    """
    if not isinstance(given, Mapping):
        return [given] * len(metrics)
    named, own = [metric for metric in metrics if metric], {}
    for key, value in given.items():
        if key != OTHERS and not find_column(key, named):
            raise InputError(f'"{key}" was not given as a --metric; {suggest(key, named)}', key=option)
        own[find_column(key, named) or key] = value
    return [own.get(metric or OTHERS, own.get(OTHERS)) for metric in metrics]


def with_own_columns(options: Sequence[Options]) -> list[Options]:
    """Keep each option only for the metrics that read it. One that none reads stays, and so is refused."""
    if len(options) < 2:
        return list(options)
    metrics = [find(metric_name(str(each.metric))) for each in options]
    computed = [bool(each.function or metric) for each, metric in zip(options, metrics, strict=True)]
    sampled = [bool(metric and metric.reads == "samples") for metric in metrics]
    readers = {
        "prediction": computed,
        "references": [own and not graded for own, graded in zip(computed, sampled, strict=True)],
        "positive": [has_positive_class(metric_name(str(each.metric))) for each in options],
        "trials": sampled,
    }
    unread = (
        {key: getattr(Options, key) for key, reads in readers.items() if any(reads) and not reads[at]}
        for at in range(len(options))
    )
    return [replace(each, among_several=True, **own) for each, own in zip(options, unread, strict=True)]


def names_metric(given: Any, metrics: Sequence[str | None], option: str) -> list[bool]:
    """For each metric, whether an argument gives it a value by name."""
    own = {key: True for key in given if key != OTHERS} if isinstance(given, Mapping) else {}
    return list(map(bool, by_metric(own, metrics, option)))


def check_shared_direction(given: Any, metrics: Sequence[str | None]) -> None:
    """One direction for all the metrics must not turn round one whose name says the opposite."""
    lower = given.get(OTHERS) if isinstance(given, Mapping) else given
    if lower is None or len(metrics) < 2:
        return
    for metric, named in zip(map(str, metrics), names_metric(given, metrics, "--lower"), strict=True):
        if not named and (says_higher_is_better if lower else looks_like_cost)(metric):
            raise InputError(
                f'this would hold for "{metric}" too; for that one, {say_which(metric, among_several=True)}',
                key=f"--{'lower' if lower else 'higher'}-is-better",
            )


def tasks_scored(
    gathered: Sequence[Gathered], options: Sequence[Options], by: Sequence[str]
) -> tuple[list[Gathered], list[str]]:
    """For each metric, the results less the tasks on which no system has it; and a note on those.

    A task that has none of the metrics stays in, and so is refused.
    """
    column = options[0].strata or next(iter(by), TASK)
    if all(source.log for source in _sources(gathered[0])):
        column = TASK
    scored = [_tasks(each, column, own.metric) for each, own in zip(gathered, options, strict=True)]
    covered = set().union(*scored)
    kept, notes = [], []
    for each, own, having in zip(gathered, options, scored, strict=True):
        lacking = covered - having if having else set()
        kept.append(_without(each, column, lacking) if lacking else each)
        notes += [f"{own.metric} is not scored on {listed(sorted(lacking))}."] if lacking else []
    return kept, notes


def _sources(gathered: Gathered) -> list[Source]:
    return [source for system in gathered.systems for source in system.sources]


def _tasks(gathered: Gathered, column: str, metric: str | None) -> set[str]:
    found: set[str] = set()
    for rows in (source.rows for source in _sources(gathered)):
        name = find_column(str(metric), rows.columns) or find_column(
            str(metric).partition(",")[0], rows.columns
        )
        if name and (task := find_column(column, rows.columns)):
            found.update(as_text(rows[task].filter(rows[name].is_not_null()).unique()).drop_nulls())
    return found


def _without(gathered: Gathered, column: str, tasks: set[str]) -> Gathered:
    def narrowed(source: Source) -> Source:
        if (task := find_column(column, source.rows.columns)) is None:
            return source
        left_out: pl.Series = as_text(source.rows[task]).is_in(list(tasks)).fill_null(False)
        return source.with_rows(source.rows.filter(~left_out))

    systems = [
        replace(
            system,
            sources=tuple(each for each in map(narrowed, system.sources) if each.rows.height)
            or system.sources,
        )
        for system in gathered.systems
    ]
    return replace(gathered, systems=systems)
