"""An interval in digits, and drawn against its margin."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.text import Text

from antehoc.verdict.outcome import Estimate

WIDTH = 64
_MOST_DIGITS = 17


class Figures(NamedTuple):
    value: str
    low: str
    high: str


def figures(estimate: Estimate, marks: Iterable[float] = ()) -> Figures:
    """The value and ends, with enough digits to show on which side of every mark each lies.

    >>> figures(Estimate(0.0312, 0.02004, 0.0431, n=50), marks=[0, 0.02])
    Figures(value='0.03120', low='0.02004', high='0.04310')
    """
    numbers = [estimate.value, estimate.low, estimate.high]
    written = iter(digits([number for number in numbers if number is not None], marks))
    return Figures(*("undefined" if number is None else next(written) for number in numbers))


def digits(numbers: Sequence[float], marks: Iterable[float] = ()) -> list[str]:
    """The numbers in one format: three figures of the largest, two of their spread, and more near a mark."""
    largest = max(map(abs, numbers), default=0.0)
    if not largest:
        return ["0"] * len(numbers)
    size, spread, marks = math.floor(math.log10(largest)), max(numbers) - min(numbers), list(marks)
    least = max(3, size - math.floor(math.log10(spread)) + 2 if 1e-14 * largest < spread < math.inf else 0)
    for count in range(least, _MOST_DIGITS + 1):
        form = f".{max(0, count - 1 - size)}f" if -5 <= size < 15 else f".{count - 1}e"
        written = [format(number + 0.0, form) for number in numbers]
        if all(
            _sides(float(text), marks) == _sides(n, marks) for text, n in zip(written, numbers, strict=True)
        ):
            return written
    return [repr(number) for number in numbers]


def percent(level: float) -> str:
    """A confidence level, to two decimals unless it takes more to tell it from certainty.

    >>> percent(0.95), percent(1 - 0.05 / 3), percent(0.99995)
    ('95%', '98.33%', '99.995%')
    """
    return f"{100 * level:.{4 if level < 0.999 else 8}g}%"


def _sides(number: float, marks: list[float]) -> list[int]:
    return [(number > mark) - (number < mark) for mark in marks]


def draw_interval(estimate: Estimate, null: float | None, bounds: Sequence[float] | None = None) -> Text:
    """The interval above an axis that marks no effect and the margin. Empty if there is no interval.

    >>> print(draw_interval(Estimate(0.03, 0.01, 0.05, n=50), 0, (-0.02, 0.02)))
                                ├───────────────●───────────────┤
    ────[━━━━━━━━━━━━━━━┿━━━━━━━━━━━━━━━]───────────────────────────
      -0.02             0              0.02
    """
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return Text()
    marks = [*([] if null is None else [null]), *(bounds or ())]
    column = _columns([estimate.low, estimate.value, estimate.high, *marks])

    bar = [" "] * WIDTH
    low, high = column[estimate.low], column[estimate.high]
    bar[low : high + 1] = "─" * (high + 1 - low)
    bar[low], bar[high], bar[column[estimate.value]] = "├", "┤", "●"

    axis = ["─"] * WIDTH
    if bounds:
        first, last = column[min(bounds)], column[max(bounds)]
        axis[first : last + 1] = "━" * (last + 1 - first)
        axis[first], axis[last] = "[", "]"
    if null is not None:
        axis[column[null]] = "┿" if axis[column[null]] == "━" else "┼"

    labels = _labels({column[mark]: f"{mark + 0.0:.12g}" for mark in sorted(marks)})
    return Text.assemble(
        ("".join(bar).rstrip(), "bold"), "\n", ("".join(axis), "dim"), "\n", labels, no_wrap=True
    )


def _columns(numbers: list[float]) -> dict[float, int]:
    """A column for each number, to scale, but never the same one for two: their order is the verdict."""
    ordered = sorted(set(numbers))
    edge, span = 4, ordered[-1] / 2 - ordered[0] / 2
    columns: list[int] = []
    for at, number in enumerate(ordered):
        share = (number / 2 - ordered[0] / 2) / span if span else 0.5
        wanted = min(edge + round(share * (WIDTH - 2 * edge)), WIDTH - edge - (len(ordered) - 1 - at))
        columns.append(max(wanted, columns[-1] + 1) if columns else wanted)
    return dict(zip(ordered, columns, strict=True))


def _labels(texts: dict[int, str]) -> str:
    """Each label centred on its column, or just after the label before."""
    line = ""
    for column, text in texts.items():
        start = column - (len(text) - 1) // 2
        line = line.ljust(max(start, len(line) + bool(line))) + text
    return line
