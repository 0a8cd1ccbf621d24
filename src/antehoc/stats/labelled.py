"""Whether some blocks could be a random sample of all, going by columns that are known for all."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.design import Blocking

Mask = NDArray[np.bool_]

_CUTS = (0.1, 0.3, 0.5, 0.7, 0.9)


def chance_of_sample(chosen: Mask, columns: list[Floats], blocking: Blocking) -> float:
    """How often a random sample is as lopsided as the `chosen` blocks.

    Each column is cut at several heights, and the chosen blocks above each cut are counted. In a random
    sample that count is hypergeometric, which gives Fisher's (1935) exact test. The answer is the
    smallest of the m two-sided p-values, times m. Where strata count equally, each may be sampled at a
    rate of its own; elsewhere, that is tested too.
    """
    means = [np.bincount(blocking.block, column) / blocking.block_rows for column in columns]
    marks = [mark for column in means for mark in _marks(column)]
    strata = blocking.block_stratum
    if blocking.strata > 1 and not blocking.equal_strata:
        marks, strata = [*marks, *(strata == each for each in range(blocking.strata))], 0 * strata
    return min([1.0, *(len(marks) * _two_sided(mark, chosen, strata) for mark in marks)])


def _marks(column: Floats) -> Iterator[Mask]:
    """A cut at the highest value marks the blocks that have it."""
    cuts = np.quantile(column, _CUTS, method="lower")
    marks = (column > cut if cut < column.max() else column == cut for cut in cuts)
    return (mark for count, mark in {mark.sum(): mark for mark in marks}.items() if count < len(column))


def _two_sided(marked: Mask, chosen: Mask, strata: Codes) -> float:
    counts = (np.bincount(strata, weights).astype(int) for weights in (marked, ~marked, chosen))
    chances, seen = reduce(np.convolve, map(_hypergeometric, *counts)), np.count_nonzero(marked & chosen)
    return 2 * float(min(chances[: seen + 1].sum(), chances[seen:].sum()))


def _hypergeometric(marked: int, others: int, drawn: int) -> Floats:
    """The chance of drawing 0, 1, … marked blocks.

    >>> _hypergeometric(2, 2, 2) * 6
    array([1., 4., 1.])
    """
    least, most = max(0, drawn - others), min(marked, drawn)
    k = np.arange(least, most, dtype=float)
    logs = np.cumsum(np.log([1, *((marked - k) * (drawn - k) / ((k + 1) * (others - drawn + k + 1)))]))
    chances = np.exp(logs - logs.max())
    return np.pad(chances / chances.sum(), (least, 0))
