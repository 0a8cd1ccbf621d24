"""A release check as a report, and as a summary that is short enough for a pull request."""

from collections.abc import Iterator, Sequence

from antehoc.comparison.release import Finding, ReleaseCheck
from antehoc.errors import counted
from antehoc.report.contrast import ends, margin_of
from antehoc.report.document.blocks import (
    Block,
    Bullets,
    Document,
    Figure,
    Group,
    Heading,
    Line,
    Paragraph,
    Quotable,
    Quote,
    Span,
    Table,
)
from antehoc.report.document.figures.drawing import shortened
from antehoc.report.document.figures.intervals import Row, forest
from antehoc.report.document.markdown import to_fragment
from antehoc.report.document.sections import quotable
from antehoc.report.interval import Reference
from antehoc.report.numerals import minus, numerals
from antehoc.report.release import columns, flip_sentences, outcome_sentence, rule_sentences, subject
from antehoc.report.terminal.comparison import pairing_sentences
from antehoc.report.wording import EXPLORATORY, first_few, tone_of

_MOST_DRAWN = 40
_MOST_EXPLAINED = 20
_MOST_FLIPS = 200

# A summary of two systems takes at most 24 lines. However long the names, any stays under the 65,536
# characters of a GitHub comment.
_SUMMARY_ROWS = 10
_SUMMARY_ROWS_OF_MANY = 40
_SUMMARY_BULLETS = 2
_SUMMARY_FLIPS = 5
_LONGEST_NAME = 48
_LONGEST_SENTENCE = 300
_LONGEST_REFUSAL = 1000


def release_document(check: ReleaseCheck) -> Document:
    pairing = dict.fromkeys(
        line for each in check.comparisons for line in pairing_sentences(each, level=False)
    )
    findings = [*check.overall, *(each for each in check.slices if each.regressed)]
    opening: list[Block] = [
        Group(
            "finding", [Paragraph(outcome_sentence(check), "lead"), _table(check, findings), *_figures(check)]
        ),
        Paragraph(" ".join([EXPLORATORY, *rule_sentences(check), *pairing]), "note"),
        *(Group("notice", [Paragraph(note)], tone="warn") for note in check.notes),
    ]
    explained = list({id(each.difference): each for each in (*check.regressions, *check.overall)}.values())
    flips = [
        line for each in explained[:_MOST_EXPLAINED] for line in flip_sentences(check, each, _MOST_FLIPS)
    ]
    sections: dict[str, list[Block]] = {
        "Items that flipped": [Bullets(flips)] if flips else [],
        "Every slice, worst first": [_table(check, check.slices)] if check.slices else [],
    }
    every = {_key(each): each.difference for each in (*check.overall, *check.slices)}
    caveats = quotable.exploratory(
        [each.estimate for each in every.values()], {key: each.decision for key, each in every.items()}
    )
    quotes = Quotable(_quotes(check), caveats)
    return Document.of("Release check · exploratory", subject(check), opening, sections, quotes)


def _key(finding: Finding) -> str:
    found = finding.difference
    return ".".join([found.candidate, found.metric, *filter(None, [finding.slice])])


def _quotes(check: ReleaseCheck) -> Iterator[Quote]:
    yield "verdict", Span(outcome_sentence(check), "plain")
    yield "table.metrics", _table(check, check.overall)
    yield from [("table.slices", _table(check, check.slices))] if check.slices else []
    for each in (*check.overall, *check.slices):
        found, key = each.difference, _key(each)
        yield from quotable.estimate(key, found.estimate, [0, *(margin_of(each.comparison.rules) or ())])
        yield from quotable.verdict(f"verdict.{key}", found.decision)


def summary(check: ReleaseCheck, unmet: Sequence[str] | None) -> str:
    """Markdown. `unmet` says why `--expect` failed; it is None if nothing was expected."""
    failing = [each for each in check.overall if tone_of(each.difference.decision) in ("bad", "warn")]
    unchecked = [each for each in check.slices if each.unchecked]
    ordered = {
        id(each.difference): each
        for each in (*check.regressions, *failing, *unchecked, *check.overall, *check.slices[:3])
    }
    many = len(check.comparisons[0].contrasts) > 1
    shown = list(ordered.values())[: _SUMMARY_ROWS_OF_MANY if many else _SUMMARY_ROWS]
    flips = [line for each in check.regressions[:1] for line in flip_sentences(check, each, _SUMMARY_FLIPS)]
    gaps = [line for each in check.comparisons for line in [*pairing_sentences(each, level=False)][1:]]
    remarks = first_few([*dict.fromkeys([*(unmet or ()), *gaps, *check.notes])], _SUMMARY_BULLETS, "remark")
    bullets = [shortened(line, _LONGEST_SENTENCE) for line in (*flips, *remarks)]
    rest = len(check.contrasts) + len(check.slices) - len(shown)
    closing = [f"{counted(rest, 'more row')} not shown."] * bool(rest) + [*rule_sentences(check)][-1:]
    result = "" if unmet is None else "Failed. " if unmet else "Passed. "
    return to_fragment(
        [
            Heading(shortened(subject(check), 2 * _LONGEST_NAME)),
            Paragraph([Span(result, "strong"), f" {outcome_sentence(check)}"]),
            _table(check, shown),
            Bullets(bullets),
            Paragraph(" ".join([*closing, "Exploratory."])),
        ]
    )


def refusal(cause: str) -> str:
    """What stands in a summary's place if nothing could be compared."""
    reason = shortened(cause, _LONGEST_REFUSAL)
    return to_fragment([Heading("Not compared"), Paragraph([Span("Failed.", "strong"), f" {reason}"])])


def _table(check: ReleaseCheck, findings: Sequence[Finding]) -> Table:
    cells = columns(check, findings)
    names = len(cells) - 5
    rows: list[list[Line]] = [
        [
            *(shortened(text, _LONGEST_NAME) for text in row[:names]),
            *(" ".join(map(minus, cell.split())) for cell in row[names:]),
            Span(label, tone_of(each.difference.decision)) if each.regressed or each.slice is None else label,
        ]
        for each, *row, label in zip(findings, *cells.values(), strict=True)
    ]
    return Table([shortened(text, _LONGEST_NAME) for text in cells], rows, numeric=range(names, names + 4))


def _figures(check: ReleaseCheck) -> Iterator[Figure]:
    """One for each metric, as their scales differ."""
    for comparison in check.comparisons:
        own = [
            each for each in (*check.overall, *check.slices) if each.difference.metric == comparison.metric
        ]
        many = len(comparison.contrasts) > 1
        rows = [
            Row(
                ", ".join(filter(None, [found.candidate * many, each.slice])) or "all items",
                minus(numerals(found.estimate).value),
                found.value,
                ends(found.estimate),
                tone_of(found.decision) if each.regressed or each.slice is None else "plain",
            )
            for each in own[:_MOST_DRAWN]
            for found in [each.difference]
        ]
        reference = Reference(0, margin_of(comparison.rules), comparison.rules.better)
        caption = f"The change in {comparison.metric}" + (", worst slices first." if check.slices else ".")
        yield Figure(f"{comparison.metric} differences", forest(comparison.metric, rows, reference), caption)
