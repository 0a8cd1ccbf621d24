"""Numbers as a report writes them: as short as can be, and never on the wrong side of a threshold."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from antehoc.verdict.outcome import Estimate

UNDEFINED = "undefined"
_MOST_DIGITS = 17


class Numerals(NamedTuple):
    value: str
    low: str
    high: str

    def __str__(self) -> str:
        return f"{self.value} ({self.low} to {self.high})"


def numerals(estimate: Estimate, marks: Iterable[float] = ()) -> Numerals:
    """The value and ends, with enough digits to show on which side of every mark each lies.

    >>> print(numerals(Estimate(0.0312, 0.02004, 0.0431, n=50), marks=[0, 0.02]))
    0.03120 (0.02004 to 0.04310)
    """
    return Numerals(*digits([estimate.value, estimate.low, estimate.high], marks))


def digits(
    numbers: Iterable[float | None], marks: Iterable[float] = (), like: Iterable[float | None] = ()
) -> list[str]:
    """The numbers in one format: three figures of the largest, two of their spread, and more near a mark.

    With `like`, it is the format of those numbers.

    >>> digits([0.5, None, 12.25])
    ['0.5', 'undefined', '12.2']
    """
    given = list(numbers)
    known = [number for number in list(like) or given if number is not None]
    form = _form(known, list(marks))
    return [UNDEFINED if number is None else format(number + 0.0, form) for number in given]


def _form(numbers: list[float], marks: list[float]) -> str:
    largest = max(map(abs, numbers), default=0.0)
    if not largest:
        return ".0f"
    size, spread = math.floor(math.log10(largest)), max(numbers) - min(numbers)
    least = max(3, size - math.floor(math.log10(spread)) + 2 if 1e-14 * largest < spread < math.inf else 0)
    for count in range(least, _MOST_DIGITS + 1):
        form = f".{max(0, count - 1 - size)}f" if -5 <= size < 15 else f".{count - 1}e"
        if all(_sides(float(format(number, form)), marks) == _sides(number, marks) for number in numbers):
            return form
    return ""  # as `repr` writes them


def _sides(number: float, marks: list[float]) -> list[int]:
    return [(number > mark) - (number < mark) for mark in marks]


def as_planned(mark: float) -> str:
    """A margin or threshold as the plan gave it, without what arithmetic has added.

    >>> as_planned(0.1 + 0.2), as_planned(-0.0)
    ('0.3', '0')
    """
    return f"{mark:z.12g}"


def percent(level: float) -> str:
    """A confidence level, to two decimals unless it takes more to tell it from certainty.

    >>> percent(0.95), percent(1 - 0.05 / 3), percent(0.99995)
    ('95%', '98.33%', '99.995%')
    """
    return f"{100 * level:.{4 if level < 0.999 else 8}g}%"


def minus(number: str) -> str:
    """With a printer's minus sign. The terminal keeps the hyphen, so that its numbers can be pasted."""
    return f"−{number[1:]}" if number.startswith("-") else number
