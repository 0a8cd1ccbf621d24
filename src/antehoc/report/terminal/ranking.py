"""A ranking for the terminal: one line a system, however long its name."""

from rich.console import Group, RenderableType
from rich.text import Text

from antehoc.report.ranks import columns, method_sentences, reading
from antehoc.report.terminal.spacing import aligned
from antehoc.verdict.ranks import Ranks


def render_ranks(title: str, ranks: Ranks, top: str = "best") -> RenderableType:
    cells = columns(ranks, top) | {"System": [each.name for each in ranks.systems]}
    styles = ["dim", *("bold" if each.could_be_best else "" for each in ranks.systems)]
    rows = zip(aligned(cells, left=["System"]), styles, strict=True)
    lines = (Text(row, style, no_wrap=True, overflow="ignore") for row, style in rows)
    closing = (Text(line, "dim") for line in method_sentences(ranks))
    return Group(Text(title, "bold"), *lines, Text(reading(ranks, top)), *closing)
