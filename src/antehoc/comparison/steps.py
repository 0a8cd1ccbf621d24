"""`compare`: read, choose the rows and columns, decide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, overload

from antehoc.comparison import judging
from antehoc.comparison.loading import load, read
from antehoc.comparison.options import Options, Where, as_names, options_of, scoring_options
from antehoc.comparison.release import ReleaseCheck, worst_first
from antehoc.comparison.result import Comparison
from antehoc.comparison.slices import sliced
from antehoc.comparison.suite import (
    by_metric,
    check_shared_direction,
    names_metric,
    tasks_scored,
    with_own_columns,
)
from antehoc.comparison.systems import Gathered
from antehoc.errors import InputError
from antehoc.inputs.objects import as_builtin

Score = str | Callable[..., Any]
Margin = float | tuple[float, float] | None


@overload
def compare(*results: Any, by: str | Sequence[str], **options: Any) -> ReleaseCheck: ...
@overload
def compare(*results: Any, metric: list[Score], **options: Any) -> ReleaseCheck: ...
@overload
def compare(*results: Any, **options: Any) -> Comparison: ...
def compare(  # type: ignore[misc]
    *results: Any,
    metric: Score | Sequence[Score] | None = None,
    prediction: str | Mapping[str, str] | None = None,
    reference: Any = None,
    positive: Any = None,
    trials: str | None = None,
    weight: str | None = None,
    unit: str | Sequence[str] = (),
    unpaired: bool = False,
    aggregate: str = "mean",
    normalise: Any = None,
    curve: str | None = None,
    judge: str | None = None,
    arm: str | None = None,
    baseline: Any = None,
    candidate: Any = None,
    where: Where = None,
    average_over: str | Sequence[str] = (),
    cluster: str | None = None,
    strata: str | None = None,
    strata_weight: str | None = None,
    by: str | Sequence[str] = (),
    margin: Margin | Mapping[str, Margin] = None,
    non_inferior: bool = False,
    lower_is_better: bool | Mapping[str, bool | None] | None = None,
    interval: str = "calibrated",
    level: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    common: bool = False,
    missing: float | Mapping[str, float] | None = None,
    missing_codes: float | Sequence[float] = (),
    scale: str | Sequence[float] | None = None,
    totals: str | Sequence[str] | None = None,
    trust_ids: bool = False,
    ignore_declared: str | Sequence[str] = (),
) -> Comparison | ReleaseCheck:
    """Compare each candidate with a baseline on the items that they were both scored on.

    >>> compare([10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]).verdict
    'SUPERIOR'

    Args:
        results: The baseline's results, then each candidate's: lists or arrays (paired by position),
            `{id: score}`, pandas or Polars objects, or paths of files or folders. Or all systems at once:
            one folder, one long table, or `{name: results}`.
        metric: The column of scores, which is guessed if only one could be. Or a metric to compute, such as
            "macro_f1", "bleu" or "pass@5"; or a function of the references and the predictions. Or several.
        prediction: For a metric, the column of what each system gave. Guessed from usual names.
            Or those by metric, as for `margin`.
        reference: Likewise, the column of right answers; or their file or array; or a tuple of several.
        positive: The class that counts as positive, if it is not 1 or true.
        trials: For pass@k, the column of each item's trials, if `prediction` holds its successes.
        weight: A column, such as each item's words, that turns their rates into the rate of the corpus.
        unit: The column that identifies an item, likewise guessed; or two that are crossed (item, seed).
        unpaired: Each system has units of its own, such as five runs against three. They need no ids.
        aggregate: How units are summed up: "mean", "iqm", or "prob_higher" (the probability of improvement).
        normalise: The scores that become 0 and 1: two columns, or `{task: (low, high)}`, or its file.
        curve: The column of training steps, to compare the areas under the learning curves.
        judge: The column of a judge's scores for all items, where only a random sample of them have `metric`.
        arm: The column that names the systems in a long table.
        baseline: The baseline's name among `results`; or, if there are none, its results.
        candidate: Likewise, one or several. By default, every other system.
        where: Keep only some rows: `"split == 'test'"` or `{"split": "test"}`.
        average_over: Columns that number repeats of an item, which are averaged.
        cluster: A column that groups items which are resampled together.
        strata: A column, such as the task, within whose groups ids are local and items are resampled.
        strata_weight: Whether strata count by their "size" or, as by default if unpaired, are all "equal".
        by: Columns whose slices are judged too.
        margin: The largest difference that does not matter, or `(low, high)`; or those by metric, with "*"
            for the rest.
        non_inferior: Ask only whether a candidate is worse by less than `margin`.
        lower_is_better: Which way is better. If neither the logs nor a well-known name say so either,
            the verdict is HIGHER or LOWER. It too can be given by metric.
        interval: "calibrated", "bca" or "percentile".
        level: The confidence level at which all the candidates' intervals hold together.
        resamples: How many bootstrap resamples to draw.
        seed: The seed of the resamples.
        common: Keep only the items that every system has a score for.
        missing: Instead, give this score to an item that a system lacks. Or those by metric.
        missing_codes: Numbers that stand for no score, such as -1 where a judge failed.
        scale: Where true scores lie, as `(low, high)` or "any", if some look like codes or percentages.
        totals: The ids of rows that sum up the others, or `[]` if none do.
        trust_ids: Pair by id even where the files name other tasks or hold other questions.
        ignore_declared: What to set aside of a log's "status", "cluster", "direction" and "reducer".

    Returns:
        A `Comparison`; or, with `by` or a list of metrics, a `ReleaseCheck`.

    Raises:
        InputError: The results cannot be read or paired, or a column cannot be guessed.
    """
    if not results:
        results = tuple(given for given in (baseline, candidate) if given is not None)
        baseline = candidate = None
    if not results:
        raise InputError("there is nothing to compare; give the baseline's results and a candidate's")
    shared = options_of(
        positive=positive,
        trials=trials,
        weight=weight,
        unit=unit,
        unpaired=unpaired,
        aggregate=aggregate,
        normalise=normalise,
        curve=curve,
        judge=judge,
        arm=arm,
        baseline=None if baseline is None else str(baseline),
        candidates=candidate,
        where=where,
        average_over=average_over,
        cluster=cluster,
        strata=strata,
        strata_weight=strata_weight,
        common=common,
        missing_codes=missing_codes,
        scale=scale,
        totals=totals,
        trust_ids=trust_ids,
        ignore_declared=ignore_declared,
    )
    is_list, by = isinstance(metric, list | tuple), tuple(dict.fromkeys(as_names(by)))
    scores = list(dict.fromkeys(metric)) if isinstance(metric, list | tuple) else [metric]
    options = [replace(shared, **scoring_options(score, reference)) for score in scores or [None]]
    names = [each.metric for each in options]
    check_shared_direction(lower_is_better, names)
    own = {
        "lower_is_better": by_metric(lower_is_better, names, "--lower"),
        "prediction": by_metric(prediction, names, "--prediction"),
        "missing": by_metric(missing, names, "--missing"),
        "owns_missing": names_metric(missing, names, "--missing"),
    }
    options = [replace(each, **{key: own[key][at] for key in own}) for at, each in enumerate(options)]
    options, margins = with_own_columns(options), by_metric(margin, names, "--margin")
    gathered, remarks = _read_each(results, options, by)
    logs = (source.log for system in gathered[0].systems for source in system.sources)
    if not (is_list or by) and any(log and log.early_stopping for log in logs):
        from antehoc.comparison.stopped import Asked, stopped_comparison

        asked = Asked(as_builtin(margins[0]), non_inferior, None if level == 0.95 else level, interval)
        if (stopped := stopped_comparison(results, gathered[0], options[0], asked)) is not None:
            return stopped
    tables = [load(results, *each) for each in zip(options, gathered, strict=True)]

    inference = {"interval": interval, "level": level, "resamples": resamples, "seed": seed}
    inference = {key: as_builtin(value) for key, value in inference.items()}
    planned = [
        (table, table.analysis(table.verdict(own, non_inferior), inference))
        for table, own in zip(tables, margins, strict=True)
    ]
    comparisons = tuple(
        judging.judge(*each, len(planned), reload=partial(load, results, gathered=found))
        for each, found in zip(planned, gathered, strict=True)
    )
    if not (is_list or by):
        return comparisons[0]
    cuts = [
        (table, analysis, column, sliced(table, column, qualified=len(by) > 1))
        for table, analysis in planned
        for column in by
    ]
    count = sum(len(parts) for *_, parts in cuts)
    slices = [found for cut in cuts for found in judging.judge_slices(*cut, count)]
    label = by[0] if len(by) == 1 else "slice" if by else None
    return ReleaseCheck(comparisons, label, worst_first(slices, comparisons), tuple(remarks))


def _read_each(
    results: Sequence[Any], options: list[Options], by: Sequence[str]
) -> tuple[list[Gathered], list[str]]:
    """The results for each metric, and any notes on the tasks that lack one."""
    readings = {tuple(each.verbatim): each for each in options}
    found = {verbatim: read(results, each, by) for verbatim, each in readings.items()}
    gathered, remarks = [found[tuple(each.verbatim)] for each in options], list[str]()
    if len(options) > 1:
        gathered, remarks = tasks_scored(gathered, options, by)
    return gathered, remarks
