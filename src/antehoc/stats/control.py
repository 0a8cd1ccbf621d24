"""A mean from a random sample of the units, corrected by columns that are known for all of them.

With y the scores of n units, f the columns of all N, and β the least-squares fit of y on f among the n
(control variates; PPI++, Angelopoulos, Duchi and Zrnic 2023):

    value = mean_n(y) + β · (mean_N(f) − mean_n(f))
    variance = var(y − βf) / n + var(βf) / N

Columns that say nothing about y get β ≈ 0, and those that mislead get a negative β: neither moves the
value away from the truth.
"""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from antehoc.errors import InputError
from antehoc.stats.aggregates import Mean
from antehoc.stats.arrays import Codes, Floats, magnitude
from antehoc.stats.design import Blocking, Design
from antehoc.stats.inference import intervals
from antehoc.stats.request import Interval, Request, Resampling
from antehoc.stats.sample import Sample
from antehoc.stats.statistic import Statistic
from antehoc.stats.student import unseen_share

CORRECTED = "control variates"
_BLOCKS_PER_COEFFICIENT = 5
_FEW = 5  # so few rows that differ from the rest can show nothing about the columns


@dataclass(frozen=True, eq=False)
class Controls:
    """Columns that are known for every row of `design`, as (rows, columns)."""

    columns: Floats
    means: Floats
    """Weighted as the design weighs its rows."""

    @classmethod
    def of(cls, columns: Floats, design: Design) -> "Controls":
        if design.seed is not None or design.exact:
            raise InputError("known scores cannot correct a mean over crossed factors, or an exact one")
        sizes = np.ptp(columns, axis=0)
        scaled = (columns - columns[0]) / np.where(sizes > 0, sizes, 1)
        return cls(scaled, design.blocking.row_weights @ scaled / design.rows)


@dataclass(frozen=True)
class Corrected:
    interval: Interval
    worth: float
    """How many units of the ordinary estimate each scored unit is worth; 1 if nothing was corrected."""
    slopes: Floats
    """β, for columns that are scaled to a range of 1."""


@np.errstate(all="ignore")
def corrected(request: Request, design: Design, controls: Controls, rows: Codes) -> Corrected | None:
    """The interval of a sum of means on `design`, whose rows are these `rows` of `controls`.

    None where the ordinary interval is the answer: every unit is scored, or too few are to fit β on.
    """
    sample, blocking = Sample(request.statistic, design), design.blocking
    if (y := sample.column) is None:
        raise InputError("known scores can correct only a mean, or a difference of means")
    f, share = controls.columns[rows], len(rows) / len(controls.columns)
    freedom = blocking.blocks - blocking.strata
    enough = freedom >= _BLOCKS_PER_COEFFICIENT * (f.shape[1] + 1)
    if share == 1 or not enough or np.count_nonzero(np.abs(y - np.median(y)) > sample.rounding) <= _FEW:
        return None

    # The fit is to the sums of whole blocks, as it is their variance that the interval carries.
    scale = float(np.ptp(y))
    centred = np.column_stack([_centred(column, blocking) for column in (y / scale, *f.T)])
    sums = np.column_stack([np.bincount(blocking.block, each * blocking.row_weights) for each in centred.T])
    products = sums.T @ sums
    inverse = np.linalg.pinv(products[1:, 1:], rcond=1e-10, hermitian=True)
    beta, gap = inverse @ products[1:, 0], controls.means - blocking.row_weights @ f / design.rows
    value = sample.value + scale * float(beta @ gap)

    # Residuals are smaller than the errors that they stand for, and β has an error of its own.
    coefficients = float(np.trace(inverse @ products[1:, 1:]))
    growth = 1 + (1 - share) * coefficients / (freedom - coefficients)
    growth *= 1 + float(gap @ inverse @ gap) * design.rows**2 / blocking.blocks
    explained = float(beta @ products[1:, 0] / products[0, 0]) if products[0, 0] else 0.0

    # These have the formula's variance, so the ordinary interval of their mean brings its guards along.
    fitted = centred[:, 1:] @ beta
    errors = scale * (sqrt(growth) * (centred[:, 0] - fitted) + sqrt(share) * fitted)
    [around] = intervals([replace(request, statistic=Statistic.of(Mean(errors)))], design, Resampling())
    if around.low is None or around.high is None:
        return None
    # A column that has matched y on every scored unit may still fail on units of a kind that was missed.
    unseen = (1 - share) * unseen_share(blocking.blocks, request.level) * min(scale, magnitude(y))
    low, high = value + min(around.low, -unseen), value + max(around.high, unseen)
    interval = Interval(value, low, high, design.n, construction=CORRECTED)
    return Corrected(interval, 1 / (growth * (1 - explained) + share * explained), scale * beta)


def _centred(column: Floats, blocking: Blocking) -> Floats:
    """Each row's distance from the mean of its stratum."""
    return column - (np.bincount(blocking.stratum, column) / blocking.stratum_mass)[blocking.stratum]
