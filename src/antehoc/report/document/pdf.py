"""A drawing as a PDF file (ISO 32000-1) of two pages: the whole figure, and the figure without its text.

The first has its text in Helvetica, which every viewer has. Publishers ask for embedded fonts, so `tex` takes
the second, and has LaTeX set the labels.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from antehoc.report.document.figures.drawing import (
    COLOURS,
    PHONE_WIDTH,
    Box,
    Curve,
    Dot,
    Drawing,
    Ink,
    Label,
    Mark,
    Stroke,
)

_POINTS_PER_PIXEL = 2 / 3  # so labels are 8 pt, and a figure fits a column
_MARGIN = 8
_TYPE_SIZE = 12
_CAVEATS_PER_LINE = 3
# Helvetica's widths from the space to the tilde, in thousandths of its size.
_WIDTHS = (
    *(278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, *[556] * 10, 278, 278),
    *(584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833, 722, 778),
    *(667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500),
    *(556, 556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722),
    *(500, 500, 500, 334, 260, 334, 584),
)
_NEAREST = str.maketrans("−←→", "–«»")
_SHARE_BEFORE = {"start": 0, "middle": 0.5, "end": 1}


@dataclass(frozen=True)
class Sheet:
    """A drawing at its size on paper, in pixels from the lower left."""

    marks: Sequence[Mark]
    left: float
    plot: float
    width: float
    height: float

    @classmethod
    def of(cls, drawing: Drawing, caveats: str) -> Self:
        """The caveats stand under it, since a figure travels alone."""
        width, height = min(drawing.width, PHONE_WIDTH + drawing.left / 2), drawing.height
        marks, tags = list(drawing.marks), caveats.split(", ") if caveats else []
        for first in range(0, len(tags), _CAVEATS_PER_LINE):
            height += 16
            line = ", ".join(tags[first : first + _CAVEATS_PER_LINE])
            marks.append(Label(1, height - 5, line, "warn", "end", shift=drawing.right))
        plot = width - drawing.left - drawing.right
        return cls(marks, drawing.left + _MARGIN, plot, width + 2 * _MARGIN, height)

    @property
    def labels(self) -> list[Label]:
        return [mark for mark in self.marks if isinstance(mark, Label)]

    def place(self, x: float, y: float) -> tuple[float, float]:
        return self.left + x * self.plot, self.height - y


def rgb(ink: Ink) -> tuple[int, ...]:
    return tuple(bytes.fromhex(COLOURS[ink][1:]))


def to_pdf(drawing: Drawing, caveats: str = "") -> bytes:
    sheet = Sheet.of(drawing, caveats)
    shapes = [f"q {source} Q" for mark in sheet.marks for source in _shape(sheet, mark)]
    texts = [f"q {_text(sheet, label)} Q" for label in sheet.labels]
    scaled = f"{_POINTS_PER_PIXEL:.5f} 0 0 {_POINTS_PER_PIXEL:.5f} 0 0 cm"
    streams = ["\n".join([scaled, *shapes, *extra]) for extra in (texts, [])]
    box = f"[0 0 {sheet.width * _POINTS_PER_PIXEL:.2f} {sheet.height * _POINTS_PER_PIXEL:.2f}]"
    page = f"<< /Type /Page /Parent 2 0 R /MediaBox {box} /Contents {{}} 0 R /Resources << {{}} >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 >>",
        page.format(5, "/Font << /F 7 0 R >>"),
        page.format(6, ""),
        *(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream" for stream in streams),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    body, table = (
        "%PDF-1.4\n%\xe2\xe3\xcf\xd3\0\n",
        "0000000000 65535 f \n",
    )  # the NUL tells git that it is binary
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    count = len(objects) + 1
    trailer = f"trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {count}\n{table}{trailer}".encode("latin-1")


def _shape(sheet: Sheet, mark: Mark) -> Iterator[str]:
    def path(*points: tuple[float, float]) -> str:
        first, *rest = ("{:.2f} {:.2f}".format(*sheet.place(*point)) for point in points)
        return " ".join([f"{first} m", *(f"{point} l" for point in rest)])

    match mark:
        case Stroke(x1, y1, x2, y2, ink, width, dashed):
            yield f"{_colour(ink)} {width:g} w [{'3 3' * dashed}] 0 d {path((x1, y1), (x2, y2))} S"
        case Box(left, top, right, bottom, ink, opacity):
            corners = path((left, top), (right, top), (right, bottom), (left, bottom))
            yield f"{_colour(ink, opacity)} {corners} f"
        case Dot(x, y, ink, radius):  # a line of no length, with round ends
            yield f"{_colour(ink)} {2 * radius:g} w 1 J {path((x, y), (x, y))} S"
        case Curve(points, ink) if points:
            yield f"{_colour(ink, 0.8)} 1.4 w 1 j [{'4 2' * (ink == 'warn')}] 0 d {path(*points)} S"


def _text(sheet: Sheet, label: Label) -> str:
    """A character that Helvetica lacks is shown by its code point."""
    shown = re.sub(
        r"[^ -~¡-ÿ–—‘’“”…]", lambda found: f"[U+{ord(found[0]):04X}]", label.text.translate(_NEAREST)
    )
    codes = shown.encode("cp1252")
    width = sum(_WIDTHS[code - 32] if code < 127 else 584 for code in codes) * _TYPE_SIZE / 1000
    x, y = sheet.place(label.x, label.y)
    x += label.shift - _SHARE_BEFORE[label.anchor] * width
    weight = "0.4 w 2 Tr" if label.bold else ""  # outlined as well as filled
    return f"{_colour(label.ink)} BT /F {_TYPE_SIZE} Tf {weight} {x:.2f} {y:.2f} Td <{codes.hex()}> Tj ET"


def _colour(ink: Ink, opacity: float = 1) -> str:
    """Mixed with white, as some publishers refuse transparency."""
    parts = " ".join(f"{1 - opacity * (1 - part / 255):.3f}" for part in rgb(ink))
    return f"{parts} rg {parts} RG"
