"""What lies behind an interval: each unit and each seed. And the contrasts that no verdict rests on."""

from collections.abc import Iterator, Sequence

import polars as pl

from antehoc.errors import counted
from antehoc.expression import tree
from antehoc.plan.table import Table as Design
from antehoc.report.contrast import ends, missing_sentence, parts_sentence, without_verdict
from antehoc.report.document.blocks import Block, Figure, Group, Heading, Line, Paragraph, Span, Table, code
from antehoc.report.document.figures.drawing import shortened
from antehoc.report.document.figures.histogram import histogram
from antehoc.report.document.figures.intervals import Row, forest
from antehoc.report.document.sections.verdicts import Analysed
from antehoc.report.interval import Reference
from antehoc.report.numerals import digits, minus
from antehoc.report.wording import joined, sentence
from antehoc.verdict.decision import unit_differences

_MOST_ROWS = 16
_EXTREMES = 5
_FEW_CONTRASTS = 3
_MOST_CONTRASTS = 24
_FEW_UNDEFINED = 3


def units_and_seeds(analysed: Analysed) -> Iterator[Block]:
    """For each contrast that a verdict judges, or for every contrast if the plan has no verdict."""
    ranked = analysed.analysis.ranked()
    described = (name for name in analysed.outcome.contrasts if name not in ranked)
    references = {name: Reference() for name in described if not analysed.analysis.verdict}
    for verdict in sorted(analysed.analysis.verdict, key=lambda name: name != analysed.lead):
        for name in analysed.judged(verdict):
            references.setdefault(name, analysed.reference(verdict, name))
    found = {
        name: blocks
        for name, reference in list(references.items())[:_MOST_CONTRASTS]
        if (blocks := [*_units(analysed, name, reference), *_seeds(analysed, name, reference)])
    }
    for at, (name, blocks) in enumerate(found.items()):
        if at and len(found) > _FEW_CONTRASTS:
            yield Group("fold", blocks, name)
        else:
            yield from [Heading(name), *blocks] if len(references) > 1 else blocks
    if len(references) > _MOST_CONTRASTS:
        yield Paragraph(
            f"Only the first {_MOST_CONTRASTS} of {len(references):,} contrasts are drawn.", "note"
        )


def _units(analysed: Analysed, name: str, reference: Reference) -> Iterator[Block]:
    estimate, analysis = analysed.outcome.contrasts[name], analysed.analysis
    design = analysis.results[analysis.table_name(name)]
    if estimate.value is None or estimate.n < 2 or design.weight:  # a plot would not show the weights
        return
    frame = unit_differences(analysis, analysed.tables, analysed.facts, name)
    if frame is None or not (values := frame.to_series(-1)).is_finite().all():
        return
    is_difference = len(estimate.means) > 1 and _subtracts(analysis.formula(name))
    null = 0.0 if is_difference and not reference.null else None
    subject = _subject(design, "value" if null is None else "difference")
    if values.n_unique() == 1:
        yield Paragraph(f"{subject} is the same: {minus(digits([values[0]])[0])}.", "note")
        return
    frame = frame.sort(values.name, maintain_order=True)
    caption = f"{subject.removesuffix(',')}. {'' if null is None else _counts(values)}"
    if len(frame) <= _MOST_ROWS:
        rows = _unit_rows(frame)
        yield Figure(f"{name} by unit", forest(name, rows, Reference(null)), caption, _sketch(rows))
    else:
        yield Figure(f"{name} by unit", histogram(name, values.to_numpy(), null), caption)
        yield Group("fold", [_extremes(frame)], "The units at either end")


def _subtracts(formula: tree.Node) -> bool:
    """Whether it takes scores from scores, as a sum or an average of arms does not."""
    steps = (node for node in tree.walk(formula) if isinstance(node, tree.Apply))
    return any(step.operator == "-" and all(map(tree.names, step.arguments)) for step in steps)


def _subject(design: Design, noun: str) -> str:
    averaged = joined([*design.average_over, *design.unit[1:]])
    return (
        f"The {noun} for each {next(iter(design.unit), 'row')}{averaged and f', averaged over {averaged},'}"
    )


def _extremes(ordered: pl.DataFrame) -> Table:
    rows = _unit_rows(pl.concat([ordered.head(_EXTREMES), ordered.tail(_EXTREMES).reverse()]))
    pairs = zip(rows[:_EXTREMES], rows[_EXTREMES:], strict=True)
    cells = [[low.name, low.written, high.name, high.written] for low, high in pairs]
    return Table(["Lowest", "", "Highest", ""], cells, numeric=[1, 3])


