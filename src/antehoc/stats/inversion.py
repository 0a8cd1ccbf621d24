"""A p-value from the default interval, for designs that `pairwise` has no closed form for."""

from math import sqrt

from antehoc.stats.design import Design
from antehoc.stats.inference import intervals
from antehoc.stats.request import Request, Resampling
from antehoc.stats.statistic import Statistic

_SMALLEST, _LARGEST = 1e-7, 0.25
_STEPS = 12


def tail_above_zero(statistic: Statistic, design: Design, resampling: Resampling) -> float:
    """A one-sided p-value: the smallest α at which the interval of level 1 − 2α lies above zero.

    A test and an interval are two forms of one thing (Neyman 1937), so this agrees with the interval that
    is shown. It is found by bisection and rounded up by under 0.4%. Any above a quarter is given as 1.

    >>> import numpy as np
    >>> from antehoc.stats import Mean
    >>> round(tail_above_zero(Statistic.of(Mean(np.array([1.0, 2, 3]))), Design(rows=3), Resampling()), 3)
    0.037
    """

    def is_above(tail: float) -> bool:
        [interval] = intervals([Request(statistic, level=1 - 2 * tail)], design, resampling)
        return interval.low is not None and interval.low > 0

    if not is_above(_LARGEST):
        return 1.0
    low, high = _SMALLEST, _LARGEST
    for _ in range(_STEPS):
        middle = sqrt(low * high)
        low, high = (low, middle) if is_above(middle) else (middle, high)
    return high
