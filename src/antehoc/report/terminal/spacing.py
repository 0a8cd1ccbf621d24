"""Indents, columns and blank lines in the terminal."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text


def spaced(*parts: RenderableType | None) -> Group:
    """The parts that are there, with a blank line between them."""
    return Group(*[each for part in parts if part for each in (Text(), part)][1:])


def aligned(columns: Mapping[str, Sequence[str]], left: Collection[str] = ()) -> list[str]:
    """A heading and rows that stay on one line each, however narrow the terminal.

    >>> aligned({"n": ["5", "12"], "name": ["a", "b"]}, left=["name"])
    [' n  name', ' 5  a', '12  b']
    """
    padded = []
    for heading, column in columns.items():
        cells = [" ".join(cell.splitlines()) for cell in (heading, *column)]
        width, pad = max(map(len, cells)), str.ljust if heading in left else str.rjust
        padded.append([pad(cell, width) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def indented(part: RenderableType) -> RenderableType:
    return _Indented(part)


@dataclass(frozen=True)
class _Indented:
    """Rich's own padding fills every line to the right edge, which spoils logs and pasted output."""

    part: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self.part, options.update_width(options.max_width - 2), pad=False):
            text = Text.assemble("  ", *((piece.text, piece.style or "") for piece in line), no_wrap=True)
            text.rstrip()
            yield text
