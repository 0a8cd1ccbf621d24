"""Training curves on shared axes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from antehoc.report.document.figures.drawing import Curve, Dot, Drawing, Ink, Label, Mark, room_for, shortened
from antehoc.report.document.figures.scale import Scale, axis, grid
from antehoc.stats.arrays import Floats

_TOP, _BOTTOM = 30, 150
_STRETCHES = 80
_LOG_FROM_RATIO = 30


@dataclass(frozen=True, eq=False)
class Trace:
    steps: Floats
    values: Floats
    ink: Ink = "plain"


def height_scale(traces: Iterable[Trace]) -> Scale:
    """One scale for several panels, logarithmic if the values span orders of magnitude."""
    finite = [trace.values[np.isfinite(trace.values)] for trace in traces]
    ends = [float(end) for values in finite if len(values) for end in (values.min(), values.max())]
    return Scale.around(ends, 0.04, log=bool(ends) and max(ends) > _LOG_FROM_RATIO * min(ends))


def panel(title: str, below: str, traces: Sequence[Trace], heights: Scale) -> Drawing:
    """A cross at the top marks where a curve first stops being a number."""
    placed = [(trace, np.isfinite(trace.steps)) for trace in traces]
    steps = [trace.steps[known] for trace, known in placed if known.any()]
    across = Scale.around([float(end) for each in steps for end in (each.min(), each.max())], 0.02)

    def y(value: float) -> float:
        return _BOTTOM - heights(value) * (_BOTTOM - _TOP)

    ticks = heights.ticks()
    marks: list[Mark] = [Label(0, 14, shortened(title, 36), "text", "start", bold=True), *grid(ticks, y)]
    for trace, known in placed:
        finite = np.isfinite(trace.values)
        at, values = trace.steps[known & finite], trace.values[known & finite]
        points = [(across(float(at[index])), y(float(values[index]))) for index in outline(values)]
        marks.append(Dot(*points[0], trace.ink, 2.5) if len(points) == 1 else Curve(points, trace.ink))
        for step in trace.steps[known & ~finite][:1].tolist():
            marks.append(Label(across(step), _TOP + 2, "×", "bad", bold=True))
    left, right = room_for(list(ticks.values())), 22
    marks += [*axis(across, _BOTTOM, left + right), Label(0.5, _BOTTOM + 34, shortened(below, 40))]
    return Drawing(marks, _BOTTOM + 40, left, right, width=340)


def outline(values: Floats, stretches: int = _STRETCHES) -> list[int]:
    """The points to draw: both ends, and the lowest and highest of each stretch, so no spike is lost.

    >>> outline(np.array([5.0, 4, 9, 3, 3, 2, 2, 2, 1, 1]), stretches=2)
    [0, 2, 3, 5, 8, 9]
    """
    if len(values) <= 2 * stretches:
        return list(range(len(values)))
    edges = np.linspace(0, len(values), stretches + 1).astype(int).tolist()
    kept = {0, len(values) - 1}
    for start, end in pairwise(edges):
        kept |= {start + int(values[start:end].argmin()), start + int(values[start:end].argmax())}
    return sorted(kept)
