"""Corpus aggregates on the sample, with a block or seed left out, and on resamples.

A *run* is the rows of one seed, in one repeat. Each run is measured alone and the runs are averaged, as
papers do: scores from two trained models are on scales of their own, so their pooled AUC means nothing.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from antehoc.stats.aggregates import Corpus
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.design import Blocking
from antehoc.stats.draws import Resamples, Tally, step_for
from antehoc.stats.measures import Measure, Rows

# Beyond so many blocks, the jackknife leaves out random groups of them, and so takes linear time.
_MOST_GROUPS = 1000
_FEWEST_IN_STRATUM = 20


class Corpora:
    """Each method gives one array for each aggregate."""

    def __init__(self, aggregates: Sequence[Corpus], blocking: Blocking) -> None:
        self._aggregates, self._blocking = aggregates, blocking
        self._runs = [_Runs(aggregate, blocking) for aggregate in aggregates]
        self._whole = [runs.by_seed(runs.population) for runs in self._runs]

    @property
    def columns(self) -> Floats | None:
        """(columns, rows), if rows that agree in all of them can stand in for each other."""
        inputs = [x for aggregate in self._aggregates for x in aggregate.inputs]
        return np.stack(inputs) if all(x.ndim == 1 for x in inputs) else None

    def whole(self) -> list[Floats]:
        return [each.mean() for each in self._whole]

    def without_blocks(self) -> list[Floats]:
        pairs = zip(self.whole(), self._without_groups, strict=True)
        return [whole + self._groups.by_block(each.mean() - whole) for whole, each in pairs]

    def without_seeds(self) -> list[Floats]:
        return [each.mean(1 - np.eye(self._blocking.seeds)) for each in self._whole]

    def without_cells(self) -> list[Floats]:
        """(seeds, blocks) for each aggregate, where every block has every seed."""
        blocking = self._blocking
        size = blocking.spread(blocking.stratum_blocks.astype(float))
        share = (size - 1) / (size * blocking.seeds - 1)
        return [
            whole.mean()
            + share * np.array([self._groups.by_block(x) for x in (left.values - whole.values).T])
            for whole, left in zip(self._whole, self._without_groups, strict=True)
        ]

    def resampled(self, resamples: Resamples) -> list[Floats]:
        if resamples.tally:
            return [_tallied(aggregate, resamples.tally) for aggregate in self._aggregates]
        values = [
            [runs.by_seed(blocks).mean(seeds) for runs in self._runs]
            for blocks, seeds in resamples.counts(step_for(self._blocking.blocks))
        ]
        return [np.concatenate(pieces) for pieces in zip(*values, strict=True)]

    @cached_property
    def _groups(self) -> "_Groups":
        return _Groups(self._blocking)

    @cached_property
    def _without_groups(self) -> list["_BySeed"]:
        chunks = [[runs.by_seed(counts) for runs in self._runs] for counts in self._groups.absences()]
        return [_BySeed.joined(pieces) for pieces in zip(*chunks, strict=True)]


@dataclass(frozen=True)
class _BySeed:
    """Each seed's value, and the rows behind it, as (resamples, seeds)."""

    values: Floats
    rows: Floats

    @classmethod
    def joined(cls, pieces: Iterable["_BySeed"]) -> "_BySeed":
        return cls(*map(np.concatenate, zip(*((each.values, each.rows) for each in pieces), strict=True)))

    def mean(self, drawn: Floats | None = None) -> Floats:
        """Seeds count by their rows, as they do in a mean, and as often as they are `drawn`."""
        if self.values.shape[1] == 1:
            return self.values[:, 0]
        weights = self.rows if drawn is None else self.rows * drawn
        return np.where(weights > 0, weights * self.values, 0).sum(axis=1) / weights.sum(axis=1)


