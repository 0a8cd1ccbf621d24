"""What a report says, apart from the format that it is written in. No text here is markup."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from antehoc.report.document.figures.drawing import Drawing
from antehoc.report.wording import Tone


@dataclass(frozen=True)
class Span:
    """Text in a style. An `aside` is a quiet line of its own; what was `found` stands at its line's end."""

    text: str
    style: Literal["code", "strong", "quiet", "aside", "found", "break"] | Tone


Line = str | Span | Sequence[str | Span]
BREAK = Span("", "break")


@dataclass(frozen=True)
class Paragraph:
    line: Line
    role: Literal["body", "lead", "note", "quote"] = "body"


@dataclass(frozen=True)
class Heading:
    line: Line


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[Line]


@dataclass(frozen=True)
class Terms:
    """Names with their values."""

    pairs: Sequence[tuple[str, Line]]


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Line]]
    numeric: Sequence[int] = ()
    """The columns that are set flush right."""
    marked: int | None = None
    """A row to draw the eye to."""
    details: Sequence[Sequence[Line]] = ()
    """For each row, lines that run below it across all the columns."""


@dataclass(frozen=True)
class Listing:
    """Text to be copied exactly."""

    text: str
    language: str = "text"


@dataclass(frozen=True, eq=False)
class Figure:
    name: str
    """What its file is called, and what a screen reader says."""
    drawing: Drawing
    caption: Line = ""
    sketch: str = ""
    """The same in characters, for Markdown that has no figure files to link to."""


@dataclass(frozen=True)
class Picture:
    """A user's image file. It is only ever shown as an image, so an SVG's scripts cannot run."""

    caption: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Group:
    """Blocks that belong together: the main `finding`, a `notice`, a `grid` of figures, or a `fold`."""

    kind: Literal["finding", "notice", "grid", "fold"]
    blocks: Sequence["Block"]
    title: Line = ""
    tone: Tone = "plain"


Block = Paragraph | Heading | Bullets | Terms | Table | Listing | Figure | Picture | Group


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


Quote = tuple[str, Line | Table]
"""A number, a text or a table, with the key by which a paper asks for it."""


@dataclass(frozen=True)
class Quotable:
    """What a paper can take from a document, besides its figures."""

    quotes: Iterable[Quote] = ()
    caveats: Mapping[str, str] = field(default_factory=dict)
    """What must travel with a table, a figure or a verdict: a few words each, and the sentence for them."""


@dataclass(frozen=True)
class Document:
    kind: str
    title: str
    opening: Sequence[Block]
    """The first screen."""
    sections: Sequence[Section]
    quotable: Quotable | None = None
    """None if nothing in it may be quoted."""

    @classmethod
    def of(
        cls,
        kind: str,
        title: str,
        opening: Iterable[Block],
        sections: Mapping[str, Iterable[Block]],
        quotable: Quotable | None = None,
    ) -> "Document":
        """A document without the sections that have nothing to say."""
        filled = (Section(heading, tuple(blocks)) for heading, blocks in sections.items())
        kept = tuple(section for section in filled if section.blocks)
        return cls(kind, title, tuple(opening), kept, quotable)

    def blocks(self) -> Iterator[Block]:
        return walk([*self.opening, *(block for section in self.sections for block in section.blocks)])

    def figures(self) -> list[Figure]:
        return [block for block in self.blocks() if isinstance(block, Figure)]


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block, and after a group all that it holds."""
    for block in blocks:
        yield block
        if isinstance(block, Group):
            yield from walk(block.blocks)


def text_of(line: Line) -> str:
    """A line without its styles."""
    parts = (
        span if isinstance(span, str) else " " * (span.style in ("aside", "found", "break")) + span.text
        for span in spans(line)
    )
    return " ".join("".join(parts).split())


def spans(line: Line) -> Sequence[str | Span]:
    return [line] if isinstance(line, str | Span) else line


def stacked(lines: Iterable[Line]) -> Line:
    """Several lines in one cell of a table."""
    return tuple(span for line in lines for span in (BREAK, *spans(line)))[1:]


def code(text: str) -> Span:
    return Span(" ".join(text.split()), "code")


def aside(text: str | None) -> Span:
    return Span(text or "", "aside")
