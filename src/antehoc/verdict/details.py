"""What is shown beside an interval: each arm's mean, each seed's effect, and what was missing."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from antehoc import stats
from antehoc.expression.formula import aggregates
from antehoc.expression.tree import Apply, Node, names
from antehoc.inputs.source import EPOCH
from antehoc.metrics.calls import Count
from antehoc.pairing.index import Mask
from antehoc.pairing.samples import numbers_samples
from antehoc.verdict.batches import Batch
from antehoc.verdict.outcome import Estimate
from antehoc.verdict.sample import Sample, is_scored, scores_in

MOST_LEVELS = 20
_OF_SAMPLES = re.compile(r"pass[@^][0-9]+\(")  # the counts of pass@k, which no one sample has


def with_details(
    estimate: Estimate, formula: Node, batch: Batch, resampling: stats.Resampling, released: bool
) -> Estimate:
    sample, pairing = batch.sample, batch.pairing
    estimate = replace(estimate, missing=dict(pairing.missing), dropped=int((~pairing.kept).sum()))
    if sample.is_judged(formula):
        return estimate
    firsts: dict[str, Apply] = {}
    for call in aggregates(formula):
        for score in scores_in(call):
            if arm := names(score)[0].owner:
                firsts.setdefault(
                    arm, call if isinstance(score, Count) else Apply("mean", (score,), score.span)
                )
    value_of = cache(sample.aggregate_value)  # an arm's mean is most often one of the aggregates
    return replace(
        estimate,
        aggregates={call.span.text: value_of(call) for call in aggregates(formula)},
        means={arm: value_of(call) for arm, call in firsts.items()},
        effects={} if pairing.table.curve else _effects(formula, batch, released),
        draws_hash=stats.draws_hash(sample.design, resampling),
        sizes={arm: len(sample.design.rows_of((code,))) for code, arm in enumerate(sample.arms)},
    )


def _effects(formula: Node, batch: Batch, released: bool) -> dict[str, dict[str, float | None]]:
    pairing, index = batch.pairing, batch.pairing.index
    crossed = {column: index.pair_ids[column].at(index.pair_of_slot) for column in pairing.table.unit[1:]}
    effects, of_samples = {}, any(_OF_SAMPLES.match(name.name) for name in names(formula))
    for column, ids in (index.slot_ids | crossed).items():
        if column == pairing.table.rename.get(EPOCH, EPOCH) and not released and _is_merged(formula, batch):
            continue
        if 1 < len(ids) <= MOST_LEVELS and not (of_samples and numbers_samples(column)):
            within = (_within(formula, batch, ids.codes == code) for code in range(len(ids)))
            values = (sample.value(formula) if sample else None for sample in within)
            effects[column] = dict(zip(ids.levels, values, strict=True))
    return effects


def _is_merged(formula: Node, batch: Batch) -> bool:
    """Whether each unit has one score in all its epochs, as under a reducer. That is no epoch's own."""
    index = batch.pairing.index
    for values in (batch.slots[score] for score in scores_in(formula)):
        known = ~np.isnan(values)
        pairs, any_one = index.pair_of_slot[known], np.empty(index.pairs)
        any_one[pairs] = values[known]
        if (any_one[pairs] != values[known]).any():
            return False
    return True


def _within(formula: Node, batch: Batch, slots: Mask) -> Sample | None:
    """The pairs that have every score in these slots."""
    scores = {
        score: batch.pairing.scores(score, batch.slots[score], only=slots) for score in scores_in(formula)
    }
    scored = (is_scored(x) | ~batch.pairing.own(names(score)[0].owner) for score, x in scores.items())
    usable = np.logical_and.reduce([batch.pairing.kept, *scored])
    return replace(batch.whole, scores=scores).at(np.flatnonzero(usable)) if usable.any() else None
