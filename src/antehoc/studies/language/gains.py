"""Find the gain at which a measured quantity reaches a target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt


@dataclass(frozen=True)
class Match:
    gain: float | None
    """None if the grid never crossed the target, or bisection did not come within the tolerance."""
    monotone: bool
    """Whether the measurements on the grid only rose or only fell."""
    history: tuple[tuple[float, float], ...]
    """Every (gain, measurement), the grid first."""


def match_gain(
    measure: Callable[[float], float],
    target: float,
    grid: Sequence[float],
    tolerance: float = 0.01,
    steps: int = 40,
) -> Match:
    """Measure a rising grid of positive gains, then bisect, on a log scale, its first interval that crosses.

    >>> round(match_gain(lambda gain: gain**2, 9, [1, 10, 100], tolerance=1e-6).gain, 4)
    3.0
    """
    history = [(float(gain), measure(float(gain))) for gain in grid]
    changes = [after - before for (_, before), (_, after) in pairwise(history)]
    monotone = all(change >= 0 for change in changes) or all(change <= 0 for change in changes)

    def close(value: float) -> bool:
        return abs(value - target) <= tolerance * abs(target)

    def straddle(one: float, other: float) -> bool:
        return (one - target) * (other - target) <= 0

    crossing = next((ends for ends in pairwise(history) if straddle(ends[0][1], ends[1][1])), None)
    if crossing is None:
        return Match(None, monotone, tuple(history))
    low, high = crossing
    for _ in range(steps):
        if close(low[1]) or close(high[1]):
            break
        middle = sqrt(low[0] * high[0])
        history.append((middle, measure(middle)))
        low, high = (low, history[-1]) if straddle(low[1], history[-1][1]) else (history[-1], high)
    gain = next((gain for gain, value in (low, high) if close(value)), None)
    return Match(gain, monotone, tuple(history))
