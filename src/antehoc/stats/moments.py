"""Moment aggregates on the sample, with a block or seed left out, and on resamples.

All of it comes from sums by block and seed, so the jackknife takes time in proportion to the rows.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from antehoc.stats.aggregates import Moment
from antehoc.stats.arrays import Floats
from antehoc.stats.design import Blocking
from antehoc.stats.draws import Resamples, Stream, step_for
from antehoc.stats.request import UndefinedError

_MOST_SUMS = 100_000_000


class Moments:
    """Each method gives one array for each aggregate."""

    def __init__(self, aggregates: Sequence[Moment], blocking: Blocking) -> None:
        edges = list(accumulate((aggregate.width for aggregate in aggregates), initial=0))
        if (edges[-1] + 1) * max(blocking.rows, blocking.blocks * blocking.seeds) > _MOST_SUMS:
            raise UndefinedError(f"units × seeds × groups needs more than {_MOST_SUMS:,} sums")
        self._aggregates = aggregates
        self._spans = [slice(*span) for span in pairwise(edges)]
        self._blocking = blocking
        sums = [blocking.cell_sums(column) for each in aggregates for column in each.columns()]
        self._cells = sums[0][None] if len(sums) == 1 else np.stack(sums)  # (columns, blocks, seeds)
        # (columns, blocks)
        self.columns = self._cells[..., 0] if blocking.seed is None else self._cells @ np.ones(blocking.seeds)
        self._strata = np.add.reduceat(self.columns, blocking.starts, axis=1)

    def whole(self) -> list[Floats]:
        return self._finish(self._parts.sum(axis=1, keepdims=True), np.array([float(self._blocking.rows)]))

    def without_blocks(self) -> list[Floats]:
        blocking = self._blocking
        mass = np.ones(1) if blocking.plain and blocking.weight is None else blocking.cell_mass.sum(axis=1)
        rows = mass if blocking.weight is None else blocking.block_rows.astype(float)
        return [values[0] for values in self._without(self.columns[:, None], mass, rows)]

    def without_cells(self) -> list[Floats]:
        """(seeds, blocks) for each aggregate."""
        rows = self._blocking.cell_mass.T
        return self._without(self._cells.transpose(0, 2, 1), rows, rows)

    def without_seeds(self) -> list[Floats]:
        blocking = self._blocking
        sums = self._strata[..., None] - np.add.reduceat(self._cells, blocking.starts, axis=1)
        rows = blocking.stratum_mass[:, None] - np.add.reduceat(blocking.cell_mass, blocking.starts)
        return self._finish((sums / rows * blocking.shares[:, None]).sum(axis=1), rows.sum(axis=0))

    def resampled(self, resamples: Resamples) -> list[Floats]:
        blocking = self._blocking
        means, all_rows = np.zeros((1, 1)), np.zeros(1)
        for stream, start, share in zip(resamples.strata, blocking.starts, blocking.shares, strict=True):
            sums, rows = self._drawn(slice(start, start + stream.size), stream, resamples)
            means = means + share * sums / rows
            all_rows = all_rows + rows
        return self._finish(means, all_rows)

    def _drawn(self, blocks: slice, stream: Stream, resamples: Resamples) -> tuple[Floats, Floats]:
        """One stratum's sums, as (columns, resamples), and the number of rows behind them."""
        blocking = self._blocking
        if blocking.seed is None and blocking.blocks == blocking.rows:
            sums = (resamples.tally or stream).sums(self.columns[:, blocks].T).T
            return sums, np.array([float(stream.size)])
        # The number of rows differs between resamples, so it is summed as one more column.
        cells = np.concatenate([blocking.cell_mass[None, blocks], self._cells[:, blocks]])
        if resamples.seeds:
            sums = _crossed_sums(cells, stream, resamples.seeds)
        else:
            sums = stream.sums(cells[..., 0].T).T
        return sums[1:], sums[0]

    @cached_property
    def _parts(self) -> Floats:
        """What each stratum adds to each mean, as (columns, strata)."""
        shares = self._blocking.shares
        return np.where(shares > 0, shares * self._strata / self._blocking.stratum_mass, 0.0)

    def _without(self, sums: Floats, mass: Floats, rows: Floats) -> list[Floats]:
        """Take each of `sums`, (columns, any, blocks), out of its stratum in turn, with its mass and rows."""
        blocking = self._blocking
        means = blocking.spread(self._strata)[:, None] - sums
        means /= blocking.spread(blocking.stratum_mass) - mass
        if blocking.strata > 1:
            other_strata = self._parts.sum(axis=1, keepdims=True) - self._parts
            means = blocking.spread(other_strata)[:, None] + blocking.spread(blocking.shares) * means
        return self._finish(means, blocking.rows - rows)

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
