"""From numbers to places on an axis, and the round numbers to mark on it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Self

from antehoc.report.document.figures.drawing import PHONE_WIDTH, Label, Mark, Stroke, room_for
from antehoc.report.numerals import minus


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool = False
    padding: float = 0
    """The share of the axis that is left free at each end."""

    @classmethod
    def around(cls, numbers: Iterable[float], padding: float = 0, log: bool = False) -> Self:
        """A scale that holds these finite numbers; logarithmic if asked for and they allow it."""
        given = list(numbers)
        low, high = min(given, default=0.0), max(given, default=0.0)
        return cls(low, high, log and low > 0, padding)

    def __call__(self, number: float) -> float:
        """The number's place, from 0 to 1.

        >>> Scale(0, 4)(1), Scale(0.5, 2, log=True)(1)
        (0.25, 0.5)
        """
        # Halved, so that no difference overflows.
        low, at, high = (math.log(each) if self.log else each / 2 for each in (self.low, number, self.high))
        share = (at - low) / (high - low) if high > low else 0.5
        return self.padding + share * (1 - 2 * self.padding)

    def ticks(self, most: int = 5) -> dict[float, str]:
        """Round numbers on the axis, with their labels.

        >>> list(Scale(-0.012, 0.031).ticks().values())
        ['−0.01', '0', '0.01', '0.02', '0.03']
        >>> list(Scale(0.04, 30, log=True).ticks().values())
        ['0.1', '1', '10']
        """
        low, high = Decimal(repr(float(self.low))), Decimal(repr(float(self.high)))
        if low == high:
            return {self.low: minus(f"{self.low:z.6g}")}
        if self.log and high > 5 * low:
            marks = _decades(low, high, most)
        else:
            spare = 0 if self.log else (high - low) * Decimal(self.padding / 2)
            marks = _multiples(low - spare, high + spare, most)
        is_plain = all(-5 < mark.adjusted() < 6 for mark in marks if mark)
        return {float(mark): _written(mark, is_plain) for mark in marks if math.isfinite(mark)}


def axis(scale: Scale, y: float, gutters: float = 0) -> list[Mark]:
    """A horizontal axis, with as many ticks as a phone has room for. Its labels take 20 pixels below it."""
    choices = [scale.ticks(most) for most in (6, 4, 3, 2)]
    ticks = next((each for each in choices if _fit(each, scale, PHONE_WIDTH - gutters)), choices[-1])
    marks: list[Mark] = [Stroke(0, y, 1, y, "quiet")]
    for number, text in ticks.items():
        x = scale(number)
        marks += [Stroke(x, y, x, y + 4, "quiet"), Label(x, y + 18, text)]
    return marks


def grid(ticks: dict[float, str], y: Callable[[float], float]) -> Iterator[Mark]:
    """A faint line across the plot at each tick of the vertical axis, with its label to the left."""
    for number, text in ticks.items():
        yield Stroke(0, y(number), 1, y(number), "faint")
        yield Label(0, y(number) + 4, text, "quiet", "end", -6)


def _fit(ticks: dict[float, str], scale: Scale, width: float) -> bool:
    return all(
        (scale(right) - scale(left)) * width >= (room_for([ticks[left]]) + room_for([ticks[right]])) / 2
        for left, right in pairwise(ticks)
    )


def _multiples(low: Decimal, high: Decimal, most: int) -> list[Decimal]:
    power = ((high - low) / most).adjusted()
    steps = (Decimal(factor).scaleb(power) for factor in (1, 2, 5, 10, 20))
    step = next(step for step in steps if math.floor(high / step) - math.ceil(low / step) < most)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _decades(low: Decimal, high: Decimal, most: int) -> list[Decimal]:
    powers = range(low.adjusted(), high.adjusted() + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        marks = [Decimal(factor).scaleb(power) for power in powers for factor in factors]
        marks = [mark for mark in marks if low <= mark <= high]
        if len(marks) <= most:
            return marks
    return marks[:: math.ceil(len(marks) / most)]


def _written(mark: Decimal, is_plain: bool) -> str:
    short = mark.normalize()
    return minus(f"{short:,f}" if is_plain or not mark else f"{short:e}".replace("e+", "e"))
