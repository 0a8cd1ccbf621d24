"""The report of `antehoc compare`."""

from antehoc.comparison import Comparison
from antehoc.errors import counted
from antehoc.report.document.blocks import (
    Block,
    Document,
    Figure,
    Group,
    Line,
    Paragraph,
    Span,
    Table,
    Terms,
)
from antehoc.report.document.figures.intervals import forest
from antehoc.report.document.sections import quotable
from antehoc.report.document.sections.estimates import units_and_seeds
from antehoc.report.document.sections.looks import by_look
from antehoc.report.document.sections.paper import for_a_paper
from antehoc.report.document.sections.rules import how_decided
from antehoc.report.document.sections.verdicts import Analysed, finding, label
from antehoc.report.numerals import minus, percent
from antehoc.report.terminal.comparison import pairing_sentences, system_means
from antehoc.report.wording import EXPLORATORY, dropped_sentence, tone_of


def comparison_document(comparison: Comparison) -> Document:
    analysed = Analysed(comparison.analysis, comparison.outcome, comparison.tables, {})
    first, count = comparison.contrasts[0], len(comparison.contrasts)
    lead = first.candidate if count == 1 else None
    subject = f"does {first.candidate}" if lead else f"do {count:,} candidates"
    title = f"How {subject} compare with {first.baseline} on {comparison.title}?"
    opening: list[Block] = [
        finding(analysed, lead) if lead else _candidates(comparison, analysed),
        Terms(
            [
                ("Trust", [Span("exploratory", "strong"), ", no record to audit"]),
                ("Paired units" if comparison.design.paired else "Units", f"{comparison.n:,}"),
                ("Direction", f"{better} is better" if (better := comparison.rules.better) else "not known"),
            ]
        ),
        Paragraph(" ".join([EXPLORATORY, *pairing_sentences(comparison)]), "note"),
        *(Group("notice", [Paragraph(note)], tone="warn") for note in comparison.notes),
    ]
    provenance = ["This comparison is exploratory: no plan was frozen before the results were seen."]
    caption = f"Differences in {comparison.title} from {first.baseline}. {EXPLORATORY}"
    sections = {
        "Rules": how_decided(analysed, lead),
        "Looks": by_look(analysed, comparison.course),
        "Units and seeds": units_and_seeds(analysed),
        "For a paper": for_a_paper(analysed, provenance, caption, comparison.course),
    }
    quotes = quotable.comparison(analysed, comparison.course)
    return Document.of("Comparison · exploratory", title, opening, sections, quotes)


def _candidates(comparison: Comparison, analysed: Analysed) -> Group:
    """All the differences on one axis, and the verdict on each."""
    contrasts = {each.candidate: analysed.judged(each.candidate)[0] for each in comparison}
    rows = [
        analysed.row(contrasts[each.candidate], each.candidate, tone_of(each.decision)) for each in comparison
    ]
    first = comparison.contrasts[0]
    reference = analysed.reference(first.candidate, contrasts[first.candidate])
    caption = (
        f"Each candidate minus {first.baseline}, on {counted(comparison.n, 'unit')}, with intervals that "
        f"hold together at {percent(comparison.analysis.inference.level)}."
    )
    return Group(
        "finding",
        [
            Figure("differences", forest("difference", rows, reference), caption),
            _systems(comparison, analysed),
        ],
    )


def _systems(comparison: Comparison, analysed: Analysed) -> Table:
    baseline, *candidates = map(minus, system_means(comparison).values())
    contrasts = [analysed.judged(each.candidate)[0] for each in comparison]
    heading, spreads = analysed.spreads(contrasts, "{} to {}")
    rows: list[list[Line]] = [[comparison.contrasts[0].baseline, baseline, Span("baseline", "quiet")]]
    details: list[list[Line]] = [[]]
    for each, mean, spread in zip(comparison, candidates, spreads, strict=True):
        rows.append([each.candidate, mean, spread])
        reading: Line = [*label(each.decision), f" {each.decision.reading}"]
        details.append([reading, *filter(None, [dropped_sentence(each.decision)])])
    are_means = all(text.startswith("mean(") for text in comparison.contrasts[0].estimate.aggregates)
    return Table(
        ["System", "Mean" if are_means else comparison.metric, f"Difference, {heading.lower()}"],
        rows,
        [1, 2],
        details=details,
    )
