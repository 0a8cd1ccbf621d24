"""`compare`: read, choose the rows and columns, decide."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from antehoc.comparison.cautions import refuse_cost, scale_note, tasks_note
from antehoc.comparison.deciding import build_analysis, contrast_name, in_terms_of_options
from antehoc.comparison.options import Options, Where
from antehoc.comparison.pairing import design, with_question_check
from antehoc.comparison.result import Comparison, Difference
from antehoc.comparison.selection import choose_metric, condition, narrowed
from antehoc.comparison.systems import gather, is_path
from antehoc.comparison.table import LongTable, choose_arms, long_table
from antehoc.errors import InputError, listed
from antehoc.inputs.objects import as_builtin
from antehoc.pairing.totals import without_totals
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.verdict.decision import decide


def compare(
    *results: Any,
    metric: str | None = None,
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
    trust_ids: bool = False,
) -> Comparison:
    """Compare each candidate with a baseline on the items that they were both scored on.

    >>> compare([10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]).verdict
    'SUPERIOR'

    Args:
        results: The baseline's results, then each candidate's: lists or arrays (paired by position),
            `{id: score}`, pandas or Polars objects, or paths of files or folders. Or all systems at once:
            one folder, one long table, or `{name: results}`.
        metric: The column of scores. Guessed if only one could be.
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
        lower_is_better: For a loss, an error or a cost. Has to be given if the score is named like one.
        interval: "calibrated", "bca" or "percentile".
        level: The confidence level at which all the candidates' intervals hold together.
        resamples: How many bootstrap resamples to draw.
        seed: The seed of the resamples.
        common: Keep only the items that every system has a score for.
        missing: Instead, give this score to an item that a system lacks.
        trust_ids: Pair by id even where the files name other tasks or hold other questions.

    Raises:
        InputError: The results cannot be read or paired, or a column cannot be guessed.
    """
    if not results:
        results = tuple(given for given in (baseline, candidate) if given is not None)
        baseline = candidate = None
    if not results:
        raise InputError("there is nothing to compare; give the baseline's results and a candidate's")
    if common and missing is not None:
        raise InputError("--common drops incomplete items and --missing fills them in; choose one")
    options = Options(
        metric=metric,
        unit=_names(unit),
        arm=arm,
        baseline=None if baseline is None else str(baseline),
        candidates=_names(candidate),
        where=where,
        average_over=_names(average_over),
        cluster=cluster,
        strata=strata,
        trust_ids=trust_ids,
    )
    table, arms, options, notes = _prepare(results, options)
    metric = str(options.metric)
    pairing = {
        "arm": table.arm,
        "unit": options.unit,
        "average_over": options.average_over,
        "cluster": options.cluster,
        "strata": options.strata,
        "strata_weight": options.strata and strata_weight,
        "missing": "drop" if common else "refuse" if missing is None else as_builtin(missing),
        "where": options.where,
    }
    verdict = {
        "preset": "non_inferiority" if non_inferior else "equivalence",
        "better": "lower" if lower_is_better else "higher",
        "margin": as_builtin(margin),
    }
    inference = {
        "interval": interval,
        "level": as_builtin(level),
        "resamples": as_builtin(resamples),
        "seed": as_builtin(seed),
    }
    analysis = build_analysis(arms, metric, pairing, verdict, inference)
    with in_terms_of_options(table.place):
        rows, totals = without_totals(table.rows, analysis.results[LONE_TABLE], [metric])
    table = table.with_rows(rows)
    notes += [f"Left out the rows {listed(totals)}, which sum up the others."] if totals else []
    if lower_is_better is None:
        refuse_cost(table, metric, results)
    return _decide(analysis, table, arms, options, notes + scale_note(table, metric))


def _names(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(map(str, given if isinstance(given, list | tuple) else [given]))


def _place(results: Sequence[Any]) -> str:
    paths = [str(given) for given in results if is_path(given)]
    if len(paths) < len(results):
        return "the results"
    return " and ".join(paths) if len(paths) < 3 else f"{paths[0]} and {len(paths) - 1} more"


def _prepare(results: Sequence[Any], options: Options) -> tuple[LongTable, list[str], Options, list[str]]:
    """The chosen rows, the arms (baseline first), the options with every guess filled in, and notes."""
    gathered = gather(results, options.ids, has_arm=options.arm is not None)
    whole = long_table(gathered.systems, options, _place(results))
    where = condition(whole, options.where, options.metric)
    several = len(gathered.systems) > 1
    table = narrowed(whole, where, keep_every_arm=several and options.arm is None)
    ordered = gathered.ordered and several
    arms = choose_arms(table, options, ordered)
    if len(arms) < len(table.arms()):
        table = table.with_rows(table.rows.filter(pl.col(table.arm).is_in(arms)))
    metric = choose_metric(table, options, where)
    notes = [*gathered.notes, *(note for source in table.sources for note in source.notes)]
    notes += tasks_note(whole, table)
    if not ordered and options.baseline is None:
        notes.append(f'"{arms[0]}" was taken as the baseline. Choose another with --baseline.')
    return table, arms, replace(design(table, options, metric), metric=metric, where=where), notes


def _decide(
    analysis: Analysis, table: LongTable, arms: list[str], options: Options, notes: list[str]
) -> Comparison:
    tables = {LONE_TABLE: with_question_check(table.rows, options)}
    with in_terms_of_options(table.place):
        outcome = decide(analysis, tables, {})
    contrasts = tuple(
        Difference.of(arms[0], arm, outcome.contrasts[contrast_name(arms[0], arm)], outcome.verdicts[arm])
        for arm in arms[1:]
    )
    return Comparison(str(options.metric), contrasts, tuple(notes), analysis, tables, outcome)
