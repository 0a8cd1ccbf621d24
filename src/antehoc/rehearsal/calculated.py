"""The power of a standard verdict on independent paired units, summed over all outcomes and not simulated.

A preset's label depends only on which of its thresholds the interval's ends lie above. The chance of
each such case is calculated, and the verdict's own rules read one interval of that case.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations_with_replacement
from math import ceil, sqrt
from typing import Self

import numpy as np

from antehoc.rehearsal.assumed import AssumedWorld
from antehoc.rehearsal.simulation import Simulator
from antehoc.stats import score
from antehoc.stats.arrays import Floats
from antehoc.stats.jackknife import NORMAL, student_quantile
from antehoc.stats.student import Spread, unseen_share
from antehoc.verdict.contrasts import undefined
from antehoc.verdict.rules import judge

_NODES = 512  # sample standard deviations that are summed over
_MOST_GUARDED = 200  # beyond so many normal scores, their chance skew no longer moves an interval
_COUNTS = 150  # of wins, and of losses; where more are likely, every other or so is taken


class Calculator:
    def __init__(self, simulator: Simulator, verdict: str, labels: Collection[str]) -> None:
        analysis, contrast = simulator.analysis, simulator.contrast
        rules, asked = analysis.verdict[verdict], undefined(analysis, contrast, None)
        assert analysis.rehearsal
        self._assumed, self._effect = analysis.rehearsal, simulator.world.expected[contrast]
        self._level = asked.level
        self._thresholds = np.unique([rules.null or 0.0, *(rules.bounds or ())])
        edges = [self._thresholds[0] - 1, *self._thresholds, self._thresholds[-1] + 1]
        between = np.convolve(edges, [0.5, 0.5], "valid").tolist()
        # By the number of thresholds below the low end, and below the high end.
        self._right = np.zeros((len(between), len(between)))
        for low, high in combinations_with_replacement(range(len(between)), 2):
            estimate = replace(asked, value=between[low], low=between[low], high=between[high])
            decision = judge(analysis, {contrast: estimate}, simulator.facts, [verdict])[verdict]
            self._right[low, high] = decision.label in labels

    @classmethod
    def of(cls, simulator: Simulator, verdict: str, labels: Collection[str]) -> Self | None:
        """None where only a simulation can tell."""
        analysis, rules = simulator.analysis, simulator.analysis.verdict[verdict]
        plain = (
            isinstance(simulator.world, AssumedWorld)
            and len(simulator.world.units) == 1
            and simulator.table.paired
            and not (simulator.stopper or rules.requires)
            and rules.preset in ("equivalence", "difference", "non_inferiority")
            and undefined(analysis, simulator.contrast, None).interval == "calibrated"
        )
        return cls(simulator, verdict, labels) if plain else None

    def power(self, units: int) -> float:
        return self._of_normal(units, self._assumed.sd) if self._assumed.sd else self._of_right_wrong(units)

    def _of_normal(self, n: int, sd: float) -> float:
        """A normal sample's mean, spread and shape are independent, so the mean is integrated exactly."""
        from scipy.special import chdtri, ndtr

        spreads = sd * np.sqrt(chdtri(n - 1, (np.arange(_NODES) + 0.5) / _NODES) / (n - 1))
        # The means above which an end clears each threshold, as (nodes, thresholds).
        low, high = (self._thresholds - (end * spreads)[:, None] for end in self._standard_ends(n))
        cuts = np.sort(np.hstack([low, high]))
        chances = np.diff(ndtr((cuts - self._effect) * sqrt(n) / sd), prepend=0, append=1)
        starts = np.pad(cuts, ((0, 0), (1, 0)), constant_values=-np.inf)[..., None]
        cases = tuple((end[:, None] <= starts).sum(axis=2) for end in (low, high))
        return float((chances * self._right[cases]).sum(axis=1).mean())

    def _standard_ends(self, n: int) -> Floats:
        """The default interval's two ends on normal samples of mean 0 and standard deviation 1."""
        plain = Spread(1 / sqrt(n), student_quantile((1 + self._level) / 2, n - 1), 0, 0, 1)
        if n > _MOST_GUARDED:
            return np.array(plain.around(0))[:, None]
        x = np.random.default_rng(0).standard_normal((_NODES // 2, n))
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)
        skews, unseen = (
            (x * x * x).sum(axis=1) / (n - 1) ** 1.5,
            np.abs(x).max(axis=1) * unseen_share(n, self._level),
        )
        shapes = zip(skews.tolist(), unseen.tolist(), strict=True)
        spreads = (
            Spread(plain.error, plain.critical, sign * skew, far, 1)
            for skew, far in shapes
            for sign in (1, -1)
        )
        return np.array([spread.around(0) for spread in spreads]).T

    def _of_right_wrong(self, n: int) -> float:
        """Sum over the counts of units that only the candidate, or only the baseline, gets right."""
        from scipy.special import gammaln, xlogy

        disagree = max(self._assumed.disagreement or 0, abs(self._effect))
        shares = (disagree + self._effect) / 2, (disagree - self._effect) / 2, 1 - disagree
        wins, losses = np.meshgrid(_likely_counts(n, shares[0], 0), _likely_counts(n, shares[1], 1))
        wins, losses = wins[wins + losses <= n], losses[wins + losses <= n]
        counts = zip((wins, losses, n - wins - losses), shares, strict=True)
        logs = np.sum([xlogy(count, share) - gammaln(count + 1) for count, share in counts], axis=0)
        z, at = NORMAL.inv_cdf((1 + self._level) / 2), self._thresholds[:, None]
        low = score.is_above(at, wins / n, losses / n, n, z).sum(axis=0)
        high = (~score.is_above(-at, losses / n, wins / n, n, z)).sum(axis=0)
        return float(np.average(self._right[low, high], weights=np.exp(logs - logs.max())))


def _likely_counts(n: int, share: float, stagger: int) -> Floats:
    """Two axes with one stride would meet only a few differences, so `stagger` lengthens the second's."""
    reach = 5 * sqrt(n * share * (1 - share)) + 3
    stride = ceil(2 * reach / _COUNTS)
    return np.arange(
        max(0, int(n * share - reach)), n * share + reach, stride + stagger * (stride > 1), dtype=float
    )
