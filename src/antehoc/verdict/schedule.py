"""In which order units are taken, and after how many of them each look comes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from antehoc import stats
from antehoc.errors import InputError
from antehoc.plan.sequential import Stopping
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.ordering import random_order
from antehoc.stats.spending import look_levels

FIRST_SEED, FIRST_ITEM = 3, 30
_MANY = 60


@dataclass(frozen=True)
class Schedule:
    """When to look at `blocks` units, or clusters of them.

    A count is how many are in by that look. If each is scored several times, all are scored once before
    any is again, and the counts go on past `blocks`.
    """

    blocks: int
    counts: tuple[int, ...]
    futility: float
    """Give up once the chance of any claim by the last look is below this."""

    @classmethod
    def of(
        cls, blocks: int, asked: Stopping, *, first: int | None = None, least: int = 2, repeats: int = 1
    ) -> Self:
        """The listed looks, or else a number spaced geometrically from `first`; none before `least`.

        >>> Schedule.of(500, Stopping(looks=6)).counts, Schedule.of(8, Stopping()).counts
        ((30, 53, 92, 162, 285, 500), (3, 4, 5, 6, 7, 8))
        """
        first = max(first or (FIRST_ITEM if blocks >= _MANY else FIRST_SEED), least)
        if isinstance(asked.looks, tuple):
            counts = [count for count in asked.looks if count >= least]
        elif blocks - first < asked.looks:
            counts = list(range(first, blocks))
        else:
            counts = np.geomspace(blocks, first, asked.looks).round().astype(int).tolist()
        if max(counts, default=0) > blocks:
            raise InputError(f"there can be no look after {max(counts):,} of {blocks:,}", key="looks")
        passes = range(blocks, blocks * repeats + 1, blocks)
        return cls(blocks, tuple(sorted({*counts, *passes})), asked.futility)

    def levels(self, level: float) -> tuple[float, ...]:
        """The level of each look's interval, if all of them are to hold together at `level`."""
        # Few units need more on the way, as Student's t is so wide at their early looks.
        on_the_way = 0.5 if self.blocks < _MANY else 0.25
        return look_levels(tuple(count / self.counts[-1] for count in self.counts), level, on_the_way)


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

    def effective(self, count: int) -> float:
        """Kish's count of the first `count` blocks: those of unequal size are worth fewer."""
        rows, squares = self._running[:, count - 1]
        return float(rows**2 / squares)

    def information(self, count: int) -> float:
        """The share of it that the first `count` blocks hold.

        That goes by their rows if rows are independent, and by Kish's count if a block's are all alike.
        The lesser leaves the most to come.
        """
        by_rows = float(self._running[0, count - 1]) / len(self.place)
        return min(by_rows, self.effective(count) / self.effective(len(self._running[0])))

    @cached_property
    def _running(self) -> Floats:
        sizes = np.bincount(self.place).astype(float)
        return np.cumsum([sizes, sizes**2], axis=1)
