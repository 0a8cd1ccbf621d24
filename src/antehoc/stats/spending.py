"""The level of each look, such that the intervals of all looks hold together.

By the share t of the units, an error rate α may have spent a part of α·t, and the last look spends the rest
(Lan and DeMets 1983). So clear differences stop within the first few looks, while the last look, on which
close ones depend, is nearly the ordinary one.

The running sum of standardised scores is a Brownian motion in t. Its density on the paths that no look has
yet rejected is carried from look to look by Simpson's rule (Armitage, McPherson and Rowe 1969). Records are
audited against this: a change to it needs a new name.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, erfc, floor, log10, pi, sqrt

import numpy as np

from antehoc.stats.arrays import Floats

_POINTS_PER_SD = 6
_MOST_PANELS = 1000
_LEAST_TAIL = 1e-11  # a level nearer to 1 has too few digits left


@lru_cache(maxsize=256)
def look_levels(shares: tuple[float, ...], level: float, on_the_way: float) -> tuple[float, ...]:
    """The confidence level of each look's own interval, if that part is `on_the_way`.

    Four digits of each tail are kept.

    >>> look_levels((0.5, 1.0), 0.95, on_the_way=0.5)
    (0.9875, 0.95644)
    """
    spent = [(1 - level) * on_the_way * share for share in shares[:-1]] + [1 - level]
    tails = (max(erfc(z / sqrt(2)), _LEAST_TAIL) for z in critical_values(shares, spent))
    return tuple(round(1 - tail, 3 - floor(log10(tail))) for tail in tails)


def critical_values(shares: Sequence[float], spent: Sequence[float]) -> list[float]:
    """The two-sided z of each look, by which so much of the error rate is `spent`. The shares rise to 1.

    >>> shares = [0.2, 0.4, 0.6, 0.8, 1.0]
    >>> [round(z, 2) for z in critical_values(shares, [0.05 * share**2 for share in shares])]
    [3.09, 2.71, 2.47, 2.28, 2.11]
    """
    steps, spends = np.sqrt(np.diff([0.0, *shares])), np.diff([0.0, *spent])
    sums, mass = np.zeros(1), np.ones(1)
    found = []
    for look, share in enumerate(shares):
        bound = _bound(sums, mass, steps[look], spends[look])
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
