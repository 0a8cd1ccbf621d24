"""A paired test of every pair of systems, at the cost of a few matrix products.

Right/wrong scores get McNemar's (1947) exact test: with w wins and l losses, p = P(Binomial(w + l, ½) ≥ w).
Anything else gets the test that goes with the guarded t interval of `student`: its p-value is the tail at
which that interval would just reach zero. Records are audited against this: a change to it needs a new name.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from antehoc.stats.aggregates import Quantile, Worst
from antehoc.stats.arrays import EPSILON, Codes, Floats, magnitude
from antehoc.stats.design import Blocking, Design
from antehoc.stats.inference import require_variation
from antehoc.stats.jackknife import influences_of
from antehoc.stats.request import UndefinedError
from antehoc.stats.sample import Sample
from antehoc.stats.statistic import Statistic

_MOST_SKEWED = 6.0  # `student` stops the skew term at t = 4, but thousands of pairs are tested beyond that
_NEGLIGIBLE = 1e-14  # a p-value below this is rejected in any family that fits in memory
_MANY_BLOCKS = 64  # from here on, a negligible t test leaves the sign test negligible too


@dataclass(frozen=True)
class PairTests:
    p: Floats
    """(systems, systems): the one-sided p-value for "the row's value is above the column's"."""
    construction: str


@np.errstate(all="ignore")
def pair_tests(statistics: Sequence[Statistic], design: Design) -> PairTests:
    """Test each system's statistic against every other's. Raises `UndefinedError` if that cannot be done.

    >>> from antehoc.stats import Mean
    >>> old, new = np.array([1.0, 0, 0, 0, 0, 0]), np.ones(6)
    >>> pair_tests([Statistic.of(Mean(old)), Statistic.of(Mean(new))], Design(rows=6)).p
    array([[1.     , 1.     ],
           [0.03125, 1.     ]])
    """
    require_variation(design.blocking)
    if any(isinstance(part, Quantile | Worst) for each in statistics for part in each.aggregates):
        raise UndefinedError("pairs cannot be tested on a quantile or a worst group; rank by a mean or iqm")
    if (right := _right_answers(statistics, design)) is not None:
        return PairTests(_mcnemar(right), "exact McNemar")
    return PairTests(_guarded_t(_Systems.of(statistics, design)), "jackknife t")


def _right_answers(statistics: Sequence[Statistic], design: Design) -> Floats | None:
    """(systems, units), if each score is right or wrong and all are independent and count alike."""
    blocking = design.blocking
    if blocking.seed is not None or blocking.blocks < blocking.rows or np.ptp(blocking.row_weights) > 1e-12:
        return None
    terms = [statistic.terms or [] for statistic in statistics]
    if any(len(each) != 1 or each[0][0] <= 0 for each in terms):
        return None
    columns = [mean.x for [(_, mean)] in terms]
    for right in (1, 100):
        if all(np.all((x == 0) | (x == right)) for x in columns):
            return np.array([x == right for x in columns], dtype=float)
    return None


def _mcnemar(right: Floats) -> Floats:
    """The chance that a fair coin gives the row at least its share of the units on which the two differ."""
    from scipy.special import bdtr

    wins = (right.sum(axis=1)[:, None] - right @ right.T).astype(np.intp)
    ahead = wins > wins.T
    p = np.ones(wins.shape)
    p[ahead] = bdtr(wins.T[ahead], (wins + wins.T)[ahead], 0.5)
    return p


@dataclass(frozen=True)
class _Systems:
    """Each system's value and influences, in one unit that keeps their cubes from overflowing."""

    blocking: Blocking
    values: Floats
    noise: Floats
    rare: Floats
    """The error that a rare class adds."""
    blocks: Floats  # (systems, blocks)
    seeds: Floats | None  # (systems, seeds)
    means: list[Floats] | None
    """Each system's scores, if the statistic is their mean."""

    @classmethod
    def of(cls, statistics: Sequence[Statistic], design: Design) -> Self:
        blocking, count = design.blocking, len(statistics)
        values, noise, rare = np.empty((3, count))
        factors = [np.empty((count, blocking.blocks)), np.empty((count, blocking.seeds))]
        columns = []
        for at, statistic in enumerate(statistics):
            sample = Sample(statistic, design)
            values[at], noise[at], rare[at] = sample.value, _noise(sample), sample.rare_class_error
            columns.append(sample.column)
            for factor, (influence, _) in zip(factors, influences_of(sample), strict=False):
                factor[at] = influence
        scale = magnitude(factors[0]) or 1.0
        seeds = None if blocking.seed is None else factors[1] / scale
        factors[0] /= scale
        means = [column for column in columns if column is not None]
        return cls(blocking, values / scale, noise / scale, rare / scale, factors[0], seeds, means or None)


def _noise(sample: Sample) -> float:
    return max(sample.noise, sample.rounding, 16 * EPSILON * abs(sample.value))


