"""The default interval. docs/intervals.md shows the simulation that it answers to.

Means need no resamples: right/wrong scores get the interval of `score`, and others that of `student`.
Any other statistic gets the smallest interval that holds both the latter and a percentile interval whose
sides are stretched by (t/z) √(n/(n − 1)). The stretch undoes the bootstrap's narrowness on few units
(Hesterberg 2015, "What Teachers Should Know About the Bootstrap", makes the same correction by widening
the level). Records are audited against this: a change to it needs a new name.
"""

from collections.abc import Callable
from math import ceil, hypot, log, sqrt

import numpy as np

from antehoc.stats import score
from antehoc.stats.aggregates import Corpus, Corr, Mean, Quantile, Var, Worst
from antehoc.stats.arrays import Floats, magnitude
from antehoc.stats.bootstrap import percentile
from antehoc.stats.design import Blocking
from antehoc.stats.draws import Resamples
from antehoc.stats.jackknife import NORMAL, student_quantile
from antehoc.stats.request import Ends, UndefinedError
from antehoc.stats.sample import Sample
from antehoc.stats.student import Spread, unseen_share
from antehoc.stats.unpaired import around_shares

_Terms = list[tuple[float, Mean]]
_FEW = 5  # so few differences cannot name a winner by their signs, at 95%
_RANGES: dict[type, Ends] = {Corr: (-1.0, 1.0), Var: (0.0, np.inf)}


def calibrated(sample: Sample, resamples: Callable[[], Resamples], level: float) -> tuple[Ends, str]:
    """The interval, measured from the sample's offset, and the name of its construction."""
    terms = sample.statistic.terms
    if terms and sample.blocking.arm is not None:
        return _unpaired_means(sample, level)
    if terms is None or sample.column is None:
        return _resampled(sample, resamples(), level), "stretched percentile and jackknife t"
    if step := _right_wrong_step(terms):
        return _right_wrong(sample, sample.column / step, step, level), "score interval"
    spread = Spread.of(sample, level)
    reach = _unseen_difference(sample, sample.column, terms) * unseen_share(sample.blocking.blocks, level)
    if not spread.error and not reach:
        raise UndefinedError(_no_variation(sample))
    ends = _hull(spread.around(sample.estimate), (sample.estimate - reach, sample.estimate + reach))
    return ends, "jackknife t" if spread.error else "bound on unseen units"


def _unpaired_means(sample: Sample, level: float) -> tuple[Ends, str]:
    spread, blocking = Spread.of(sample, level), sample.blocking
    if ends := around_shares(sample, level):
        if blocking.blocks < blocking.rows or blocking.equal_strata:
            reach = spread.critical * spread.error
            ends = _hull(ends, (sample.estimate - reach, sample.estimate + reach))
        return ends, "Newcombe's score interval"
    if not spread.error:
        raise UndefinedError(
            f"each arm's {blocking.noun}s all give one value, so there is no spread to go by"
        )
    return spread.around(sample.estimate), "Welch's t"


def _right_wrong_step(terms: _Terms) -> float | None:
    """What one won unit is worth, if this is one column or one difference of right/wrong scores."""
    weights = [weight for weight, _ in terms]
    if len(terms) > 2 or (len(terms) == 2 and sum(weights) != 0):
        return None
    for right in (1, 100):
        sizes = (np.abs(mean.x) if len(terms) == 1 else mean.x for _, mean in terms)
        if all(np.all((x == 0) | (x == right)) for x in sizes):
            return weights[0] * right
    return None


