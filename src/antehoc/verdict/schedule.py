"""In which order units are taken, and after how many of them each look comes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from antehoc import stats
from antehoc.errors import InputError
from antehoc.stats.arrays import Codes
from antehoc.stats.ordering import random_order
from antehoc.stats.spending import look_levels

LOOKS = 24
FUTILITY = 0.03
FIRST_SEED, FIRST_ITEM = 3, 30


@dataclass(frozen=True)
class Schedule:
    """When to look at `blocks` units, or clusters of them.

    A count is how many are in by that look. If each is scored several times, all are scored once before
    any is again, and the counts go on past `blocks`.
    """

    blocks: int
    counts: tuple[int, ...]
    futility: float = FUTILITY
    """Give up once the chance of any claim by the last look is below this."""

    @classmethod
    def of(
        cls,
        blocks: int,
        looks: int | Sequence[int] = LOOKS,
        futility: float = FUTILITY,
        *,
        first: int | None = None,
        least: int = 2,
        repeats: int = 1,
    ) -> Self:
        """At most `looks` looks, spaced geometrically from `first`, or the listed ones; none before `least`.

        >>> Schedule.of(500, looks=6).counts, Schedule.of(8).counts
        ((30, 53, 92, 162, 285, 500), (3, 4, 5, 6, 7, 8))
        """
        if isinstance(looks, int):
            first = first or (FIRST_ITEM if blocks >= 2 * FIRST_ITEM else FIRST_SEED)
            first = min(max(first, least), blocks)
            if blocks - first < looks:
                looks = range(first, blocks)
            else:
                looks = np.geomspace(blocks, first, looks).round().astype(int).tolist()
        elif beyond := [count for count in looks if count > blocks]:
            raise InputError(f"there is no look after {beyond[0]:,} of {blocks:,} units", key="looks")
        assert not isinstance(looks, int)
        passes = range(blocks, blocks * repeats + 1, blocks)
        return cls(blocks, tuple(sorted({*(count for count in looks if count >= least), *passes})), futility)

    def levels(self, level: float) -> tuple[float, ...]:
        """The level of each look's interval, if all of them are to hold together at `level`."""
        return look_levels(tuple(count / self.counts[-1] for count in self.counts), level)


@dataclass(frozen=True, eq=False)
class Order:
    """`place[row]` counts the blocks that are taken before that row's."""

    place: Codes
    least: int = 2
    """No look can come before this many blocks."""

    @classmethod
    def of(cls, design: stats.Design, seed: int) -> Self:
        """Whole clusters at a time, spread over the strata. Strata that count equally must all be in."""
        blocking = design.blocking
        blocks = random_order(blocking.block_stratum, seed, cover_strata=design.equal_strata)
        place = np.empty_like(blocks)
        place[blocks] = np.arange(len(blocks))
        return cls(place[blocking.block], 2 * blocking.strata if design.equal_strata else 2)

    @property
    def blocks(self) -> int:
        return int(self.place.max()) + 1

    def first(self, count: int) -> Codes:
        """The rows of the first `count` blocks."""
        return np.flatnonzero(self.place < count)

    def between(self, start: int, stop: int) -> Codes:
        """The rows of the blocks from `start` up to `stop`, in the order that they are taken."""
        rows = np.flatnonzero((self.place >= start) & (self.place < stop))
        return rows[np.argsort(self.place[rows], kind="stable")]
