"""Results that `each` repeated, set side by side: methods down, data sets across."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from antehoc.report.contrast import ends
from antehoc.report.document.blocks import Line, Quote, Span, Table, aside
from antehoc.report.document.sections.verdicts import Analysed
from antehoc.report.numerals import digits, minus, percent
from antehoc.report.ranks import rank_range
from antehoc.report.wording import full_label
from antehoc.verdict.ranks import Ranks

Cells = dict[tuple[str, str], Line]
"""By row and column."""


def families(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each repeated block, its copies by what stands in their brackets.

    >>> families(["gain[a, mnist]", "level", "gain[b, mnist]"])
    {'gain': {'a, mnist': 'gain[a, mnist]', 'b, mnist': 'gain[b, mnist]'}}
    """
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if copy := re.fullmatch(r"(.+?)\[(.+)\]", name):
            found[copy[1]][copy[2]] = name
    return dict(found)


def contrast_grids(analysed: Analysed) -> Iterator[Quote]:
    """The last key of `each` runs across. If it is alone, each arm's mean stands above the contrast."""
    contrasts, ranked = analysed.outcome.contrasts, analysed.analysis.ranked()
    labels = defaultdict(list)
    for verdict, decision in analysed.outcome.verdicts.items():
        for name in analysed.judged(verdict):
            labels[name].append(full_label(decision))
    for block, copies in families(name for name in contrasts if name not in ranked).items():
        means: Cells = {}
        cells: Cells = {}
        levels = {contrasts[name].level for name in copies.values() if ends(contrasts[name])}
        spreads = analysed.spreads(list(copies.values()), "[{}, {}]")[1]
        for (point, name), spread in zip(copies.items(), spreads, strict=True):
            row, _, column = point.rpartition(", ")
            if not row and len(arms := contrasts[name].means) > 1:
                means |= {
                    (arm, column): minus(text) for arm, text in zip(arms, digits(arms.values()), strict=True)
                }
            below = map(aside, [spread, *labels[name]])
            cells[row or block, column] = [analysed.written(name).value, *below]
        corner = f"{block} [{percent(*levels)} interval]" if len(levels) == 1 else block
        yield (
            f"table.{block}",
            _grid(corner, {(f"mean of {arm}", at): each for (arm, at), each in means.items()} | cells),
        )


def ranking_grid(columns: Mapping[str, Ranks], top: str = "best") -> Table:
    cells: Cells = {}
    for column, ranks in columns.items():
        for place, score in zip(ranks.systems, digits(each.value for each in ranks.systems), strict=True):
            shown = Span(minus(score), "strong") if place.could_be_best else minus(score)
            cells[place.name, column] = [shown, aside(f"rank {rank_range(place)}")]
    return _grid(f"Bold: could be {top}", cells)


def _grid(corner: str, cells: Cells) -> Table:
    rows, columns = (list(dict.fromkeys(place[axis] for place in cells)) for axis in (0, 1))
    body = [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]
    return Table([corner, *columns], body, numeric=range(1, len(columns) + 1))
