"""What is asked of this package, and what it answers."""

from dataclasses import dataclass
from typing import Final, Literal

from antehoc.stats.statistic import Statistic

Method = Literal["calibrated", "bca", "percentile"]
Draws = Literal["splitmix-1", "numpy"]

FAST_DRAWS: Final = "splitmix-1"


@dataclass(frozen=True)
class Request:
    """One interval to compute."""

    statistic: Statistic
    method: Method = "calibrated"
    level: float = 0.95


@dataclass(frozen=True)
class Resampling:
    """How the resamples of one table are drawn."""

    resamples: int = 10_000
    seed: int = 0
    draws: Draws = FAST_DRAWS


@dataclass(frozen=True)
class Interval:
    """An estimate from `n` units. Either it has both ends, or `cause` says why it has none."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    cause: str | None = None
    construction: str | None = None


class UndefinedError(Exception):
    """The data cannot support an interval; the message becomes its `cause`."""
