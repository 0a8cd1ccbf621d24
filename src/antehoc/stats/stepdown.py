"""From the tests of all pairs to ranges of ranks, and to the set of systems that could be the best."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from antehoc.stats.arrays import Codes, Floats

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class RankRanges:
    """What the pairs that Holm's procedure separates imply (Mogstad, Romano, Shaikh and Wilhelm 2024).

    >>> ranges = RankRanges.of(np.array([[1, 0.2, 0.001], [1, 1, 0.004], [1, 1, 1]]), level=0.95)
    >>> ranges.low.tolist(), ranges.high.tolist(), ranges.could_be_best.tolist()
    ([1, 1, 3], [2, 2, 3], [True, True, False])
    """

    beats: Mask
    """(systems, systems): whether the row is shown to be better than the column."""
    could_be_best: Mask

    @classmethod
    def of(cls, p: Floats, level: float) -> Self:
        """`p[i, j]` is the one-sided p-value for "i is better than j"."""
        beats = _holm(p, 1 - level)
        return cls(beats, _could_be_best(p, beats, 1 - level))

    @property
    def low(self) -> Codes:
        return 1 + self.beats.sum(axis=0)

    @property
    def high(self) -> Codes:
        return len(self.beats) - self.beats.sum(axis=1)

    @property
    def separated(self) -> int:
        return int(self.beats.sum())


def _holm(p: Floats, alpha: float) -> Mask:
    """Holm (1979): the k-th smallest of m two-sided p-values is tested at α/(m − k + 1), until one fails."""
    ordered = np.sort(np.minimum(p, p.T)[np.triu_indices(len(p), 1)])
    passed = np.logical_and.accumulate(2 * ordered <= alpha / np.arange(len(ordered), 0, -1))
    return p <= ordered[passed].max(initial=-1.0)


def _could_be_best(p: Floats, beats: Mask, alpha: float) -> Mask:
    """Only the true best's own comparisons can wrongly put it out, so α is shared among those alone.

    That is Hsu's (1984) comparison with the best. A system that it is shown to beat cannot put it out, and
    takes no share. Its own place takes one, so that two systems are told apart at the usual two-sided level.
    """
    shares = len(p) - beats.sum(axis=1)
    return (p.min(axis=0) > alpha / shares) & ~beats.any(axis=0)
