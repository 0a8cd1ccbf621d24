"""The verdicts for the terminal, each with its intervals drawn against its margin."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from antehoc.plan.analysis import Analysis
from antehoc.plan.verdict import Verdict
from antehoc.report.contrast import (
    ROBUSTNESS_WORDS,
    missing_sentence,
    named_values,
    parts_sentence,
    reference_for,
    result_phrases,
    thresholds,
    without_verdict,
)
from antehoc.report.interval import draw_interval
from antehoc.report.numerals import digits
from antehoc.report.ranks import ranking_title
from antehoc.report.terminal.ranking import render_ranks
from antehoc.report.terminal.spacing import indented, spaced
from antehoc.report.wording import Tone, dropped_sentence, qualifier, tone_of
from antehoc.verdict.outcome import Decision, Estimate, Outcome

STYLES: dict[Tone, str] = {"good": "bold green", "bad": "bold red", "warn": "bold yellow", "plain": "bold"}
_LINE = 78  # of 80 columns, after the indent


def render_outcome(outcome: Outcome, analysis: Analysis) -> RenderableType:
    blocks: list[RenderableType] = []
    shown: set[str] = set()
    for name, decision in outcome.verdicts.items():
        verdict = analysis.verdict[name]
        blocks.append(Group(headline(name, decision), *map(indented, reasons(decision))))
        for contrast in dict.fromkeys(filter(None, [verdict.on, *analysis.read_by(name)])):
            estimate = outcome.contrasts[contrast]
            if contrast == verdict.on or contrast not in shown:
                details = [] if contrast in shown else _details(contrast, estimate, analysis)
                lines = [*details, *_robustness(contrast, estimate, verdict)]
                parts = [_summary(contrast, estimate, analysis), *_picture(contrast, estimate, verdict)]
                blocks.append(indented(Group(*parts, *(Text(line, "dim") for line in lines))))
            shown.add(contrast)
    for name, ranks in outcome.rankings.items():
        blocks.append(render_ranks(ranking_title(name, analysis.ranking[name], outcome), ranks))
    for heading, cause, names in without_verdict(outcome, analysis):
        described = (indented(_described(name, outcome, analysis)) for name in names)
        blocks.append(Group(Text.assemble((heading, "bold"), f" ({cause})"), *described))
    return spaced(*blocks)


def headline(name: str, decision: Decision) -> Text:
    label = (decision.label, STYLES[tone_of(decision)])
    return Text.assemble((name, "bold"), ": ", label, qualifier(decision))


def reasons(decision: Decision) -> Iterator[Text]:
    if decision.reading:
        yield Text(decision.reading)
    if sentence := dropped_sentence(decision):
        yield Text(sentence, "yellow" if decision.worst_filling else "")
    if decision.next:
        yield Text(f"Next: {decision.next}")


def _picture(name: str, estimate: Estimate, verdict: Verdict) -> Iterator[Text]:
    reference = reference_for(verdict, name)
    if not reference.numbers or not (picture := draw_interval(estimate, reference)):
        return
    yield picture
    legend = ["━ is the margin"] if reference.margin else []
    legend += [f"{reference.better} is better"] if reference.better else []
    if legend:
        yield Text("; ".join(legend), "dim")


def _described(name: str, outcome: Outcome, analysis: Analysis) -> RenderableType:
    estimate = outcome.contrasts[name]
    notes = [analysis.contrast[name].about, missing_sentence(estimate)]
    return Group(_summary(name, estimate, analysis), *(indented(Text(note, "dim")) for note in notes if note))


def _summary(name: str, estimate: Estimate, analysis: Analysis) -> Text:
    phrases = result_phrases(name, estimate, analysis)
    link = ", " if len(name + ", ".join(phrases)) <= _LINE else ",\n"
    return Text.assemble((name, "bold"), link.join(phrases))


def _details(name: str, estimate: Estimate, analysis: Analysis) -> Iterator[str]:
    contrast, table = analysis.contrast[name], analysis.results[analysis.table_name(name)]
    formula = f"{contrast.value} where {contrast.where}" if contrast.where else contrast.value
    yield contrast.about or " ".join(formula.split())
    if parts := parts_sentence(estimate):
        yield parts
    for column, effects in estimate.effects.items():
        yield f"By {column}: {named_values(effects, ' → ')}"
    if missing := missing_sentence(estimate):
        yield missing
    if estimate.construction and estimate.interval != "exact":
        conditional = f"; conditional on these values of {', '.join(table.average_over)}"
        yield f"Interval: {estimate.construction}{conditional if table.average_over else ''}"


def _robustness(name: str, estimate: Estimate, verdict: Verdict) -> Iterator[str]:
    for figure, words in ROBUSTNESS_WORDS.items():
        value, marks = getattr(estimate, figure), thresholds([verdict], name, [figure])
        if value is not None and marks:
            yield f"{figure} = {digits([value], marks)[0]} ({words})"