def _right_wrong(sample: Sample, outcomes: Floats, step: float, level: float) -> Ends:
    """The score interval of `outcomes`, which are 1, 0 or −1 for each row.

    Rows that are not independent count as fewer: one row's variance over that of their mean (Kish 1965).
    """
    blocking = sample.blocking
    wins, losses = (blocking.share_of(rows) for rows in (outcomes > 0, outcomes < 0))
    spread = None if blocking.plain else Spread.of(sample, level)
    n = float(blocking.blocks)
    if spread and spread.error:
        n = min(blocking.rows, (wins + losses - (wins - losses) ** 2) / (spread.error / step) ** 2)
    z = NORMAL.inv_cdf((1 + level) / 2)
    first, *others = sample.statistic.aggregates
    signed = bool(others or losses) or (isinstance(first, Mean) and first.signed)
    ends = score.paired(wins, losses, n, z) if signed else score.single(wins, n, z)
    if spread:
        reach = spread.critical * spread.error / abs(step)
        low, high = _hull(ends, (wins - losses - reach, wins - losses + reach))
        ends = max(low, -1.0 if signed else 0.0), min(high, 1.0)
    low, high = sorted(sample.constant - sample.offset + step * end for end in ends)
    return low, high


def _unseen_difference(sample: Sample, differences: Floats, terms: _Terms) -> float:
    """How far unseen units might lie from the rest, where the paired differences are too alike to say.

    If the arms tie on all but a few units, others could differ by as much as the scores do. If every
    unit gains the same, others could lose as much, as in the sign test. Otherwise the answer is 0.
    """
    if len(terms) == 1:
        return 0.0
    score_range = max(abs(weight) * float(np.ptp(mean.x)) for weight, mean in terms)
    if score_range <= sample.rounding:
        return 0.0
    blocking = sample.blocking
    differs = np.abs(differences) > sample.rounding
    differing = np.count_nonzero(differs if blocking.plain else np.bincount(blocking.block, differs))
    if differing <= min(_FEW, (blocking.blocks - 1) // 2):
        return score_range
    return 2 * magnitude(differences) if np.ptp(differences) <= sample.rounding else 0.0


def _no_variation(sample: Sample) -> str:
    where = " within a stratum" if sample.blocking.strata > 1 else ""
    return f"every {sample.blocking.noun}{where} gives the same value, so the data show no spread to go by"


def _resampled(sample: Sample, resamples: Resamples, level: float) -> Ends:
    aggregates = sample.statistic.aggregates
    quantiles = [each for each in aggregates if isinstance(each, Quantile)]
    for quantile in quantiles:
        _require_units_beyond(quantile.q, sample.blocking_of(quantile), level)
    low, high = percentile(sample, resamples, level)
    alike = high - low <= sample.noise
    unseen = _unseen_in_corpus(sample, level, alike)
    rare = NORMAL.inv_cdf((1 + level) / 2) * sample.rare_class_error
    if alike:
        reach = (
            _tied_reach(quantiles, sample, level)
            if len(quantiles) == len(aggregates)
            else hypot(unseen, rare)
        )
        return sample.estimate - reach, sample.estimate + reach
    spread = Spread.of(sample, level)
    below, above = max(0.0, sample.estimate - low), max(0.0, high - sample.estimate)
    ends = sample.estimate - below * spread.stretch, sample.estimate + above * spread.stretch
    for worst in (each for each in aggregates if isinstance(each, Worst)):
        ends = _hull(ends, _around_worst(worst, sample, max(below, above), spread.stretch, level))
    if not quantiles:  # a quantile's jackknife rests on two scores, however many there are
        ends = _hull(ends, spread.around(sample.estimate))
    if unseen or rare:
        below, above = (hypot(max(unseen, abs(end - sample.estimate)), rare) for end in ends)
        ends = sample.estimate - below, sample.estimate + above
    return _within_range(ends, sample)


def _unseen_in_corpus(sample: Sample, level: float, alike: bool) -> float:
    """As for means: if two arms differ on few units or none, unseen ones could differ as much as units do."""
    blocking = sample.blocking
    match sample.statistic.aggregates:
        case Corpus(inputs=first), Corpus(inputs=second):
            differing = 0
            if not alike:
                if blocking.arm is not None or [x.shape for x in first] != [x.shape for x in second]:
                    return 0.0
                differs = (np.column_stack(first) != np.column_stack(second)).any(axis=1)
                differing = len(np.unique(blocking.block[differs]))
            if differing > min(_FEW, (blocking.blocks - 1) // 2):
                return 0.0
            unseen = max(differing + 1, blocking.blocks * unseen_share(blocking.blocks, level))
            steps = np.multiply(sample.block_ranges(), unseen)
            return float(np.nan_to_num(np.abs(sample.moved_by(steps.tolist())).max()))
    return 0.0


def _require_units_beyond(q: float, blocking: Blocking, level: float) -> None:
    """Resamples never leave the range of the scores, so the true quantile must very likely lie inside it.

    All n scores fall to one side of it with a chance of max(q, 1 − q)ⁿ, which may be at most α/2.
    """
    inner = max(q, 1 - q)
    if inner == 1:
        raise UndefinedError("no sample can bound a minimum or a maximum from outside")
    needed = ceil(log((1 - level) / 2) / log(inner))
    if blocking.blocks < needed:
        raise UndefinedError(f"bounding the {q:g} quantile takes at least {needed} {blocking.noun}s")


def _tied_reach(quantiles: list[Quantile], sample: Sample, level: float) -> float:
    """Quantiles that lie well inside runs of tied scores are known to half a step of the scale.

    The answer is 0 if any is not: then the resamples agree only because the arms do.
    """
    z = NORMAL.inv_cdf((1 + level) / 2)
    half_steps = []
    for quantile, value in zip(quantiles, sample.aggregate_values, strict=True):
        x, q, blocking = quantile.x, quantile.q, sample.blocking_of(quantile)
        doubt = z * sqrt(q * (1 - q) / blocking.blocks)
        inside = blocking.share_of(x < value) < q - doubt and q + doubt < blocking.share_of(x <= value)
        if not inside or np.all(x == value):
            return 0.0
        half_steps.append(float(np.abs(x[x != value] - value).min()) / 2)
    return magnitude(sample.moved_by(half_steps))


def _around_worst(worst: Worst, sample: Sample, reach: float, stretch: float, level: float) -> Ends:
    """The lowest of several means is biased downwards, and resamples repeat the bias.

    So the interval reaches both ways alike, as far as the smallest group requires. Where a higher
    minimum would take the statistic, it reaches far enough for all the groups at once.
    """
    n = min(len(np.unique(sample.blocking_of(worst).block[worst.by == group])) for group in worst.groups)
    if n < 2:
        raise UndefinedError(f"a group of worst() has a single {sample.blocking.noun}")
    tail = (1 - level) / 2
    z = NORMAL.inv_cdf(1 - tail)
    one_group = reach * max(stretch, student_quantile(1 - tail, n - 1) / z * sqrt(n / (n - 1)))
    all_groups = one_group * NORMAL.inv_cdf(1 - tail / len(worst.groups)) / z
    nudges = [1e-3 * float(np.ptp(worst.x)) * (each is worst) for each in sample.statistic.aggregates]
    below, above = (one_group, all_groups) if sample.moved_by(nudges).sum() > 0 else (all_groups, one_group)
    return sample.estimate - below, sample.estimate + above


def _within_range(ends: Ends, sample: Sample) -> Ends:
    """Keep a lone correlation or variance, or a sum of metrics, to the values that it can take."""
    statistic = sample.statistic
    lone = _RANGES.get(type(statistic.aggregates[0])) if len(statistic.aggregates) == 1 else None
    possible = [each.bounds if isinstance(each, Corpus) else lone for each in statistic.aggregates]
    if None in possible or statistic.linear is None:
        return ends
    pairs = zip(possible, statistic.linear, strict=True)
    corners = [np.array(bounds)[:: -1 if weight < 0 else 1] for bounds, weight in pairs]
    lowest, highest = sorted(statistic.combine(corners).tolist())
    return max(ends[0], lowest), min(ends[1], highest)


def _hull(first: Ends, second: Ends) -> Ends:
    return min(first[0], second[0]), max(first[1], second[1])
