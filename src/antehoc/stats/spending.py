"""The level of each look, such that the intervals of all looks hold together.

By the share t of the units, an error rate α may have spent α·t² (Lan and DeMets 1983; Kim and DeMets
1987). The running sum of standardised scores is a Brownian motion in t. Its density on the paths that no
look has yet rejected is carried from look to look by Simpson's rule (Armitage, McPherson and Rowe 1969).
Records are audited against this: a change to it needs a new name.
"""

from functools import lru_cache
from math import ceil, erfc, floor, log10, pi, sqrt

import numpy as np

from antehoc.stats.arrays import Floats

_POINTS_PER_SD = 6
_MOST_PANELS = 1000
_LEAST_TAIL = 1e-11  # a level nearer to 1 has too few digits left


@lru_cache(maxsize=256)
def look_levels(shares: tuple[float, ...], level: float) -> tuple[float, ...]:
    """The confidence level of each look's own interval. Four digits of each tail are kept.

    >>> look_levels((0.5, 1.0), 0.95)
    (0.9875, 0.95644)
    """
    tails = (max(erfc(z / sqrt(2)), _LEAST_TAIL) for z in critical_values(shares, 1 - level))
    return tuple(round(1 - tail, 3 - floor(log10(tail))) for tail in tails)


def critical_values(shares: tuple[float, ...], alpha: float, power: float = 2) -> list[float]:
    """The two-sided z of each look, which spend `alpha` · share ^ `power`. The shares rise to 1.

    >>> [round(z, 2) for z in critical_values((0.2, 0.4, 0.6, 0.8, 1.0), 0.05)]
    [3.09, 2.71, 2.47, 2.28, 2.11]
    """
    times = np.array([0.0, *shares])
    steps, spent = np.sqrt(np.diff(times)), alpha * np.diff(times**power)
    sums, mass = np.zeros(1), np.ones(1)
    found = []
    for look, share in enumerate(shares):
        bound = _bound(sums, mass, steps[look], spent[look])
        found.append(bound / sqrt(share))
        grid, weights = _simpson(bound, steps[look : look + 2].min())
        density = np.exp(-0.5 * ((grid[:, None] - sums) / steps[look]) ** 2) @ mass
        sums, mass = grid, weights * density / (steps[look] * sqrt(2 * pi))
    return found


def _bound(sums: Floats, mass: Floats, step: float, spend: float) -> float:
    """The size that the sum passes, after one more step, with the chance `spend`."""
    from scipy.special import ndtr

    passed, kept = 0.0, float(sums[-1] + 12 * step)
    for _ in range(48):
        middle = (passed + kept) / 2
        if 2 * (mass @ ndtr((sums - middle) / step)) > spend:
            passed = middle
        else:
            kept = middle
    return kept


def _simpson(bound: float, step: float) -> tuple[Floats, Floats]:
    """Points from −bound to bound, close enough to resolve a normal of sd `step`, and their weights."""
    panels = min(ceil(_POINTS_PER_SD * bound / step), _MOST_PANELS)
    weights = np.tile([2.0, 4.0], panels + 1)[:-1]
    weights[[0, -1]] = 1
    return np.linspace(-bound, bound, 2 * panels + 1), weights * bound / (3 * panels)
