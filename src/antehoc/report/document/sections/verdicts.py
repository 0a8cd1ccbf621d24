"""The verdicts in words, and their intervals against their margins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from antehoc.plan.analysis import Analysis
from antehoc.plan.section import Scalar
from antehoc.report.contrast import (
    ends,
    missing_sentence,
    parts_sentence,
    reference_for,
    result_phrases,
    thresholds,
)
from antehoc.report.document.blocks import Block, Figure, Group, Line, Paragraph, Span, Table
from antehoc.report.document.figures.intervals import Row, interval
from antehoc.report.interval import Reference, draw_interval
from antehoc.report.numerals import Numerals, minus, numerals, percent
from antehoc.report.wording import Tone, dropped_sentence, qualifier, sentence, tone_of
from antehoc.verdict.outcome import Decision, Outcome

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Analysed:
    """An outcome, with all that it was computed from."""

    analysis: Analysis
    outcome: Outcome
    tables: Mapping[str, "pl.DataFrame"]
    facts: Mapping[str, Scalar | None]

    @cached_property
    def marks(self) -> dict[str, set[float]]:
        """For each contrast, the numbers with which any rule compares it."""
        found: dict[str, set[float]] = {name: set() for name in self.analysis.contrast}
        for name, verdict in self.analysis.verdict.items():
            for contrast in self.analysis.read_by(name):
                found[contrast] |= thresholds([verdict], contrast)
        return found

    def written(self, contrast: str) -> Numerals:
        """A contrast's value and ends, in the same digits wherever the report shows them."""
        return Numerals(*map(minus, numerals(self.outcome.contrasts[contrast], self.marks[contrast])))

    def spreads(self, contrasts: Sequence[str], form: str) -> tuple[str, list[str]]:
        """A column of intervals, and its heading. The level goes into the heading if they share it."""
        estimates = [self.outcome.contrasts[name] for name in contrasts]
        levels = {estimate.level for estimate in estimates if ends(estimate)}
        cells = []
        for name, estimate in zip(contrasts, estimates, strict=True):
            level = f" ({percent(estimate.level)})" if len(levels) > 1 else ""
            lacking = "none" if estimate.cause else "exact"
            cells.append(form.format(*self.written(name)[1:]) + level if ends(estimate) else lacking)
        return f"{percent(*levels)} interval" if len(levels) == 1 else "Interval", cells

    def row(self, contrast: str, name: str, tone: Tone = "plain") -> Row:
        estimate = self.outcome.contrasts[contrast]
        return Row(name, self.written(contrast).value, estimate.value, ends(estimate), tone)

    def judged(self, verdict: str) -> list[str]:
        """The contrasts that a verdict makes its claim about, as far as they were measured."""
        named = dict.fromkeys([self.analysis.verdict[verdict].on, *self.analysis.judged(verdict)])
        return [name for name in named if name and name in self.outcome.contrasts]

    def reference(self, verdict: str, contrast: str) -> Reference:
        return reference_for(self.analysis.verdict[verdict], contrast)

    @property
    def lead(self) -> str | None:
        """The verdict to open with. The plan decides which, so that no result can promote itself."""
        verdicts = self.analysis.verdict
        ranked = sorted(verdicts, key=lambda name: (name != "primary", verdicts[name].on is None))
        return next(iter(ranked), None)


def label(decision: Decision) -> list[str | Span]:
    return [Span(decision.label, tone_of(decision)), qualifier(decision)]


def finding(analysed: Analysed, verdict: str, remark: str = "") -> Group:
    """One verdict, large, with the first of the intervals that it rests on."""
    decision = analysed.outcome.verdicts[verdict]
    shown = [drawn(analysed, verdict, name) for name in analysed.judged(verdict)[:1]]
    title: Line = [*label(decision), " ", Span(remark, "quiet")]
    reading = [Paragraph(decision.reading, "lead")] if decision.reading else []
    return Group("finding", [*reading, *shown, *consequences(decision)], title)


def consequences(decision: Decision) -> Iterator[Block]:
    if dropped := dropped_sentence(decision):
        yield Paragraph(Span(dropped, "warn") if decision.worst_filling else dropped)
    if decision.next:
        yield Paragraph([Span("Next:", "strong"), f" {decision.next}"])


def overview(verdicts: Mapping[str, Decision]) -> Iterator[Block]:
    rows: list[list[Line]] = [[name, label(decision)] for name, decision in verdicts.items()]
    readings = [[decision.reading] if decision.reading else [] for decision in verdicts.values()]
    if rows:
        yield Table(["Verdict", "Outcome"], rows, numeric=[1], details=readings)


def drawn(analysed: Analysed, verdict: str, contrast: str) -> Block:
    """A contrast against what one verdict compares it with."""
    estimate, reference = analysed.outcome.contrasts[contrast], analysed.reference(verdict, contrast)
    if estimate.value is None:
        return in_words(analysed, contrast)
    row = analysed.row(contrast, contrast, tone_of(analysed.outcome.verdicts[verdict]))
    sketch = draw_interval(estimate, reference).plain if row.ends else ""
    drawing = interval(row, analysed.written(contrast)[1:], reference)
    return Figure(f"{contrast} interval", drawing, in_words(analysed, contrast).line, sketch)


def in_words(analysed: Analysed, contrast: str) -> Paragraph:
    estimate, analysis = analysed.outcome.contrasts[contrast], analysed.analysis
    result = ", ".join(result_phrases(contrast, estimate, analysis, minus))
    means = parts_sentence(estimate, minus) if len(estimate.aggregates) == 2 else None
    further = filter(None, [analysis.contrast[contrast].about, means, missing_sentence(estimate)])
    return Paragraph([Span(contrast, "strong"), " ".join(map(sentence, [result, *further]))], "note")
