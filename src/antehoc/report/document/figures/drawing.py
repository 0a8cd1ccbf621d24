"""The marks that a figure is made of.

`x` is a share of the plot's width and `y` is in pixels from the top. So a figure stretches to any
screen while its text keeps its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Ink = Literal["text", "quiet", "faint", "plain", "good", "bad", "warn"]
Anchor = Literal["start", "middle", "end"]
COLOURS: dict[Ink, str] = {
    "text": "#1c1f23",
    "quiet": "#5f6670",
    "faint": "#e2e4e7",
    "plain": "#2b5c8f",
    "good": "#17694a",
    "bad": "#b3261e",
    "warn": "#8f5b00",
}

# Generous for the usual sans-serif faces at the size of a label, since SVG cannot measure text.
CHARACTER_WIDTH = 7.2
# The narrowest page on which labels must not collide.
PHONE_WIDTH = 340


@dataclass(frozen=True)
class Stroke:
    x1: float
    y1: float
    x2: float
    y2: float
    ink: Ink
    width: float = 1
    dashed: bool = False


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float
    ink: Ink
    opacity: float = 1


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    ink: Ink
    radius: float = 4


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    ink: Ink = "quiet"
    anchor: Anchor = "middle"
    shift: float = 0
    """Pixels to the right of `x`."""
    bold: bool = False


@dataclass(frozen=True)
class Curve:
    points: Sequence[tuple[float, float]]
    ink: Ink


Mark = Stroke | Box | Dot | Label | Curve


@dataclass(frozen=True)
class Drawing:
    marks: Sequence[Mark]
    height: float
    left: float = 0
    """Pixels beside the plot, for labels."""
    right: float = 0
    width: float = 560
    """Of the whole drawing, when it is a file of its own."""


def room_for(texts: Sequence[str]) -> float:
    return round(CHARACTER_WIDTH * max(map(len, texts), default=0) + 10)


def shortened(text: str, most: int) -> str:
    """Long names tend to differ at either end, so the middle goes.

    >>> shortened("resnet50-baseline-seed-12", 15)
    'resnet5…seed-12'
    """
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"
