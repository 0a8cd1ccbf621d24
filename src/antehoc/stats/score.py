"""Score intervals for right/wrong data, where resampling fails when few pairs disagree.

Each holds the true values θ that a test on n units would not reject, with the variance that θ implies:

    |observed − θ| − 1/(4n) ≤ z √(V(θ) / n)

For one share, V = θ(1 − θ) (Wilson 1927). For a paired difference, V = 2q + θ(1 − θ), where q is the
likeliest share of losses given θ (Tango 1998). Without the 1/(4n), four disagreements that all go one
way would name a winner, which a fair coin does one time in eight.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antehoc.stats.arrays import Floats
from antehoc.stats.request import Ends

_CONTINUITY = 0.25


@lru_cache(maxsize=4096)
def paired(wins: float, losses: float, n: float, z: float) -> Ends:
    """Tango's interval for a paired difference; `wins` and `losses` are shares of the n pairs.

    >>> [round(end, 3) for end in paired(0, 0, 10, 1.96)]
    [-0.312, 0.312]
    """
    return _paired_low(wins, losses, n, z), -_paired_low(losses, wins, n, z)


def single(share: float, n: float, z: float) -> Ends:
    """Wilson's interval for one share.

    A column of 0s and 1s may also be differences that happen to hold no loss. So the interval
    leaves zero only if the paired one does.
    """
    low, high = wilson(share, n, z)
    return low if _paired_low(share, 0, n, z) > 0 else 0.0, high


def wilson(share: float, n: float, z: float) -> Ends:
    def low(observed: float) -> float:
        return _lowest(observed, 0.0, lambda p: p * (1 - p), n, z)

    return low(share), 1 - low(1 - share)


def is_above(gain: Floats, wins: Floats, losses: Floats, n: float, z: float) -> NDArray[np.bool_]:
    """Whether the paired interval's low end is above `gain`, for many samples at once."""

    def root(x: Floats) -> Floats:
        return np.sqrt(np.maximum(x, 0))

    error = root(_paired_variance(wins, losses, root, gain) / n)
    return (gain < -1) | (wins - losses - gain - _CONTINUITY / n > z * error)


def _paired_low(wins: float, losses: float, n: float, z: float) -> float:
    variance = partial(_paired_variance, wins, losses, lambda x: sqrt(max(0.0, x)))
    return _lowest(wins - losses, -1.0, variance, n, z)


def _paired_variance(wins: Any, losses: Any, root: Callable[[Any], Any], gain: Any) -> Any:
    """Of one pair's difference, if the true gain is this. For numbers or arrays, with their square `root`."""
    b = (2 - wins + losses) * gain - wins - losses
    likeliest_losses = (root(b * b + 8 * losses * gain * (1 - gain)) - b) / 4
    return 2 * likeliest_losses + gain * (1 - gain)


def _lowest(observed: float, bound: float, variance: Callable[[float], float], n: float, z: float) -> float:
    """The lowest value above `bound` that is not rejected, by bisection."""
    rejected, kept = bound, observed
    for _ in range(52):
        middle = (rejected + kept) / 2
        if observed - middle - _CONTINUITY / n > z * sqrt(max(0.0, variance(middle)) / n):
            rejected = middle
        else:
            kept = middle
    return rejected
