"""Estimates drawn against no effect and the margin."""

from collections.abc import Sequence
from dataclasses import dataclass

from antehoc.report.document.figures.drawing import (
    PHONE_WIDTH,
    Anchor,
    Box,
    Dot,
    Drawing,
    Ink,
    Label,
    Mark,
    Stroke,
    room_for,
    shortened,
)
from antehoc.report.document.figures.scale import Scale, axis
from antehoc.report.interval import Reference
from antehoc.report.numerals import as_planned, minus

_LONGEST_BESIDE = 14
_LONGEST_ABOVE = 44
_LONGEST_END = 9  # a phone would cut digits off a longer one


@dataclass(frozen=True)
class Row:
    name: str
    written: str
    """The value in digits."""
    value: float | None
    ends: tuple[float, float] | None = None
    ink: Ink = "plain"

    @property
    def numbers(self) -> list[float]:
        return [] if self.value is None else [self.value, *(self.ends or ())]


def interval(row: Row, written_ends: tuple[str, str], reference: Reference) -> Drawing:
    """One estimate, large, with its value above it and its ends beside it."""
    scale, y = _scale([row], reference, padding=0.17), 62
    marks = [*_backdrop(scale, reference, 22, 88), *axis(scale, 88), *_estimate(scale, row, y, weight=1.5)]
    if reference.null is not None and not reference.margin:
        marks.append(Label(scale(reference.null), 14, "no effect"))
    if row.value is not None:
        marks.append(Label(scale(row.value), y - 14, row.written, "text", bold=True))
    if row.ends and max(map(len, written_ends)) <= _LONGEST_END:
        marks.append(Label(scale(row.ends[0]), y + 4, written_ends[0], "text", "end", shift=-7))
        marks.append(Label(scale(row.ends[1]), y + 4, written_ends[1], "text", "start", shift=7))
    return Drawing([*marks, *_legend(row.name, reference, 124)], 130)


def forest(title: str, rows: Sequence[Row], reference: Reference) -> Drawing:
    """Several estimates on one axis. Names too long to stand beside their rows stand above them."""
    scale = _scale(rows, reference, padding=0.08)
    is_beside = all(len(row.name) <= _LONGEST_BESIDE for row in rows)
    left = room_for([row.name for row in rows]) if is_beside else 0
    right = room_for([row.written for row in rows])
    pitch, top = 22 if is_beside else 38, 22 if reference.margin or reference.thresholds else 2
    bottom = top + pitch * len(rows) + 6
    marks = [*_backdrop(scale, reference, top, bottom), *axis(scale, bottom, left + right)]
    for at, row in enumerate(rows, start=1):
        y = top + pitch * at - 8
        name = (
            Label(0, y + 4, row.name, "text", "end", shift=-8)
            if is_beside
            else Label(0, y - 10, shortened(row.name, _LONGEST_ABOVE), "text", "start")
        )
        marks += [Stroke(0, y, 1, y, "faint"), *_estimate(scale, row, y), name]
        marks.append(Label(1, y + 4, row.written, "quiet", "start", shift=8))
    return Drawing([*marks, *_legend(title, reference, bottom + 36, left + right)], bottom + 42, left, right)


def _scale(rows: Sequence[Row], reference: Reference, padding: float) -> Scale:
    """A ratio gets a logarithmic axis, on which half and double are equally far from no effect."""
    numbers = [*reference.numbers, *(number for row in rows for number in row.numbers)]
    return Scale.around(numbers, padding, log=reference.null == 1)


def _estimate(scale: Scale, row: Row, y: float, weight: float = 1) -> list[Mark]:
    marks: list[Mark] = []
    if row.ends:
        low, high = map(scale, row.ends)
        marks.append(Stroke(low, y, high, y, row.ink, 2 * weight))
        marks += [Stroke(x, y - 4 * weight, x, y + 4 * weight, row.ink, 1.5) for x in (low, high)]
    return marks if row.value is None else [*marks, Dot(scale(row.value), y, row.ink, 4 * weight)]


def _backdrop(scale: Scale, reference: Reference, top: float, bottom: float) -> list[Mark]:
    marks: list[Mark] = []
    if reference.margin:
        left, right = map(scale, reference.margin)
        marks.append(Box(left, top, right, bottom, "quiet", opacity=0.14))
    marks += [Stroke(scale(line), top, scale(line), bottom, "quiet", dashed=True) for line in reference.lines]
    if reference.margin:
        marks.append(_title(scale, "margin ", " to ", reference.margin))
    elif reference.thresholds:
        noun = "threshold " if len(reference.thresholds) == 1 else "thresholds "
        marks.append(_title(scale, noun, ", ", reference.thresholds))
    return marks


def _title(scale: Scale, noun: str, link: str, numbers: Sequence[float]) -> Label:
    """Centred over what it names, unless that would push it off a narrow screen."""
    left, right = scale(min(numbers)), scale(max(numbers))
    middle = (left + right) / 2
    place: tuple[float, Anchor] = (
        (left, "start") if middle < 0.3 else (right, "end") if middle > 0.7 else (middle, "middle")
    )
    text = noun + link.join(minus(as_planned(number)) for number in numbers)
    return Label(place[0], 14, text, anchor=place[1])


def _legend(title: str, reference: Reference, y: float, gutters: float = 0) -> list[Mark]:
    """The axis's title, between the words that say which way is better."""
    if reference.better is None:
        return [Label(0.5, y, shortened(title, 40), "text")]
    left, right = ("worse", "better") if reference.better == "higher" else ("better", "worse")
    sides: list[Mark] = [Label(0, y, f"← {left}", anchor="start"), Label(1, y, f"{right} →", anchor="end")]
    fits = room_for([title]) + 2 * room_for([f"← {left}"]) <= PHONE_WIDTH - gutters
    return [*sides, Label(0.5, y, title, "text")] if fits else sides
