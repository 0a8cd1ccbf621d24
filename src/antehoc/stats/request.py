"""What is asked of this package, and what it answers."""

from dataclasses import dataclass
from typing import get_args

from antehoc.errors import InputError, suggest
from antehoc.methods import FAST_DRAWS, Draws, Method
from antehoc.stats.statistic import Statistic

Ends = tuple[float, float]


@dataclass(frozen=True)
class Request:
    """One interval to compute."""

    statistic: Statistic
    method: Method = "calibrated"
    level: float = 0.95

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(
                f'there is no interval "{self.method}"; {suggest(self.method, get_args(Method))}'
            )
        if not 1e-12 < self.level < 1 - 1e-12:
            raise InputError(f"a level lies between 0 and 1, as 0.95 does; {self.level:g} does not")


@dataclass(frozen=True)
class Resampling:
    """How the resamples of one table are drawn."""

    resamples: int = 10_000
    seed: int = 0
    draws: Draws = FAST_DRAWS
    one_tally: bool = False
    """Tally rows by all the requests' columns at once, as format 1 did, so that each sways the others."""

    def __post_init__(self) -> None:
        if self.draws not in get_args(Draws):
            raise InputError(f'there are no draws "{self.draws}"; {suggest(self.draws, get_args(Draws))}')
        if self.resamples < 1 or self.seed < 0:
            raise InputError("resamples must be 1 or more, and the seed 0 or more")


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
