"""A ranking for the terminal: one line a system, however long its name."""

from rich.console import Group, RenderableType
from rich.text import Text

from antehoc.report.ranks import columns, method_sentences, reading
from antehoc.verdict.ranks import Ranks


def render_ranks(title: str, ranks: Ranks, top: str = "best") -> RenderableType:
    cells = [[heading, *column] for heading, column in columns(ranks, top).items()]
    padded = [[cell.rjust(width) for cell in column] for column in cells for width in [max(map(len, column))]]
    names = ["System", *(" ".join(each.name.splitlines()) for each in ranks.systems)]
    styles = ["dim", *("bold" if each.could_be_best else "" for each in ranks.systems)]
    lines = (
        Text("  ".join(row), style, no_wrap=True, overflow="ignore")
        for style, *row in zip(styles, *padded, names, strict=True)
    )
    closing = (Text(line, "dim") for line in method_sentences(ranks))
    return Group(Text(title, "bold"), *lines, Text(reading(ranks, top)), *closing)
