"""A ranking's contrasts, tested pair by pair on the sample that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from antehoc.expression.formula import aggregates
from antehoc.expression.tree import Apply, Node
from antehoc.plan.analysis import Analysis
from antehoc.stats import Interval, Resampling
from antehoc.stats.arrays import Floats
from antehoc.stats.inversion import tail_above_zero
from antehoc.stats.pairwise import PairTests, pair_tests
from antehoc.stats.request import UndefinedError
from antehoc.stats.stepdown import Mask, RankRanges
from antehoc.verdict.batches import Batch
from antehoc.verdict.contrasts import resampling_of
from antehoc.verdict.outcome import Estimate
from antehoc.verdict.ranks import Place, Ranks
from antehoc.verdict.sample import Sample

_MOST_UNPAIRED = 100
_TIE = 1e-12  # values this close, as a share of their size, differ only by rounding


def rank_arms(
    analysis: Analysis, name: str, estimates: Mapping[str, Estimate], batches: Mapping[str, Batch]
) -> Ranks:
    """One of an analysis's rankings, given its contrasts' batches. An absent optional arm is left out."""
    ranking = analysis.ranking[name]
    batch = next((batches[each] for each in ranking.scores(name).values() if each in batches), None)
    optional = analysis.results[str(ranking.table)].optional_arms
    contrasts = {
        arm: each for arm, each in ranking.scores(name).items() if each in batches or arm not in optional
    }
    scores = {arm: estimates[contrast] for arm, contrast in contrasts.items()}
    costs = [contrast for arm, contrast in ranking.costs(name).items() if arm in contrasts]
    level, sign = ranking.level or analysis.inference.level, 1 if ranking.better == "higher" else -1
    resampling = resampling_of(analysis)
    try:
        tests = _tested(list(contrasts.values()), estimates, batch, resampling)
        on_cost = _tested(costs, estimates, batch, resampling) if costs else None
    except UndefinedError as cause:
        untested = RankRanges.of(np.ones((len(scores), len(scores))), level)
        return replace(in_order(scores, untested, level, sign), cause=str(cause))
    ranges = RankRanges.of(tests.p if sign > 0 else tests.p.T, level)
    ranks = replace(in_order(scores, ranges, level, sign), test=tests.construction)
    if on_cost is None or batch is None:
        return ranks
    values = np.array([estimates[contrast].value for contrast in costs], float)
    known = _are_prices(costs, batch)
    cheaper = ~_above(values) if known else RankRanges.of(on_cost.p.T, level).beats
    beaten = (ranges.beats & cheaper).sum(axis=0)
    at = {arm: number for number, arm in enumerate(scores)}
    marked = (
        replace(place, cost=float(values[at[place.name]]), on_frontier=not beaten[at[place.name]])
        for place in ranks.systems
    )
    return replace(ranks, systems=tuple(marked))


def in_order(
    scores: Mapping[str, Estimate | Interval], ranges: RankRanges, level: float, sign: int = 1
) -> Ranks:
    """The systems, best first. With a `sign` of −1, lower is better."""
    values = sign * np.array([each.value for each in scores.values()], float)
    ranks = np.where(np.isnan(values), len(values), 1 + _above(values).sum(axis=0))
    figures = zip(*(x.tolist() for x in (ranks, ranges.low, ranges.high, ranges.could_be_best)), strict=True)
    places = [
        Place(name, score.value, score.low, score.high, *own)
        for (name, score), own in zip(scores.items(), figures, strict=True)
    ]
    units = max((each.n for each in scores.values()), default=0)
    return Ranks(tuple(sorted(places, key=lambda place: place.rank)), ranges.separated, units, level)


def _tested(
    contrasts: Sequence[str], estimates: Mapping[str, Estimate], batch: Batch | None, resampling: Resampling
) -> PairTests:
    for contrast in contrasts:
        if estimates[contrast].value is None:
            raise UndefinedError(f"{contrast} is undefined: {estimates[contrast].cause}")
    if batch is None or not contrasts:
        raise UndefinedError("none of its arms has rows")
    sample = batch.sample
    values = np.array([estimates[contrast].value for contrast in contrasts], float)
    if sample.design.exact:
        return PairTests(np.where(_above(values), 0.0, 1.0), "exact")
    if sample.design.arm is not None:
        return _unpaired_tests(
            [batch.formulas[contrast] for contrast in contrasts], values, sample, resampling
        )
    return pair_tests([sample.statistic(batch.formulas[contrast]) for contrast in contrasts], sample.design)


def _unpaired_tests(
    formulas: Sequence[Node], values: Floats, sample: Sample, resampling: Resampling
) -> PairTests:
    """Each pair on the units of its two arms alone, as `compare` would judge it."""
    if len(formulas) > _MOST_UNPAIRED:
        raise UndefinedError(f"at most {_MOST_UNPAIRED} unpaired arms can be tested")
    if any(call.operator in ("median", "quantile", "worst") for call in aggregates(formulas[0])):
        raise UndefinedError("pairs cannot be tested on a quantile or a worst group; rank by a mean or iqm")
    p = np.ones((len(formulas), len(formulas)))
    for i, j in zip(*np.nonzero(_above(values)), strict=True):
        gap = sample.statistic(Apply("-", (formulas[i], formulas[j]), formulas[i].span))
        design = sample.design.at(sample.design.rows_of(tuple({arm for arms in gap.arms for arm in arms})))
        p[i, j] = tail_above_zero(gap, design, resampling)
    return PairTests(p, "unpaired")


def _above(values: Floats) -> Mask:
    """Whether the row's value is above the column's."""
    return values[:, None] - values > _TIE * np.abs(values)


def _are_prices(contrasts: Sequence[str], batch: Batch) -> bool:
    """Whether each arm's cost is one number, the same on every unit, and so is known."""
    terms = (batch.sample.statistic(batch.formulas[contrast]).terms for contrast in contrasts)
    return all(each is not None and not any(np.ptp(mean.x) for _, mean in each) for each in terms)
