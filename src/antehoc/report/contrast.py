"""A contrast in words, and what the rules compare it with. The terminal and written reports share these.

Where a function takes `sign`, that may set a number's minus in type.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from antehoc.errors import counted
from antehoc.expression.formula import linear
from antehoc.expression.parser import parse
from antehoc.expression.tree import COMPARISONS, Apply, Name, walk
from antehoc.plan.analysis import Analysis
from antehoc.plan.verdict import Verdict
from antehoc.report.interval import Reference
from antehoc.report.numerals import Numerals, digits, numerals, percent
from antehoc.verdict.outcome import Estimate, Outcome

Sign = Callable[[str], str]

ROBUSTNESS_WORDS = {
    "not_worse": "share of units not worse",
    "worst_leave_one_out": "lowest value without one unit",
    "top_share": "top unit's share of the gains",
}


def without_verdict(outcome: Outcome, analysis: Analysis) -> Iterator[tuple[str, str, list[str]]]:
    """The measured contrasts that no ranking or reached verdict reads, in groups with a heading and cause."""
    read = {name for verdict in outcome.verdicts for name in analysis.read_by(verdict)}
    read |= analysis.ranked()
    descriptive = analysis.descriptive()
    if unjudged := [name for name in outcome.contrasts if name not in read and name not in descriptive]:
        yield "Measured, but not judged", "the study did not reach the verdicts that read these", unjudged
    if described := [name for name in outcome.contrasts if name in descriptive and name not in read]:
        yield "Descriptive", "no verdict reads these", described


def reference_for(verdict: Verdict, contrast: str) -> Reference:
    if verdict.on != contrast:
        return Reference(thresholds=sorted(thresholds([verdict], contrast)))
    return Reference(verdict.null, margin_of(verdict), verdict.better)


def margin_of(verdict: Verdict) -> tuple[float, float] | None:
    """A non-inferiority margin has only its worse side."""
    if verdict.preset != "non_inferiority" or verdict.bounds is None:
        return verdict.bounds
    null = verdict.null or 0.0
    return (verdict.bounds[0], null) if verdict.better == "higher" else (null, verdict.bounds[1])


def thresholds(
    verdicts: Iterable[Verdict], contrast: str, read: Collection[str] = Numerals._fields
) -> set[float]:
    """The numbers with which any rule compares these figures of a contrast."""
    nodes = (
        node for verdict in verdicts for when in verdict.conditions().values() for node in walk(parse(when))
    )
    found = set()
    for test in (node for node in nodes if isinstance(node, Apply) and node.operator in COMPARISONS):
        for side, other in (test.arguments, test.arguments[::-1]):
            if isinstance(side, Name) and side.owner == contrast and side.name in read:
                number = linear(other)
                found.update([number.offset] if number else [])
    return found


def ends(estimate: Estimate) -> tuple[float, float] | None:
    """The interval, if there is sampling error and it could be measured."""
    if estimate.low is None or estimate.high is None or estimate.interval == "exact":
        return None
    return estimate.low, estimate.high


def result_phrases(name: str, estimate: Estimate, analysis: Analysis, sign: Sign = str) -> list[str]:
    """What follows a contrast's name: its value and interval, then its units; or why it has none."""
    value, low, high = map(sign, numerals(estimate, thresholds(analysis.verdict.values(), name)))
    if estimate.value is None:
        return [f" is undefined: {estimate.cause}"]
    if estimate.cause is not None:
        return [f" = {value}, with no interval: {estimate.cause}"]
    if estimate.interval == "exact":
        return [f" = {value}, exact"]
    seeds = analysis.results[analysis.table_name(name)].unit[1:]
    units = " crossed with ".join([counted(estimate.n, "unit"), *seeds])
    return [f" = {value}, {percent(estimate.level)} interval {low} to {high}", units]


def parts_sentence(estimate: Estimate, sign: Sign = str) -> str | None:
    """The means, or other aggregates, that a contrast is made of."""
    are_means = all(text.startswith("mean") for text in estimate.aggregates)
    if (
        are_means
        and len(estimate.means) > 1
        and [*estimate.means.values()] == [*estimate.aggregates.values()]
    ):
        return f"Means: {named_values(estimate.means, ' ', sign)}"
    if len(estimate.aggregates) > 1:
        parts = estimate.aggregates.items()  # each in its own digits, as they may differ in scale
        return ", ".join(named_values({text: value}, " = ", sign) for text, value in parts)
    return None


def missing_sentence(estimate: Estimate) -> str | None:
    """Which scores the units lacked, and what stood in for them."""
    counts = ", ".join(f"{count:,}{arm and ' from '}{arm}" for arm, count in estimate.missing.items())
    fate = f"{estimate.dropped:,} dropped" if estimate.dropped else "filled in"
    return ". ".join([*judge_sentences(estimate), *[f"Missing: {counts}; {fate}"] * bool(counts)]) or None


def judge_sentences(estimate: Estimate) -> Iterator[str]:
    if (judge := estimate.judge) is None:
        return
    gain = f"the judge makes each worth {judge.worth:.1f}" if judge.worth != 1 else "they alone decide"
    partly = f" ({judge.partly_labelled:,} more only in part)" if judge.partly_labelled else ""
    yield f"{judge.labelled:,} of {counted(estimate.n, 'unit')} are labelled{partly}, and {gain}"
    if judge.value is not None:
        value, low, high = numerals(replace(estimate, value=judge.value, low=judge.low, high=judge.high), ())
        yield f"The judge alone gives {value}" + ("" if judge.low is None else f", {low} to {high}")
    if judge.agreement is not None:
        yield f"It agrees with {judge.agreement:.0%} of the labels"
    elif judge.correlation is not None:
        yield f"Its correlation with the labels is {judge.correlation:.2f}"


def named_values(values: Mapping[str, float | None], link: str, sign: Sign = str) -> str:
    pairs = zip(values, digits(values.values()), strict=True)
    return ", ".join(f"{name}{link}{sign(text)}" for name, text in pairs)
