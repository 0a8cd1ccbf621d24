"""Ranges of ranks, one system below another."""

from collections.abc import Sequence

from antehoc.report.document.figures.drawing import Dot, Drawing, Label, Mark, Stroke, room_for, shortened
from antehoc.report.document.figures.scale import Scale
from antehoc.verdict.ranks import Place

_LONGEST_NAME = 29
_PITCH = 17
_TOP = 24


def rank_ranges(places: Sequence[Place], systems: int) -> Drawing:
    """A bar for each range and a dot for each rank. The axis is on top, where a long list starts."""
    scale, bottom = Scale(1, systems, padding=0.02), _TOP + _PITCH * len(places)
    marks: list[Mark] = []
    for tick in (1, *(tick for tick in scale.ticks() if tick % 1 == 0 and scale(tick) > 0.15)):
        marks += [
            Stroke(scale(tick), _TOP - 6, scale(tick), bottom, "faint"),
            Label(scale(tick), 12, f"{tick:g}"),
        ]
    names = [shortened(place.name, _LONGEST_NAME) for place in places]
    for at, (place, name) in enumerate(zip(places, names, strict=True)):
        y, leads = _TOP + _PITCH * (at + 0.5), place.could_be_best
        marks += [
            Stroke(scale(place.rank_low), y, scale(place.rank_high), y, "good" if leads else "plain", 2),
            Dot(scale(place.rank), y, "good" if leads else "plain", 3.5),
            Label(0, y + 4, name, "text", "end", shift=-8, bold=leads),
        ]
    return Drawing(marks, bottom + 4, left=room_for(names), right=10)
