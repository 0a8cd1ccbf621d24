"""`compare`: read, choose the rows and columns, decide."""

from collections.abc import Callable, Sequence
from typing import Any

from antehoc.comparison.deciding import contrast_name, in_terms_of_options
from antehoc.comparison.direction import SAY_WHICH
from antehoc.comparison.loading import Loaded, load
from antehoc.comparison.options import Options, Where, as_names, scoring_options
from antehoc.comparison.result import Comparison, Difference
from antehoc.errors import InputError
from antehoc.inputs.objects import as_builtin
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.verdict.decision import decide


def compare(
    *results: Any,
    metric: str | Callable[..., Any] | None = None,
    prediction: str | None = None,
    reference: Any = None,
    positive: Any = None,
    trials: str | None = None,
    weight: str | None = None,
    unit: str | Sequence[str] = (),
    arm: str | None = None,
    baseline: Any = None,
    candidate: Any = None,
    where: Where = None,
    average_over: str | Sequence[str] = (),
    cluster: str | None = None,
    strata: str | None = None,
    strata_weight: str = "size",
    margin: float | tuple[float, float] | None = None,
    non_inferior: bool = False,
    lower_is_better: bool | None = None,
    interval: str = "calibrated",
    level: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    common: bool = False,
    missing: float | None = None,
    missing_codes: float | Sequence[float] = (),
    scale: str | Sequence[float] | None = None,
    totals: str | Sequence[str] | None = None,
    trust_ids: bool = False,
    ignore_declared: str | Sequence[str] = (),
) -> Comparison:
    """Compare each candidate with a baseline on the items that they were both scored on.

    >>> compare([10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]).verdict
    'SUPERIOR'

    Args:
        results: The baseline's results, then each candidate's: lists or arrays (paired by position),
            `{id: score}`, pandas or Polars objects, or paths of files or folders. Or all systems at once:
            one folder, one long table, or `{name: results}`.
        metric: The column of scores, which is guessed if only one could be. Or a metric to compute, such as
            "macro_f1", "bleu" or "pass@5"; or a function of the references and the predictions.
        prediction: For a metric, the column of what each system gave. Guessed from usual names.
        reference: Likewise, the column of right answers; or their file or array; or a tuple of several.
        positive: The class that counts as positive, if it is not 1 or true.
        trials: For pass@k, the column of each item's trials, if `prediction` holds its successes.
        weight: A column, such as each item's words, that turns their rates into the rate of the corpus.
        unit: The column that identifies an item, likewise guessed; or two that are crossed (item, seed).
        arm: The column that names the systems in a long table.
        baseline: The baseline's name among `results`; or, if there are none, its results.
        candidate: Likewise, one or several. By default, every other system.
        where: Keep only some rows: `"split == 'test'"` or `{"split": "test"}`.
        average_over: Columns that number repeats of an item, which are averaged.
        cluster: A column that groups items which are resampled together.
        strata: A column, such as the task, within whose groups ids are local and items are resampled.
        strata_weight: Whether strata count by their "size" or are all "equal".
        margin: The largest difference that does not matter, or `(low, high)`.
        non_inferior: Ask only whether a candidate is worse by less than `margin`.
        lower_is_better: Which way is better. If neither the logs nor a well-known name say so either,
            the verdict is HIGHER or LOWER.
        interval: "calibrated", "bca" or "percentile".
        level: The confidence level at which all the candidates' intervals hold together.
        resamples: How many bootstrap resamples to draw.
        seed: The seed of the resamples.
        common: Keep only the items that every system has a score for.
        missing: Instead, give this score to an item that a system lacks.
        missing_codes: Numbers that stand for no score, such as -1 where a judge failed.
        scale: Where true scores lie, as `(low, high)` or "any", if some look like codes or percentages.
        totals: The ids of rows that sum up the others, or `[]` if none do.
        trust_ids: Pair by id even where the files name other tasks or hold other questions.
        ignore_declared: What to set aside of a log's "status", "cluster", "direction" and "reducer".

    Raises:
        InputError: The results cannot be read or paired, or a column cannot be guessed.
    """
    if not results:
        results = tuple(given for given in (baseline, candidate) if given is not None)
        baseline = candidate = None
    if not results:
        raise InputError("there is nothing to compare; give the baseline's results and a candidate's")
    options = Options(
        **scoring_options(metric, reference),
        prediction=prediction,
        positive=positive,
        trials=trials,
        weight=weight,
        unit=as_names(unit),
        arm=arm,
        baseline=None if baseline is None else str(baseline),
        candidates=as_names(candidate),
        where=where,
        average_over=as_names(average_over),
        cluster=cluster,
        strata=strata,
        strata_weight=strata_weight,
        lower_is_better=lower_is_better,
        common=common,
        missing=missing,
        missing_codes=missing_codes,
        scale=scale,
        totals=totals,
        trust_ids=trust_ids,
        ignore_declared=as_names(ignore_declared),
    )
    loaded = load(results, options)
    if non_inferior and loaded.better is None:
        raise InputError(
            f'nothing says which way "{loaded.metric}" is better; {SAY_WHICH}', key="--non-inferior"
        )
    verdict = {
        "preset": "non_inferiority" if non_inferior else "equivalence" if loaded.better else "difference",
        "better": loaded.better,
        "margin": as_builtin(margin),
    }
    inference = {
        "interval": interval,
        "level": as_builtin(level),
        "resamples": as_builtin(resamples),
        "seed": as_builtin(seed),
    }
    return _decide(loaded, loaded.analysis(verdict, inference))


def _decide(loaded: Loaded, analysis: Analysis) -> Comparison:
    tables, (baseline, *candidates) = {LONE_TABLE: loaded.rows}, loaded.arms
    with in_terms_of_options(loaded.place):
        outcome = decide(analysis, tables, {})
    contrasts = tuple(
        Difference.of(baseline, arm, outcome.contrasts[contrast_name(baseline, arm)], outcome.verdicts[arm])
        for arm in candidates
    )
    notes = (*loaded.notes, *filter(None, [loaded.baseline_note]))
    doubts, title = tuple(loaded.doubts()), loaded.scoring.title
    return Comparison(loaded.metric, contrasts, notes, analysis, tables, outcome, doubts, title)
