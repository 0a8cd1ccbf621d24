"""A release check in words and cells. The terminal, the page and the summary share these."""

from collections.abc import Iterator, Sequence

from antehoc.comparison.release import Finding, ReleaseCheck
from antehoc.errors import counted
from antehoc.report.contrast import ends, margin_of
from antehoc.report.document.figures.drawing import shortened
from antehoc.report.numerals import as_planned, digits, numerals, percent
from antehoc.report.wording import first_few, full_label

_LONGEST_ID = 48


def subject(check: ReleaseCheck) -> str:
    candidates = list(dict.fromkeys(each.candidate for each in check))
    who = candidates[0] if len(candidates) == 1 else f"{len(candidates):,} candidates"
    return f"{who} against {check.contrasts[0].baseline}"


def outcome_sentence(check: ReleaseCheck) -> str:
    counts = {
        "metric": {each.difference.metric for each in check.regressions if each.slice is None},
        "slice": {each.slice for each in check.regressions if each.slice is not None},
    }
    if worse := " and ".join(counted(len(found), noun) for noun, found in counts.items() if found):
        return (
            f"{'Regressed' if all(each.rules.better for each in check.comparisons) else 'Moved'} on {worse}."
        )
    if any(each.unchecked for each in (*check.overall, *check.slices)):
        return "No regression is shown, but missing items could hide one."
    if check.doubts:
        return "No regression is shown, but the comparison is in doubt."
    undecided = any(each.verdict == "INCONCLUSIVE" for each in check)
    return "No regression is shown" + (", but one is not ruled out." if undecided else ".")


def columns(check: ReleaseCheck, findings: Sequence[Finding]) -> dict[str, list[str]]:
    """Each heading with its cells."""
    differences = [each.difference for each in findings]
    means = [digits([each.baseline_mean, each.candidate_mean]) for each in differences]
    written = [numerals(each.difference.estimate, _marks(each)) for each in findings]
    several = len(check.comparisons[0].contrasts) > 1
    return {
        **({"System": [each.candidate for each in differences]} if several else {}),
        "Metric": [each.metric for each in differences],
        **({check.by: [each.slice or "(all)" for each in findings]} if check.by else {}),
        "Units": [f"{each.n:,}" for each in differences],
        "Before": [before for before, _ in means],
        "After": [after for _, after in means],
        "Interval of change": [
            f"{text.low} to {text.high}" if ends(each.estimate) else "none"
            for each, text in zip(differences, written, strict=True)
        ],
        "Verdict": [full_label(each.decision) for each in differences],
    }


def _marks(finding: Finding) -> list[float]:
    return [0, *(margin_of(finding.comparison.rules) or ())]


def where(check: ReleaseCheck, finding: Finding) -> str:
    difference, several = finding.difference, len(check.comparisons[0].contrasts) > 1
    text = f"{difference.candidate}, {difference.metric}" if several else difference.metric
    return text if finding.slice is None else f"{text} in {finding.slice}"


def flip_sentences(check: ReleaseCheck, finding: Finding, most: int = 10) -> Iterator[str]:
    """The items that flipped, the bad way first."""
    flips, lower = finding.flips() or {}, finding.comparison.rules.better == "lower"
    known = check.by if finding.slice is not None else None
    for way in ("rose", "fell") if lower else ("fell", "rose"):
        if items := flips.get(way):
            ids = (
                "/".join([v for key, v in each.items() if key != known] or each.values()) for each in items
            )
            shown = first_few([shortened(each, _LONGEST_ID) for each in ids], most, "item")
            yield f"{where(check, finding)} {way} on {counted(len(items), 'item')}: {', '.join(shown)}"


def rule_sentences(check: ReleaseCheck) -> Iterator[str]:
    rules = []
    for comparison in check.comparisons:
        better, margin = comparison.rules.better, margin_of(comparison.rules)
        parts = [f"{better} is better"] if better else []
        parts += [f"margin {' to '.join(map(as_planned, margin))}"] if margin else []
        rules += [f"{comparison.title or comparison.metric}: {', '.join(parts)}"] if parts else []
    if rules:
        yield f"{'; '.join(rules)}."
    level = percent(check.comparisons[0].analysis.inference.level)
    slices = f", as do the {len(check.slices):,} of the slices" if check.slices else ""
    yield f"The intervals on all items hold together at {level}{slices}."
