"""The report of `antehoc compare`."""

from collections.abc import Iterator

from antehoc.comparison import Comparison
from antehoc.report.comparison import EXPLORATORY, pairing_sentences
from antehoc.report.interval import digits, percent
from antehoc.report.outcome import filling_sentence
from antehoc.report.wording import counted
from antehoc.report.written.document import (
    Block,
    Document,
    Figure,
    Group,
    Line,
    Paragraph,
    Span,
    Table,
    Terms,
    aside,
)
from antehoc.report.written.figures.drawing import minus
from antehoc.report.written.figures.intervals import forest
from antehoc.report.written.sections.estimates import units_and_seeds
from antehoc.report.written.sections.paper import for_a_paper
from antehoc.report.written.sections.rules import how_decided
from antehoc.report.written.sections.verdicts import Analysed, ends, finding, label, tone_of


def comparison_document(comparison: Comparison) -> Document:
    analysed = Analysed(comparison.analysis, comparison.outcome, comparison.tables, {})
    first, count = comparison.contrasts[0], len(comparison.contrasts)
    lead = first.candidate if count == 1 else None
    subject = f"does {first.candidate}" if lead else f"do {count:,} candidates"
    title = f"How {subject} compare with {first.baseline} on {comparison.metric}?"
    opening: list[Block] = [
        finding(analysed, lead) if lead else _candidates(comparison, analysed),
        Terms(
            [
                ("Trust", [Span("exploratory", "strong"), ", no record to audit"]),
                ("Paired units", f"{comparison.n:,}"),
                ("Direction", f"{comparison.rules.better} is better"),
            ]
        ),
        Paragraph(" ".join([EXPLORATORY, *pairing_sentences(comparison)]), "note"),
        *(Group("notice", [Paragraph(note)], tone="warn") for note in comparison.notes),
    ]
    provenance = ["This comparison is exploratory: no plan was frozen before the results were seen."]
    caption = f"Differences in {comparison.metric} from {first.baseline}. {EXPLORATORY}"
    sections = {
        "Rules": how_decided(analysed, lead),
        "Units and seeds": units_and_seeds(analysed),
        "For a paper": for_a_paper(analysed, provenance, caption),
    }
    return Document.of("Comparison · exploratory", title, opening, sections)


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
    table = Table(["System", "Mean", "Difference"], list(_systems(comparison, analysed)), numeric=[1, 2])
    blocks: list[Block] = [Figure("differences", forest(rows, reference), caption), table]
    return Group("finding", blocks)


def _systems(comparison: Comparison, analysed: Analysed) -> Iterator[list[Line]]:
    means = [comparison.baseline_mean, *(each.candidate_mean for each in comparison)]
    known = iter(digits([mean for mean in means if mean is not None]))
    baseline, *candidates = ["undefined" if mean is None else minus(next(known)) for mean in means]
    yield [[comparison.contrasts[0].baseline, aside("baseline")], baseline, ""]
    for each, mean in zip(comparison, candidates, strict=True):
        value, low, high = analysed.written(analysed.judged(each.candidate)[0])
        readings = map(aside, [each.decision.reading, filling_sentence(each.decision)])
        spread = aside(f"{low} to {high}" if ends(each.estimate) else "")
        yield [[f"{each.candidate}: ", *label(each.decision), *readings], mean, [value, spread]]
