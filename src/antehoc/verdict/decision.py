"""The one function from a plan, its tables and its facts to the verdicts."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import polars as pl

from antehoc import stats
from antehoc.expression.parser import quote
from antehoc.expression.tree import Node
from antehoc.pairing.ids import examples
from antehoc.plan.analysis import Analysis
from antehoc.verdict.batches import Batch, gather
from antehoc.verdict.contrasts import estimate_all, has_gains, resampling_of, undefined
from antehoc.verdict.details import with_details
from antehoc.verdict.dropped import extremes, with_worst_filling
from antehoc.verdict.judged import with_extreme_gaps
from antehoc.verdict.margin import check_margins
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.ranking import rank_arms
from antehoc.verdict.rules import Facts, judge
from antehoc.verdict.sample import Sample

Estimator = Callable[
    [Analysis, Mapping[str, Node], Sample, stats.Resampling, Collection[str]], dict[str, Estimate]
]


def decide(
    analysis: Analysis,
    tables: Mapping[str, pl.DataFrame],
    facts: Facts | None = None,
    absent: Mapping[str, str] | None = None,
    *,
    released: bool = False,
    estimator: Estimator = estimate_all,
) -> Outcome:
    """Pair the rows, estimate every contrast and read every verdict.

    `absent` says why a table is not there. Its contrasts are undefined, with that cause.
    `released` asks for the numbers and refusals of format 1, by which its records are judged.
    """
    facts, resampling = facts or {}, resampling_of(analysis, released)
    judged = analysis.needs(*map(quote, analysis.verdict)).contrasts
    ranked = analysis.ranked()
    estimates: dict[str, Estimate] = {}
    filled: dict[str, list[Estimate]] = {}
    batches: dict[str, Batch] = {}
    for batch in gather(analysis, tables, facts, absent or {}, together=released):
        if not isinstance(batch, Batch):
            estimates[batch.contrast] = undefined(analysis, batch.contrast, batch.cause)
            continue
        formulas = batch.formulas
        batches |= dict.fromkeys(ranked.intersection(formulas), batch)
        check_margins(analysis, formulas, batch.sample)
        for name, estimate in estimator(analysis, formulas, batch.sample, resampling, formulas).items():
            estimates[name] = with_details(estimate, formulas[name], batch, resampling, released)
            if estimates[name].dropped and name in judged:
                filled[name] = (
                    with_extreme_gaps(estimates[name], formulas[name], batch.sample)
                    if batch.sample.is_judged(formulas[name])
                    else extremes(analysis, name, batch, resampling)
                )

    contrasts = {name: estimates[name] for name in analysis.contrast}
    rankings = {name: rank_arms(analysis, name, contrasts, batches) for name in analysis.ranking}
    outcome = Outcome(contrasts, judge(analysis, contrasts, facts), rankings)
    return with_worst_filling(outcome, analysis, filled, facts)


def unit_differences(
    analysis: Analysis, tables: Mapping[str, pl.DataFrame], facts: Facts, contrast: str
) -> pl.DataFrame | None:
    """Each unit's ids and its `difference`, if the contrast is a difference of means."""
    name = analysis.table_name(contrast)
    batches = gather(analysis, {name: tables[name]} if name in tables else {}, facts, {})
    batch = next((each for each in batches if isinstance(each, Batch) and contrast in each.formulas), None)
    if batch is None or not has_gains(batch.formulas[contrast], batch.sample):
        return None
    differences = stats.unit_values(batch.sample.statistic(batch.formulas[contrast]), batch.sample.design)
    if differences is None:
        return None
    index, kept = batch.pairing.index, np.flatnonzero(batch.pairing.kept)
    pairs = kept[examples(np.unique(index.item_of_pair[kept], return_inverse=True)[1])]
    seeds = batch.pairing.table.unit[1:]
    ids = {
        key: ids.levels.gather(ids.codes[pairs]) for key, ids in index.pair_ids.items() if key not in seeds
    }
    return pl.DataFrame(ids | {"difference": pl.Series(differences)})
