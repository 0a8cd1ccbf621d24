"""The aggregates, in three families.

A *moment* aggregate is a function of the means of a few columns: `columns` makes them, and `finish`
takes their means, as (columns, ...), with the number of rows behind them. A *ranked* aggregate is the
mean of the sorted scores inside a `window`, measured in rows. Both forms extend to weighted rows.
A *corpus* aggregate is any other function of weighted rows, such as AUC or BLEU.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from antehoc.errors import InputError
from antehoc.stats.arrays import Codes, Floats, magnitude, origin
from antehoc.stats.measures import Measuring


@dataclass(frozen=True, eq=False)
class Mean:
    """`signed` says that x could have been negative, as a difference can, even where no row is."""

    x: Floats
    signed: bool = False
    width = 1

    @cached_property
    def _origin(self) -> float:
        return origin(self.x)

    def columns(self) -> list[Floats]:
        return [self.x - self._origin if self._origin else self.x]

    def finish(self, means: Floats, rows: Floats) -> Floats:
        return self._origin + means[0] if self._origin else means[0]


@dataclass(frozen=True, eq=False)
class Var:
    """The variance, divided by n − 1."""

    x: Floats
    width = 2

    @cached_property
    def _scale(self) -> np.float64:
        return np.ptp(self.x)

    def columns(self) -> list[Floats]:
        z = _standardise(self.x)
        return [z, z * z]

    def finish(self, means: Floats, rows: Floats) -> Floats:
        return _variance(means[0], means[1]) * rows / (rows - 1) * self._scale**2


@dataclass(frozen=True, eq=False)
class Corr:
    """Pearson's correlation."""

    x: Floats
    y: Floats
    width = 5

    def columns(self) -> list[Floats]:
        u, v = _standardise(self.x), _standardise(self.y)
        return [u, v, u * u, v * v, u * v]

    def finish(self, means: Floats, rows: Floats) -> Floats:
        u, v, uu, vv, uv = means
        spread = np.sqrt(_variance(u, uu) * _variance(v, vv))
        return np.where(spread > 0, np.clip((uv - u * v) / spread, -1, 1), np.nan)


@dataclass(frozen=True, eq=False)
class Worst:
    """The lowest mean among the groups of `by`. A resample is judged on the groups that it holds."""

    x: Floats
    by: Codes

    @cached_property
    def groups(self) -> Codes:
        return np.unique(self.by)

    @property
    def width(self) -> int:
        return 2 * len(self.groups)

    @cached_property
    def _origin(self) -> float:
        return origin(self.x)

    def columns(self) -> list[Floats]:
        members = (self.by == self.groups[:, None]).astype(float)
        return [*(members * (self.x - self._origin)), *members]

    def finish(self, means: Floats, rows: Floats) -> Floats:
        totals, shares = np.split(means, 2)
        present = shares > 1e-14  # taking a group's only unit away can leave rounding error behind
        return self._origin + np.where(present, totals / shares, np.inf).min(axis=0)


@dataclass(frozen=True, eq=False)
class Quantile:
    """A window one row wide, which interpolates linearly between two neighbouring scores."""

    x: Floats
    q: float

    def __post_init__(self) -> None:
        if not 0 <= self.q <= 1:
            raise InputError(f"a quantile lies between 0 and 1, not at {self.q:g}")

    def window(self, rows: Floats) -> tuple[Floats, Floats]:
        start = (rows - 1) * self.q
        return start, start + 1


@dataclass(frozen=True, eq=False)
class Iqm:
    """The interquartile mean. Like `scipy.stats.trim_mean`, it cuts ⌊n/4⌋ rows from each end."""

    x: Floats

    def window(self, rows: Floats) -> tuple[Floats, Floats]:
        cut = np.floor(rows / 4)
        return cut, rows - cut


@dataclass(frozen=True, eq=False)
class Corpus:
    """A metric of a whole set of rows. Each input is (rows,), or (rows, repeats) if repeats are averaged."""

    name: str
    inputs: tuple[Floats, ...]
    measure: Measuring
    bounds: tuple[float, float] | None = None
    leverage: Callable[..., float] | None = None
    """From the inputs to how far one row of a rare class could move the metric; 0 if no class is rare."""


Moment = Mean | Var | Corr | Worst
Ranked = Quantile | Iqm
Aggregate = Moment | Ranked | Corpus


def scores(aggregate: Aggregate) -> tuple[Floats, ...]:
    if isinstance(aggregate, Corpus):
        return aggregate.inputs
    return (aggregate.x, aggregate.y) if isinstance(aggregate, Corr) else (aggregate.x,)


def resolution(aggregate: Aggregate, value: float) -> float:
    """The size of the numbers whose rounding errors end up in this aggregate's value."""
    if isinstance(aggregate, Corr):
        return 1.0
    return abs(value) if isinstance(aggregate, Var | Ranked | Corpus) else magnitude(aggregate.x)


def _standardise(x: Floats) -> Floats:
    shifted = x - origin(x)
    return (shifted - shifted.mean()) / (np.ptp(x) or 1)


def _variance(mean: Floats, mean_square: Floats) -> Floats:
    """Exactly zero for a constant resample, whichever way its sums were rounded."""
    variance = mean_square - mean * mean
    return np.where(variance <= 1e-13 * mean_square, 0.0, variance)
