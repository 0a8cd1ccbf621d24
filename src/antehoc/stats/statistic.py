"""A statistic: aggregates of columns, and the arithmetic that joins them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from antehoc.stats.aggregates import Aggregate, Mean
from antehoc.stats.arrays import Floats

Combine = Callable[[Sequence[Floats]], Floats]


@dataclass(frozen=True, eq=False)
class Statistic:
    """`combine` takes one array for each aggregate and works on them element by element.

    `linear` gives each aggregate's coefficient if `combine` is affine, and `denominators` compute
    whatever `combine` divides by. In an unpaired design, `arms` says whose rows each aggregate holds.
    """

    aggregates: tuple[Aggregate, ...]
    combine: Combine
    linear: tuple[float, ...] | None = None
    denominators: tuple[Combine, ...] = ()
    arms: tuple[tuple[int, ...], ...] = ()

    @property
    def terms(self) -> list[tuple[float, Mean]] | None:
        """Each mean with its coefficient, if the statistic is a sum of such terms and a constant."""
        means = [aggregate for aggregate in self.aggregates if isinstance(aggregate, Mean)]
        if self.linear is None or len(means) < len(self.aggregates):
            return None
        return list(zip(self.linear, means, strict=True))

    @classmethod
    def of(cls, aggregate: Aggregate) -> Self:
        return cls((aggregate,), lambda values: values[0], (1.0,))

    @classmethod
    def difference(cls, first: Aggregate, second: Aggregate) -> Self:
        return cls((first, second), lambda values: values[0] - values[1], (1.0, -1.0))
