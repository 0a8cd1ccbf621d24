"""A metric of a whole set of rows, as a function of how much each block of them weighs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate

import numpy as np

from antehoc.stats.arrays import Codes, Floats

Measure = Callable[[Floats], Floats]
"""From weights, as (resamples, blocks), to one value for each resample. NaN where it is undefined."""

_MOST_DENSE = 48  # totals; more are summed faster through a sparse matrix
_MOST_TRIED = 500


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of one run: each one's block, of `blocks` in all."""

    block: Codes
    blocks: int

    def sums(self, *columns: Floats) -> Callable[[Floats], Floats]:
        """A function from weights to each column's weighted sum, as (columns, resamples)."""
        by_block = np.array([np.bincount(self.block, column, self.blocks) for column in columns], float)
        return lambda weights: by_block @ weights.T

    def sums_by(self, groups: int, *columns: tuple[Floats, Floats]) -> Callable[[Floats], Floats]:
        """Likewise within groups, as (columns, groups, resamples). A column is each row's group and value."""
        width = len(columns) * groups
        total = np.concatenate([at * groups + group.astype(np.intp) for at, (group, _) in enumerate(columns)])
        block, values = np.tile(self.block, len(columns)), np.concatenate([x for _, x in columns])
        if width <= _MOST_DENSE:
            by_block = np.bincount(total * self.blocks + block, values, width * self.blocks).reshape(
                width, -1
            )
        else:
            from scipy.sparse import csr_array

            by_block = csr_array((values, (total, block)), shape=(width, self.blocks))
        return lambda weights: (by_block @ weights.T).reshape(len(columns), groups, -1)


Measuring = Callable[Concatenate[Rows, ...], Measure]
"""Takes a run's `Rows`, then its columns. It does once whatever all resamples share, such as a sort."""


def of_sums(formula: Callable[..., Floats]) -> Measuring:
    """A metric that is a formula of its columns' sums. The formula gets arrays, with an entry a resample.

    >>> rate = of_sums(lambda errors, words: errors / words)
    >>> rate(Rows(np.arange(2), 2), np.array([1.0, 3]), np.array([4.0, 6]))(np.array([[1.0, 1], [2, 0]]))
    array([0.4 , 0.25])
    """

    def measuring(rows: Rows, /, *columns: Floats) -> Measure:
        sums = rows.sums(*columns)
        return lambda weights: formula(*sums(weights))

    return measuring


@np.errstate(all="ignore")
def extreme_rows(measuring: Measuring, rows: Floats, copies: int) -> Floats:
    """Of (rows, columns), the two of which more `copies` would lower the metric most, and raise it most.

    Of many distinct rows, it tries an even spread and each column's extremes.
    """
    distinct = np.unique(rows, axis=0, return_index=True)[1]
    spread = distinct[:: -(-len(distinct) // _MOST_TRIED)]
    tried = np.unique(np.concatenate([spread, rows.argmin(axis=0), rows.argmax(axis=0)]))
    block = np.full(len(rows), len(tried))
    block[tried] = np.arange(len(tried))
    measure = measuring(Rows(block, len(tried) + 1), *rows.T)
    weights = 1 + copies * np.eye(len(tried), len(tried) + 1)
    values = np.nan_to_num(np.concatenate([measure(each[None]) for each in weights]))
    return rows[tried[[values.argmin(), values.argmax()]]]