def _counts(values: pl.Series) -> str:
    tie = 1e-12 * values.abs().to_numpy().max()  # what averaging leaves of an exact tie
    above, below = int((values > tie).sum()), int((values < -tie).sum())
    same = len(values) - above - below
    return f"Of {counted(len(values), 'unit')}: {below:,} below zero, {same:,} at zero, {above:,} above."


def _unit_rows(frame: pl.DataFrame) -> list[Row]:
    names = [shortened(", ".join(map(str, row[:-1])), 80) for row in frame.iter_rows()]
    return _rows(names, frame.to_series(-1).to_list())


def _rows(names: Sequence[str], values: Sequence[float | None]) -> list[Row]:
    return list(map(Row, names, map(minus, digits(values)), values))


def _seeds(analysed: Analysed, name: str, reference: Reference) -> Iterator[Block]:
    estimate, analysis = analysed.outcome.contrasts[name], analysed.analysis
    if not estimate.effects:
        return
    design, columns = analysis.results[analysis.table_name(name)], list(estimate.effects)
    levels = [f"{column} {level}" for column in columns for level in estimate.effects[column]]
    effects = [effect for column in columns for effect in estimate.effects[column].values()]
    rows = [*_rows(levels, effects), analysed.row(name, "all")]
    caption = f"{name} within each {joined(columns)}, and over all of them."
    if ends(estimate):
        caption += "".join(f" The interval allows for how {each} varies." for each in design.unit[1:])
        if fixed := joined(design.average_over):
            caption += f" The interval is conditional on these values of {fixed}."
    yield Figure(f"{name} by {joined(columns)}", forest(name, rows, reference), caption, _sketch(rows))


def _sketch(rows: Sequence[Row]) -> str:
    names = [" ".join(row.name.split()) for row in rows]
    left, right = max(map(len, names)), max(len(row.written) for row in rows)
    return "\n".join(f"{name:<{left}}  {row.written:>{right}}" for name, row in zip(names, rows, strict=True))


def contrasts(analysed: Analysed) -> Iterator[Block]:
    """Every measured contrast, grouped by the weight that it carries."""
    analysis, outcome = analysed.analysis, analysed.outcome
    read = {name for verdict in outcome.verdicts for name in analysis.read_by(verdict)}
    if judged := [name for name in outcome.contrasts if name in read]:
        yield Heading("Read by a verdict")
        yield from _contrast_tables(analysed, judged)
    for heading, cause, names in without_verdict(outcome, analysis):
        yield Heading(heading)
        yield Paragraph(f"{cause.capitalize()}, so no claim rests on them.", "note")
        yield from _contrast_tables(analysed, names)


def _contrast_tables(analysed: Analysed, names: Sequence[str]) -> Iterator[Block]:
    """An absent arm can leave dozens of contrasts undefined, which must not bury the others."""
    undefined = [name for name in names if analysed.outcome.contrasts[name].value is None]
    folded = undefined if len(undefined) > _FEW_UNDEFINED else []
    if shown := [name for name in names if name not in folded]:
        yield _contrasts_table(analysed, shown)
    if folded:
        yield Group("fold", [_contrasts_table(analysed, folded)], f"{len(folded):,} that are undefined")


def _contrasts_table(analysed: Analysed, names: Sequence[str]) -> Table:
    heading, spreads = analysed.spreads(names, "{} to {}")
    rows: list[list[Line]] = [
        [Span(name, "strong"), analysed.written(name).value, spread]
        for name, spread in zip(names, spreads, strict=True)
    ]
    details = [list(_about(analysed, name)) for name in names]
    return Table(["Contrast", "Estimate", heading], rows, numeric=[1, 2], details=details)


def _about(analysed: Analysed, name: str) -> Iterator[Line]:
    estimate, contrast = analysed.outcome.contrasts[name], analysed.analysis.contrast[name]
    yield from filter(None, [contrast.about])
    yield [code(contrast.value), " where ", code(contrast.where)] if contrast.where else code(contrast.value)
    cause = estimate.cause and f"{'Undefined' if estimate.value is None else 'No interval'}: {estimate.cause}"
    units = counted(estimate.n, "unit") if estimate.n else None
    remarks = [units, parts_sentence(estimate, minus), missing_sentence(estimate), cause]
    yield " ".join(map(sentence, filter(None, remarks)))
