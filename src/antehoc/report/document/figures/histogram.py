"""How the units' differences are spread. The drawing's size does not grow with their number."""

import math

import numpy as np

from antehoc.report.document.figures.drawing import Box, Drawing, Label, Stroke, room_for, shortened
from antehoc.report.document.figures.scale import Scale, axis, grid
from antehoc.stats.arrays import Floats

_TOP, _BOTTOM = 20, 130
_BINS = 40
_MOST_LABELLED = 11


def histogram(title: str, values: Floats, null: float | None) -> Drawing:
    """Right-or-wrong scores give a few distinct differences; each of those gets a bar of its own."""
    scale = Scale.around([values.min(), values.max(), *([] if null is None else [null])], padding=0.06)
    places = np.array([scale(value) for value in values.tolist()]).round(9)
    centres, counts = np.unique(places, return_counts=True)
    width = float(np.diff(centres).min(initial=1))
    if width < 1 / _BINS:
        counts, edges = np.histogram(places, min(_BINS, 2 * math.isqrt(len(places))))
        centres, width = (edges[1:] + edges[:-1]) / 2, float(edges[1] - edges[0])
    half, heights = min(0.46 * width, 0.05), Scale(0, max(int(counts.max()), 4))
    is_labelled = len(centres) <= _MOST_LABELLED and width > 0.07

    def y(count: float) -> float:
        return _BOTTOM - heights(count) * (_BOTTOM - _TOP)

    ticks = {} if is_labelled else heights.ticks(4)
    marks = list(grid(ticks, y))
    if null is not None:
        marks.append(Stroke(scale(null), _TOP, scale(null), _BOTTOM, "quiet", dashed=True))
    for centre, count in zip(centres.tolist(), counts.tolist(), strict=True):
        top = min(y(count), _BOTTOM - 2)  # a lone outlier must stay visible
        marks += [Box(centre - half, top, centre + half, _BOTTOM, "plain", 0.85)] if count else []
        marks += [Label(centre, top - 5, f"{count:,}")] if is_labelled and count else []
    left = room_for(list(ticks.values())) if ticks else 0
    marks += [*axis(scale, _BOTTOM, left), Label(0.5, _BOTTOM + 36, shortened(title, 44), "text")]
    return Drawing(marks, _BOTTOM + 42, left=left)
