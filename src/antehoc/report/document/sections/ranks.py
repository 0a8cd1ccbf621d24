"""A ranking, drawn and as a table."""

from collections.abc import Iterator

from antehoc.report.document.blocks import Block, Figure, Heading, Line, Paragraph, Span, Table
from antehoc.report.document.figures.ranks import rank_ranges
from antehoc.report.document.sections.verdicts import Analysed
from antehoc.report.numerals import minus, percent
from antehoc.report.ranks import columns, method_sentences, ranking_title, reading
from antehoc.verdict.ranks import Ranks

_MOST_DRAWN = 150


def rankings(analysed: Analysed) -> Iterator[Block]:
    """Those that a plan stated."""
    for name, ranks in analysed.outcome.rankings.items():
        yield Heading(ranking_title(name, analysed.analysis.ranking[name], analysed.outcome))
        yield from ranked(name, ranks)


def ranked(name: str, ranks: Ranks, top: str = "best") -> Iterator[Block]:
    yield Paragraph(reading(ranks, top), "lead")
    if ranks.cause is None:
        yield _figure(name, ranks, top)
    cells = columns(ranks, top)
    names = [Span(each.name, "strong") if each.could_be_best else each.name for each in ranks.systems]
    rows: list[list[Line]] = [
        [rank, system, *(" ".join(map(minus, cell.split())) for cell in rest)]
        for system, rank, *rest in zip(names, *cells.values(), strict=True)
    ]
    first, *others = cells
    yield Table([first, "System", *others], rows, numeric=[0, *range(2, len(cells) + 1)])
    yield from (Paragraph(sentence, "note") for sentence in method_sentences(ranks))


def _figure(name: str, ranks: Ranks, top: str) -> Figure:
    drawn = ranks.systems[:_MOST_DRAWN]
    caption = (
        f"Each system's rank, with ranges that hold together at {percent(ranks.level)}. "
        f"Those in bold could be the {top}."
    )
    if len(drawn) < len(ranks.systems):
        caption += f" Only the first {len(drawn)} are drawn."
    return Figure(f"{name} ranks", rank_ranges(drawn, len(ranks.systems)), caption)
