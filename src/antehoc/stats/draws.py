"""Resamples, as the number of times that each block is drawn.

Draws depend on the design and the `Resampling` alone, so the contrasts of a table share them.
A tally also depends on the columns of the one contrast that it serves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import repeat
from typing import Self

import numpy as np

from antehoc.stats import splitmix
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.design import Blocking, Design
from antehoc.stats.request import Resampling

CHUNK = 1 << 17  # numbers in a working array; about what the second-level cache holds
_KEPT = 1 << 20  # counts of a stream this small are kept, for the next contrast or rehearsal
_COMPILED_FROM = 8_000_000  # draws; fewer take less time in NumPy than numba takes to load
_GATHERED_WIDTH = 12  # more columns are summed faster as a product with the counts

# These two are part of "splitmix-1".
_TALLIED_FROM = 256
_MOST_PATTERNS = 8


@dataclass(frozen=True)
class Stream:
    """The draws of one stratum's blocks, or of the seeds."""

    size: int
    number: int
    resampling: Resampling
    compiled: bool = False

    def indices(self, step: int) -> Iterator[Codes]:
        """All the resamples, `step` at a time, as (resamples, size)."""
        if self.resampling.draws == "numpy":
            seed = self.resampling.seed
            generator = np.random.default_rng([seed, self.number] if self.number else seed)
            for start, stop in self._chunks(step):
                yield generator.integers(0, self.size, size=(stop - start, self.size))
        else:
            for start, stop in self._chunks(step):
                yield splitmix.indices(self._key, self.size, start, stop)

    def counts(self, step: int) -> Iterator[Floats]:
        """How often each block is drawn, `step` resamples at a time, as (resamples, size)."""
        if self.compiled:
            from antehoc.stats import kernels

            return (kernels.counts(self._key, self.size, *chunk) for chunk in self._chunks(step))
        if self.size * self.resampling.resamples <= _KEPT:
            kept = _all_counts(self)
            return (kept[start:stop] for start, stop in self._chunks(step))
        return map(_count, self.indices(step))

    def sums(self, columns: Floats) -> Floats:
        """Each resample's sum of the rows that it draws: (size, width) to (resamples, width)."""
        if self.compiled and columns.shape[1] <= _GATHERED_WIDTH:
            from antehoc.stats import kernels

            return kernels.sums(self._key, columns, self.resampling.resamples)
        return np.concatenate([counts @ columns for counts in self.counts(step_for(self.size))])

    @property
    def _key(self) -> np.uint64:
        return splitmix.stream_key(self.resampling.seed, self.number)

    def _chunks(self, step: int) -> Iterator[tuple[int, int]]:
        total = self.resampling.resamples
        return ((start, min(start + step, total)) for start in range(0, total, step))


@dataclass(frozen=True, eq=False)
class Tally:
    """Draws for rows that fall into a few patterns, as right/wrong scores do.

    Only the number drawn of each pattern matters, and that is multinomial, whatever the number of rows.
    """

    examples: Codes
    drawn: Floats  # (resamples, patterns)

    @classmethod
    def of(cls, columns: Sequence[Floats], resampling: Resampling) -> Self | None:
        unmatched = np.ones(len(columns[0]), bool)
        examples: list[int] = []
        sizes: list[int] = []
        while unmatched.any():
            if len(examples) == _MOST_PATTERNS:
                return None
            example = int(unmatched.argmax())
            alike = np.logical_and.reduce([column == column[example] for column in columns])
            unmatched &= ~alike
            examples.append(example)
            sizes.append(int(np.count_nonzero(alike)))
        return cls(np.array(examples), _multinomial(sizes, resampling))

    def sums(self, columns: Floats) -> Floats:
        return self.drawn @ columns[self.examples]


@dataclass(frozen=True, eq=False)
class Resamples:
    """A stream for each stratum and one for the seeds; a tally, if there is one, stands in for them."""

    strata: tuple[Stream, ...]
    seeds: Stream | None
    tally: Tally | None = None

    @classmethod
    def of(cls, blocking: Blocking, resampling: Resampling, columns: Sequence[Floats] = ()) -> Self:
        """`columns`, by block, are everything that will be summed, if nothing but sums is needed."""
        fast = resampling.draws != "numpy"
        compiled = fast and blocking.blocks * resampling.resamples >= _COMPILED_FROM
        sizes = blocking.stratum_blocks.tolist()
        strata = tuple(Stream(size, number, resampling, compiled) for number, size in enumerate(sizes))
        seeds = None if blocking.seed is None else Stream(blocking.seeds, len(sizes), resampling)
        tallied = fast and columns and blocking.plain and blocking.rows >= _TALLIED_FROM
        return cls(strata, seeds, Tally.of(columns, resampling) if tallied else None)

    def counts(self, step: int) -> Iterator[tuple[Floats, Floats | None]]:
        """How often each block and each seed is drawn, `step` resamples at a time, as (resamples, levels)."""
        strata = zip(*(stream.counts(step) for stream in self.strata), strict=True)
        blocks = (chunks[0] if len(chunks) == 1 else np.hstack(chunks) for chunks in strata)
        return zip(blocks, self.seeds.counts(step) if self.seeds else repeat(None), strict=False)


def step_for(size: int) -> int:
    """How many resamples to take at a time, if each needs `size` numbers."""
    return max(1, CHUNK // size)


def draws_hash(design: Design, resampling: Resampling) -> str | None:
    """SHA-256 of the indices that NumPy draws, as little-endian int64; NumPy may change them one day."""
    if resampling.draws != "numpy" or design.exact or not design.rows:
        return None
    resamples = Resamples.of(design.blocking, resampling)
    return _hash(resamples.strata + ((resamples.seeds,) if resamples.seeds else ()))


@lru_cache(maxsize=16)
def _hash(streams: tuple[Stream, ...]) -> str:
    digest = sha256()
    for stream in streams:
        for chunk in stream.indices(step_for(stream.size)):
            digest.update(chunk.astype("<i8").tobytes())
    return digest.hexdigest()


@lru_cache(maxsize=32)
def _all_counts(stream: Stream) -> Floats:
    counts = np.concatenate([_count(chunk) for chunk in stream.indices(step_for(stream.size))])
    counts.flags.writeable = False
    return counts


def _count(indices: Codes) -> Floats:
    resamples, size = indices.shape
    flat = indices + size * np.arange(resamples)[:, None]
    return np.bincount(flat.ravel(), minlength=flat.size).reshape(flat.shape).astype(float)


def _multinomial(sizes: Sequence[int], resampling: Resampling) -> Floats:
    # RandomState is the one generator whose streams NumPy promises never to change.
    generator = np.random.RandomState(int(splitmix.stream_key(resampling.seed, 0)) % 2**32)
    left = np.full(resampling.resamples, sum(sizes))
    drawn = []
    for position, size in enumerate(sizes[:-1]):
        drawn.append(generator.binomial(left, size / sum(sizes[position:])))
        left = left - drawn[-1]
    return np.column_stack([*drawn, left]).astype(float)
