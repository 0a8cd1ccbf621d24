"""What an interval is read against, and the two drawn in characters."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from antehoc.report.numerals import as_planned
from antehoc.verdict.outcome import Estimate

WIDTH = 64


@dataclass(frozen=True)
class Reference:
    """A preset's no effect, margin and direction; or else the thresholds of a plan's own rules."""

    null: float | None = None
    margin: tuple[float, float] | None = None
    better: str | None = None
    thresholds: Sequence[float] = ()

    @property
    def lines(self) -> list[float]:
        return [*self.thresholds, *([] if self.null is None else [self.null])]

    @property
    def numbers(self) -> list[float]:
        return [*self.lines, *(self.margin or ())]


def draw_interval(estimate: Estimate, reference: Reference) -> Text:
    """The interval above an axis that marks the reference. Empty if there is no interval.

    >>> print(draw_interval(Estimate(0.03, 0.01, 0.05, n=50), Reference(0, (-0.02, 0.02))))
                                ├───────────────●───────────────┤
    ────[━━━━━━━━━━━━━━━┿━━━━━━━━━━━━━━━]───────────────────────────
      -0.02             0              0.02
    """
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return Text()
    column = _columns([estimate.low, estimate.value, estimate.high, *reference.numbers])

    bar = [" "] * WIDTH
    low, high = column[estimate.low], column[estimate.high]
    bar[low : high + 1] = "─" * (high + 1 - low)
    bar[low], bar[high], bar[column[estimate.value]] = "├", "┤", "●"

    axis = ["─"] * WIDTH
    if reference.margin:
        first, last = sorted(column[end] for end in reference.margin)
        axis[first : last + 1] = "━" * (last + 1 - first)
        axis[first], axis[last] = "[", "]"
    for line in reference.lines:
        axis[column[line]] = "┿" if axis[column[line]] == "━" else "┼"

    labels = _labels({column[mark]: as_planned(mark) for mark in sorted(reference.numbers)})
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