def _guarded_t(systems: _Systems) -> Floats:
    gaps = systems.values[:, None] - systems.values
    above, below = np.nonzero(gaps > systems.noise[:, None] + systems.noise)
    gap = gaps[above, below]
    tails = _student_tails(systems, above, below, gap)

    # The other two guards take a pass over a pair's blocks, so only pairs that they could move get one.
    count, reach = systems.blocking.blocks, np.ptp(systems.blocks, axis=1)
    could_rise = np.maximum(_unseen_tail(gap, reach[above] + reach[below], count), tails) > _NEGLIGIBLE
    doubtful = np.flatnonzero((tails < 0.25) & (could_rise | (count < _MANY_BLOCKS)))
    for run in np.split(doubtful, np.flatnonzero(np.diff(above[doubtful])) + 1) if len(doubtful) else ():
        tails[run] = np.maximum(tails[run], _floors(systems, int(above[run[0]]), below[run], gap[run]))

    p = np.ones(gaps.shape)
    p[above, below] = tails
    return p


def _student_tails(systems: _Systems, above: Codes, below: Codes, gap: Floats) -> Floats:
    """Student's tail beyond each gap, once the skew term of `Spread.around` is taken off."""
    from scipy.special import stdtr

    blocking = systems.blocking
    freedom = np.maximum(blocking.effective_blocks - 1, 1)
    squares, variance, doubt = np.zeros((3, len(gap)))
    for start, size, df in zip(blocking.starts, blocking.stratum_blocks, freedom, strict=True):
        own = _squares(systems.blocks[:, start : start + size])[above, below]
        part = own * size / (size - 1)
        squares += own
        variance += part
        doubt += part * part / df
    alike = blocking.shares**2 / blocking.effective_blocks
    satterthwaite = np.fmin(variance * variance / doubt, alike.sum() ** 2 / (alike * alike / freedom).sum())
    factors = [(variance, satterthwaite, systems.blocks)]
    if systems.seeds is not None:
        own = _squares(systems.seeds)[above, below]
        squares += own
        factors.append((own * blocking.seeds / (blocking.seeds - 1), blocking.seeds - 1, systems.seeds))

    total = sum(part for part, _, _ in factors)
    skewness = _cubes(influences for _, _, influences in factors)[above, below] / squares**1.5
    rare = np.maximum(systems.rare[above], systems.rare[below])
    t = _less_skew(gap / np.sqrt(total + rare * rare), np.clip(-skewness, 0, 1) / 6)
    # Each factor keeps its own degrees of freedom, as in `Spread.of`.
    tails = sum(part / total * stdtr(df, -t) for part, df, _ in factors)
    return np.where(total > 0, tails, 0.0)


def _squares(influences: Floats) -> Floats:
    """Σ(u − v)² for every two rows, with room for what the subtraction loses to rounding."""
    products = influences @ influences.T
    sums = np.diag(products)[:, None] + np.diag(products)
    return np.maximum(sums - 2 * products, 0) + 1e-13 * sums


def _cubes(factors: Iterable[Floats]) -> Floats:
    """Σ(u − v)³ = Σu³ − 3Σu²v + 3Σuv² − Σv³, for every two rows."""
    mixed = sum((influences * influences) @ influences.T for influences in factors)
    assert isinstance(mixed, np.ndarray)
    return np.diag(mixed)[:, None] - np.diag(mixed) - 3 * (mixed - mixed.T)


def _less_skew(errors: Floats, skew: Floats) -> Floats:
    """The t at which t + skew · (2 min(t, 6)² + 1) is this many standard errors."""
    far = errors - skew * (2 * _MOST_SKEWED**2 + 1)
    rest = np.maximum(errors - skew, 0)
    return np.where(far >= _MOST_SKEWED, far, 2 * rest / (1 + np.sqrt(1 + 8 * skew * rest)))


def _unseen_tail(gap: Floats, largest: Floats, blocks: int) -> Floats:
    """The chance that every block missed a share, as extreme as the largest, that would close the gap."""
    return np.maximum(1 - gap / (largest * blocks), 0) ** blocks


def _floors(systems: _Systems, leader: int, others: Codes, gap: Floats) -> Floats:
    """What unseen blocks allow, and the sign test where the differences are too alike to show a spread."""
    blocking = systems.blocking
    differences = systems.blocks[others]
    differences -= systems.blocks[leader]
    largest = np.maximum(differences.max(axis=1), -differences.min(axis=1))
    alike = largest <= systems.noise[leader] + systems.noise[others]
    floors = np.where(alike, 0.5**blocking.blocks, _unseen_tail(gap, largest, blocking.blocks))
    if systems.means is not None:
        own = systems.means[leader]
        rounding = 16 * EPSILON * magnitude(own)
        differs = (np.abs(systems.means[other] - own) > rounding for other in others)
        by_block = differs if blocking.plain else (np.bincount(blocking.block, each) for each in differs)
        differing = np.array([np.count_nonzero(each) for each in by_block])
        floors = np.maximum(floors, np.where(2 * differing < blocking.blocks, 0.5**differing, 0))
    return floors
