"""A line chart in the report's style, for a stage to keep."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from antehoc.errors import InputError
from antehoc.report.document.blocks import Figure
from antehoc.report.document.figures.drawing import (
    Box,
    Curve,
    Dot,
    Drawing,
    Ink,
    Label,
    Mark,
    room_for,
    shortened,
)
from antehoc.report.document.figures.scale import Scale, axis, grid
from antehoc.report.document.html import to_svg

Point = tuple[float, float]
Lines = Mapping[str, Sequence[Point]]

_INKS: tuple[Ink, ...] = ("text", "plain", "good", "bad", "warn", "quiet", "bad", "good", "warn", "plain")
_DOTTED = 5  # later lines have squares
_WIDTH, _PLOT_WIDTH = 620, 380
_TITLE, _PLOT_HEIGHT, _ROW = 32, 170, 20


def chart(panels: Mapping[str, Mapping[str, Iterable[Point]]], x: str = "") -> str:
    """An SVG file's text. Each panel has a title and named lines of (x, y) points; `x` names the shared axis.

    Dots grow along a line, to show its order. A name has the same colour in every panel.

    >>> chart({"Accuracy": {"small": [(1, 0.6), (2, 0.7)], "large": [(1, 0.8)]}}, x="Epochs")[:4]
    '<svg'
    """
    given = {
        title: {name: _points(name, line) for name, line in lines.items()} for title, lines in panels.items()
    }
    names = list(dict.fromkeys(name for lines in given.values() for name in lines))
    if not 0 < len(names) <= len(_INKS):
        raise InputError(f"a chart has 1 to {len(_INKS)} names of lines, and this has {len(names)}")
    across = Scale.around((x for lines in given.values() for line in lines.values() for x, _ in line), 0.04)

    marks: list[Mark] = []
    for place, (title, lines) in enumerate(given.items()):
        top = place * (_TITLE + _PLOT_HEIGHT)
        marks += [Label(0, top + 24, shortened(title, 50), "text", "start", bold=True)]
        marks += _panel(lines, names, across, bottom=top + _TITLE + _PLOT_HEIGHT)
    left = room_for([mark.text for mark in marks if isinstance(mark, Label) and mark.anchor == "end"])
    for style, name in enumerate(names):
        y = _TITLE + 10 + style * _ROW
        marks += [_marker(1.06, y, style, 4), Label(1.06, y + 4, shortened(name, 24), "text", "start", 10)]
    bottom = len(given) * (_TITLE + _PLOT_HEIGHT)
    marks += [*axis(across, bottom), Label(0.5, bottom + 36, shortened(x, 50), "text")]
    drawing = Drawing(marks, bottom + 44, left, _WIDTH - _PLOT_WIDTH, left + _WIDTH)
    return to_svg(Figure("; ".join(given), drawing)) + "\n"


def _points(name: str, line: Iterable[Point]) -> list[Point]:
    points = [(float(x), float(y)) for x, y in line]
    for point in points:
        if not all(map(math.isfinite, point)):
            raise InputError(f'the line "{name}" has the point {point}; a chart takes finite numbers')
    return points


def _panel(lines: Lines, names: Sequence[str], across: Scale, bottom: float) -> Iterator[Mark]:
    heights = Scale.around((y for line in lines.values() for _, y in line), 0.06)

    def up(value: float) -> float:
        return bottom - heights(value) * _PLOT_HEIGHT

    yield from grid(heights.ticks(), up)
    for name, line in lines.items():
        style, points = names.index(name), [(across(x), up(y)) for x, y in line]
        yield Curve(points, _INKS[style])
        for place, point in enumerate(points, start=1):
            yield _marker(*point, style, radius=round(1.5 + 3.5 * place / len(points), 1))


def _marker(x: float, y: float, style: int, radius: float) -> Mark:
    ink, half = _INKS[style], radius / _PLOT_WIDTH
    if style < _DOTTED:
        return Dot(x, y, ink, radius)
    return Box(x - half, y - radius, x + half, y + radius, ink)