class _Runs:
    """One aggregate's measure of each run."""

    def __init__(self, aggregate: Corpus, blocking: Blocking) -> None:
        self._blocking = blocking
        # An enumerated population is never resampled, and its weights belong to rows.
        block = blocking.block if blocking.weight is None else np.arange(blocking.rows)
        self.population = (
            np.ones((1, blocking.blocks)) if blocking.weight is None else blocking.row_weights[None]
        )
        inputs = [x.reshape(blocking.rows, -1) for x in aggregate.inputs]
        self._measures: list[list[Measure]] = []
        for seed in range(blocking.seeds):
            own = slice(None) if blocking.seed is None else np.flatnonzero(blocking.seed == seed)
            rows = Rows(block[own], self.population.shape[1])
            repeats = zip(*(x[own].T for x in inputs), strict=True)
            self._measures.append([aggregate.measure(rows, *columns) for columns in repeats])

    def by_seed(self, counts: Floats) -> _BySeed:
        """From how often each block is drawn, as (resamples, blocks)."""
        blocking, values = self._blocking, []
        for seed, measures in enumerate(self._measures):
            weights = self._in_equal_strata(counts, seed) if blocking.equal_strata else counts
            values.append(sum(measure(weights) for measure in measures) / len(measures))
        if blocking.seed is None or blocking.weight is not None:
            rows = np.broadcast_to(blocking.cell_mass.sum(axis=0), (len(counts), blocking.seeds))
        else:
            rows = counts @ blocking.cell_mass
        return _BySeed(np.column_stack(values), rows)

    def _in_equal_strata(self, counts: Floats, seed: int) -> Floats:
        blocking = self._blocking
        held = np.add.reduceat(counts * blocking.cell_mass[:, seed], blocking.starts, axis=1)
        return counts * blocking.spread(held.mean(axis=1, keepdims=True) / held)


class _Groups:
    """The blocks that the jackknife leaves out together (Kott 2001). A group lies within one stratum."""

    def __init__(self, blocking: Blocking) -> None:
        self._blocking = blocking
        sizes = blocking.stratum_blocks
        wanted = [max(_FEWEST_IN_STRATUM, ceil(_MOST_GROUPS * size / blocking.blocks)) for size in sizes]
        self._in_stratum: Codes = np.minimum(sizes, wanted)
        self._starts = np.cumsum(self._in_stratum) - self._in_stratum
        generator = np.random.RandomState(0)  # the one generator whose streams NumPy promises never to change
        places = (generator.permutation(size) for size in sizes)
        strata = zip(places, self._in_stratum, self._starts, strict=True)
        self._of_block = np.concatenate([start + place % groups for place, groups, start in strata])
        _, self._first, self._sizes = np.unique(self._of_block, return_index=True, return_counts=True)

    def absences(self) -> Iterator[Floats]:
        """The count of each block without each group, a few groups at a time."""
        groups, step = np.arange(len(self._sizes)), step_for(self._blocking.blocks)
        return (1.0 * (self._of_block != groups[at : at + step, None]) for at in groups[::step])

    def by_block(self, moves: Floats) -> Floats:
        """Blocks' moves that imply the same variance and skewness as these moves of the groups.

        A group's first block takes all of its move, scaled to what the absence of one block from a
        stratum that keeps its weight would give.
        """
        blocking = self._blocking
        stratum = blocking.block_stratum[self._first]
        size, groups = blocking.stratum_blocks[stratum], self._in_stratum[stratum]
        pool = size if blocking.equal_strata else blocking.blocks
        moves = moves * (pool - self._sizes) / pool * size / (size - 1)
        moves -= self._sizes * np.add.reduceat(moves, self._starts)[stratum] / size
        by_block = np.zeros(blocking.blocks)
        by_block[self._first] = moves * np.sqrt(groups / (groups - 1) * (size - 1) / size)
        return by_block


def _tallied(aggregate: Corpus, tally: Tally) -> Floats:
    patterns = len(tally.examples)
    columns = (x[tally.examples] for x in aggregate.inputs)
    return aggregate.measure(Rows(np.arange(patterns), patterns), *columns)(tally.drawn)
