"""Moment aggregates on the sample, with a block or seed left out, and on resamples.

All of it comes from sums by block and seed, so the jackknife takes time in proportion to the rows.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from antehoc.stats.aggregates import Moment
from antehoc.stats.arrays import Floats
from antehoc.stats.design import Layout
from antehoc.stats.draws import Resamples, Stream, step_for
from antehoc.stats.request import UndefinedError

_MOST_SUMS = 100_000_000


class Moments:
    """Each method gives one array for each aggregate."""

    def __init__(self, aggregates: Sequence[Moment], layout: Layout) -> None:
        edges = list(accumulate((aggregate.width for aggregate in aggregates), initial=0))
        if (edges[-1] + 1) * max(layout.rows, layout.blocks * layout.seeds) > _MOST_SUMS:
            raise UndefinedError(f"units × seeds × groups needs more than {_MOST_SUMS:,} sums")
        self._aggregates = aggregates
        self._spans = [slice(*span) for span in pairwise(edges)]
        self._layout = layout
        columns = [np.ones(layout.rows), *(column for each in aggregates for column in each.columns())]
        # (1 + columns, blocks, seeds); the first is the weight, which the others are divided by
        self._cells = np.stack([layout.cell_sums(column) for column in columns])
        self._blocks = self._cells[..., 0] if layout.seed is None else self._cells @ np.ones(layout.seeds)
        self._strata = np.add.reduceat(self._blocks, layout.starts, axis=1)

    @property
    def columns(self) -> Floats:
        """(columns, blocks)"""
        return self._blocks[1:]

    def whole(self) -> list[Floats]:
        return self._finish(self._parts.sum(axis=1, keepdims=True), np.array([float(self._layout.rows)]))

    def without_blocks(self) -> list[Floats]:
        removed = self._blocks[:, None]
        rows = removed[0] if self._layout.weight is None else self._layout.block_rows.astype(float)
        return [values[0] for values in self._without(removed, rows)]

    def without_cells(self) -> list[Floats]:
        """(seeds, blocks) for each aggregate."""
        cells = self._cells.transpose(0, 2, 1)
        return self._without(cells, cells[0])

    def without_seeds(self) -> list[Floats]:
        left = self._strata[..., None] - np.add.reduceat(self._cells, self._layout.starts, axis=1)
        means = (left[1:] / left[0] * self._layout.shares[:, None]).sum(axis=1)
        return self._finish(means, left[0].sum(axis=0))

    def resampled(self, resamples: Resamples) -> list[Floats]:
        layout = self._layout
        means, rows = np.zeros((1, 1)), np.zeros(1)
        for stream, start, share in zip(resamples.strata, layout.starts, layout.shares, strict=True):
            cells = self._cells[:, start : start + stream.size]
            if resamples.seeds:
                sums = _crossed_sums(cells, stream, resamples.seeds)
            elif np.ptp(cells[0]) == 0:  # blocks of one size: every resample weighs the same
                drawn = (resamples.tally or stream).sums(cells[1:, :, 0].T).T
                sums = np.vstack([np.full(drawn.shape[1], cells[0].sum()), drawn])
            else:
                sums = stream.sums(cells[..., 0].T).T
            means = means + share * sums[1:] / sums[0]
            rows = rows + sums[0]
        return self._finish(means, rows)

    @cached_property
    def _parts(self) -> Floats:
        """What each stratum adds to each mean, as (columns, strata)."""
        weights = self._strata[0]
        return np.where(self._layout.shares > 0, self._layout.shares * self._strata[1:] / weights, 0.0)

    def _without(self, removed: Floats, rows: Floats) -> list[Floats]:
        """Take each of `removed`, (1 + columns, any, blocks), out of its stratum in turn."""
        layout = self._layout
        left = layout.spread(self._strata)[:, None] - removed
        means = left[1:] / left[0]
        if layout.strata > 1:
            other_strata = self._parts.sum(axis=1, keepdims=True) - self._parts
            means = layout.spread(other_strata)[:, None] + layout.spread(layout.shares) * means
        return self._finish(means, layout.rows - rows)

    def _finish(self, means: Floats, rows: Floats) -> list[Floats]:
        pairs = zip(self._aggregates, self._spans, strict=True)
        return [aggregate.finish(means[span], rows) for aggregate, span in pairs]


def _crossed_sums(cells: Floats, blocks: Stream, seeds: Stream) -> Floats:
    """A cell counts as often as its block is drawn, times as often as its seed is."""
    width = len(cells)
    by_block = cells.transpose(1, 0, 2).reshape(blocks.size, -1)
    step = step_for(max(by_block.shape))
    sums = [
        np.einsum("rws,rs->wr", (block_counts @ by_block).reshape(-1, width, seeds.size), seed_counts)
        for block_counts, seed_counts in zip(blocks.counts(step), seeds.counts(step), strict=True)
    ]
    return np.concatenate(sums, axis=1)
