"""Ranked aggregates on the sample, with a block or seed left out, and on resamples.

The scores are sorted once. After that a resample is only a set of weights on the sorted rows.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from antehoc.stats.aggregates import Ranked
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.design import Blocking
from antehoc.stats.draws import Resamples, step_for

_Counts = tuple[Floats, Floats | None]  # of blocks and of seeds, each (resamples, levels)


class Ranks:
    """Each method gives one array for each aggregate."""

    def __init__(self, aggregates: Sequence[Ranked], blocking: Blocking) -> None:
        self._blocking = blocking
        self._sorted = [_SortedScores(aggregate, blocking) for aggregate in aggregates]

    def whole(self) -> list[Floats]:
        rows = np.array([float(self._blocking.rows)])
        return [scores.window_means(self._blocking.row_weights[None], rows) for scores in self._sorted]

    def without_blocks(self) -> list[Floats]:
        return [scores.without_blocks() for scores in self._sorted]

    def without_seeds(self) -> list[Floats]:
        seeds, blocks = np.arange(self._blocking.seeds), np.ones((1, self._blocking.blocks))
        return self._weighted((blocks, 1.0 * (seeds != seed)[None]) for seed in seeds)

    def resampled(self, resamples: Resamples) -> list[Floats]:
        return self._weighted(resamples.counts(step_for(self._blocking.rows)))

    def _weighted(self, chunks: Iterable[_Counts]) -> list[Floats]:
        values = []
        for counts in chunks:
            weights, rows = _row_weights(self._blocking, *counts)
            values.append([scores.window_means(weights, rows) for scores in self._sorted])
        return [np.concatenate(pieces) for pieces in zip(*values, strict=True)]


class _SortedScores:
    def __init__(self, aggregate: Ranked, blocking: Blocking) -> None:
        self._window = aggregate.window
        self._blocking = blocking
        self._order = np.argsort(aggregate.x, kind="stable")
        self._x = aggregate.x[self._order]

    def window_means(self, weights: Floats | Codes, rows: Floats) -> Floats:
        """One value for each row of `weights`, which sums to the same row of `rows`."""
        start, stop = (edge[:, None] for edge in self._window(rows))
        reached = weights.take(self._order[:-1], axis=1)
        np.cumsum(reached, axis=1, out=reached)
        # Only the gaps between neighbouring scores that some window touches are looked at.
        first = np.searchsorted(np.fmax.reduce(reached, axis=0), np.fmin.reduce(start, axis=None), "right")
        last = np.searchsorted(np.fmin.reduce(reached, axis=0), np.fmax.reduce(stop, axis=None))
        reached = reached[:, first:last].astype(float)
        # From the window's lowest score, each gap adds its size times the share of the window above
        # it. So ties add exactly nothing, and an outlier outside the window costs no digits.
        inside = reached > start
        lowest = self._x[last - np.count_nonzero(inside, axis=1)]
        above = np.maximum(np.subtract(stop, reached, out=reached), 0, out=reached)
        above *= inside
        values = lowest + above @ np.diff(self._x[first : last + 1]) / (stop - start)[:, 0]
        return np.where(rows > 0, values, np.nan)

    def without_blocks(self) -> Floats:
        """The jackknife in n log n: find where each block's absence moves the window's two edges."""
        blocking = self._blocking
        weights = blocking.row_weights[self._order]
        absence = _Absence(blocking, self._order, weights)
        rows = blocking.rows - blocking.block_rows.astype(float)
        edges = [edge * blocking.rows / rows for edge in self._window(rows)]
        reached = absence.partial_sums(weights)
        ranks = [absence.rank_at(edge, reached) for edge in edges]
        # Scores that no window reaches are clipped, so that they cost the sums no digits.
        base = self._x[ranks[0].min()]
        x = np.clip(self._x, base, self._x[ranks[1].max()]) - base
        summed = absence.partial_sums(weights * x)
        lower, upper = (
            summed(rank) + (edge - reached(rank)) * x[rank] for edge, rank in zip(edges, ranks, strict=True)
        )
        return base + (upper - lower) / (edges[1] - edges[0])


class _Absence:
    """The sorted rows as they weigh when a block is gone and its stratum makes up for it, for all blocks."""

    def __init__(self, blocking: Blocking, order: Codes, weights: Floats) -> None:
        self._cumulative = np.cumsum(weights)
        self._blocks = _Groups(blocking.block[order], np.arange(blocking.blocks))
        self._strata = _Groups(blocking.stratum[order], blocking.block_stratum)
        self._removed = np.bincount(blocking.block[order], weights)
        stratum = blocking.spread(np.bincount(blocking.stratum[order], weights).astype(float))
        self._growth = stratum / (stratum - self._removed)

    def partial_sums(self, values: Floats) -> Callable[[Codes], Floats]:
        """A function from one rank for each block to the sum of the values below that rank."""
        everything = np.concatenate([[0.0], np.cumsum(values)])
        in_stratum, in_block = self._strata.partial_sums(values), self._blocks.partial_sums(values)
        growth = self._growth
        return lambda rank: everything[rank] + (growth - 1) * in_stratum(rank) - growth * in_block(rank)

    def rank_at(self, edge: Floats, reached: Callable[[Codes], Floats]) -> Codes:
        """The row in which each edge falls, by bisection. No weight moves further than a block weighs."""
        last = len(self._cumulative) - 1
        low = np.minimum(np.searchsorted(self._cumulative, edge - self._removed), last)
        high = np.minimum(np.searchsorted(self._cumulative, edge + self._removed), last)
        while np.any(low < high):
            middle = (low + high + 1) // 2
            before_edge = (reached(middle) <= edge) | (low == high)
            low, high = np.where(before_edge, middle, low), np.where(before_edge, high, middle - 1)
        return low


class _Groups:
    """Partial sums within groups of the sorted rows; `asked` names one group for each block."""

    def __init__(self, group: Codes, asked: Codes) -> None:
        self._order = np.argsort(group, kind="stable")
        self._keys = group[self._order] * len(group) + self._order
        self._asked = asked * len(group)

    def partial_sums(self, values: Floats) -> Callable[[Codes], Floats]:
        sums = np.concatenate([[0.0], np.cumsum(values[self._order])])
        before = sums[np.searchsorted(self._keys, self._asked)]
        return lambda rank: sums[np.searchsorted(self._keys, self._asked + rank)] - before


def _row_weights(blocking: Blocking, blocks: Floats, seeds: Floats | None) -> tuple[Floats | Codes, Floats]:
    """Weights as (resamples, rows), and the number of rows that each resample holds."""
    weights = blocks if blocking.in_order else blocks.take(blocking.block, axis=1)
    if seeds is not None and blocking.seed is not None:
        weights = weights * seeds.take(blocking.seed, axis=1)
    rows = weights @ np.ones(blocking.rows)
    if blocking.strata == 1:
        return weights.astype(np.intp), rows  # running sums of integers are several times faster
    by_stratum = np.argsort(blocking.stratum, kind="stable")
    starts = np.searchsorted(blocking.stratum[by_stratum], np.arange(blocking.strata))
    held = np.add.reduceat(weights.take(by_stratum, axis=1), starts, axis=1)
    scale = blocking.shares * rows[:, None] / held
    return weights * scale.take(blocking.stratum, axis=1), np.where(held.all(axis=1), rows, np.nan)
