"""The verdicts in words, each with its intervals drawn against its margin."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from antehoc.expression.parser import parse
from antehoc.expression.tree import COMPARISONS, Apply, Constant, Name, walk
from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table
from antehoc.plan.verdict import Verdict
from antehoc.report.interval import digits, draw_interval, figures, percent
from antehoc.verdict.outcome import Decision, Estimate, Outcome

LABEL_STYLES = {
    **dict.fromkeys(("SUPERIOR", "SUPPORTED", "NON_INFERIOR"), "bold green"),
    **dict.fromkeys(("INFERIOR", "HARMFUL"), "bold red"),
    **dict.fromkeys(("INCONCLUSIVE", "NOT_ESTABLISHED", "PARTIAL"), "bold yellow"),
}
_ROBUSTNESS_WORDS = {
    "not_worse": "share of units not worse",
    "worst_leave_one_out": "lowest value without one unit",
    "top_share": "top unit's share of the gains",
}


def render_outcome(outcome: Outcome, analysis: Analysis) -> RenderableType:
    blocks: list[list[RenderableType]] = []
    shown: set[str] = set()
    for name, decision in outcome.verdicts.items():
        verdict = analysis.verdict[name]
        own = [verdict.on] if verdict.on else []
        contrasts = dict.fromkeys([*own, *(each for each in analysis.read_by(name) if each not in shown)])
        shown.update(contrasts)
        blocks.append([headline(name, decision), *map(indented, _reasons(decision))])
        blocks.extend([indented(_judged(each, outcome, analysis, verdict))] for each in contrasts)
    if rest := [name for name in outcome.contrasts if name not in shown]:
        heading = Text.assemble(("Descriptive", "bold"), " (no verdict reads these)")
        blocks.append([heading, *(indented(_described(name, outcome, analysis)) for name in rest)])
    return Group(*[part for block in blocks for part in (Text(), *block)][1:])


def headline(name: str, decision: Decision) -> Text:
    qualifier = f" ({decision.qualifier})" if decision.qualifier else ""
    return Text.assemble(
        (name, "bold"), ": ", (decision.label, LABEL_STYLES.get(decision.label, "bold")), qualifier
    )


def filling_sentence(decision: Decision) -> str | None:
    if decision.worst_filling is None:
        return None
    if not decision.worst_filling:
        return "The verdict stands even if the dropped units get the worst or the best scores."
    return f"The verdict rests on the dropped units: their scores could make it {' or '.join(decision.worst_filling)}."


def thresholds(
    analysis: Analysis, contrast: str, attributes: tuple[str, ...] = ("value", "low", "high")
) -> set[float]:
    """The numbers with which any rule compares these figures of a contrast."""
    whens = (when for verdict in analysis.verdict.values() for when in verdict.conditions().values())
    tests = (
        n for when in whens for n in walk(parse(when)) if isinstance(n, Apply) and n.operator in COMPARISONS
    )
    found = set()
    for test in tests:
        for sides in (test.arguments, test.arguments[::-1]):
            match sides:
                case Name(owner, figure), other if owner == contrast and figure in attributes:
                    match other:
                        case Constant(float(number)):
                            found.add(number)
                        case Apply("neg", (Constant(float(number)),)):
                            found.add(-number)
    return found


def _reasons(decision: Decision) -> Iterator[Text]:
    if decision.reading:
        yield Text(decision.reading)
    if sentence := filling_sentence(decision):
        yield Text(sentence, "yellow" if decision.worst_filling else "")
    if decision.next:
        yield Text(f"Next: {decision.next}")


def _judged(name: str, outcome: Outcome, analysis: Analysis, verdict: Verdict) -> RenderableType:
    estimate, marks = outcome.contrasts[name], sorted(thresholds(analysis, name))
    parts = [_summary(name, estimate, analysis)]
    if verdict.on == name:
        picture = draw_interval(estimate, verdict.null, limits(verdict))
        legend = [f"{verdict.better} is better"] if verdict.better else []
        if picture and verdict.bounds:
            legend.insert(0, "[ ] is the margin")
    else:
        picture = (
            draw_interval(estimate, marks[0]) if len(marks) == 1 else draw_interval(estimate, None, marks)
        )
        picture, legend = picture if len(marks) in (1, 2) else Text(), []
    if picture:
        parts.append(picture)
        parts.extend([Text("; ".join(legend), "dim")] if legend else [])
    parts.extend(Text(line, "dim") for line in _details(name, estimate, analysis))
    return Group(*parts)


def limits(verdict: Verdict) -> tuple[float, float] | None:
    """A non-inferiority margin has only its worse side."""
    if verdict.preset != "non_inferiority" or verdict.bounds is None:
        return verdict.bounds
    null = verdict.null or 0.0
    return (verdict.bounds[0], null) if verdict.better == "higher" else (null, verdict.bounds[1])


def _described(name: str, outcome: Outcome, analysis: Analysis) -> RenderableType:
    estimate = outcome.contrasts[name]
    notes = [analysis.contrast[name].about, _missing(estimate)]
    return Group(_summary(name, estimate, analysis), *(indented(Text(note, "dim")) for note in notes if note))


def _summary(name: str, estimate: Estimate, analysis: Analysis) -> Text:
    value, low, high = figures(estimate, thresholds(analysis, name))
    units = _units(estimate, analysis.results[analysis.table_name(name)])
    if estimate.value is None:
        rest = f" is undefined: {estimate.cause}"
    elif estimate.cause is not None:
        rest = f" = {value}, with no interval: {estimate.cause}"
    elif estimate.interval == "exact":
        rest = f" = {value}, exact"
    else:
        rest = f" = {value}, {percent(estimate.level)} interval {low} to {high}, {units}"
    return Text.assemble((name, "bold"), rest)


def _units(estimate: Estimate, table: Table) -> str:
    return f"{estimate.n:,} units" + (f" crossed with {table.unit[1]}" if len(table.unit) == 2 else "")


def _details(name: str, estimate: Estimate, analysis: Analysis) -> Iterator[str]:
    contrast, table = analysis.contrast[name], analysis.results[analysis.table_name(name)]
    yield contrast.about or " ".join(contrast.value.split())
    if estimate.means:
        yield f"Means: {_listing(estimate.means)}"
    for column, effects in estimate.effects.items():
        yield f"By {column}: {_listing(effects)}"
    for figure, words in _ROBUSTNESS_WORDS.items():
        if (value := getattr(estimate, figure)) is not None and (
            marks := thresholds(analysis, name, (figure,))
        ):
            yield f"{figure} = {digits([value], marks)[0]} ({words})"
    if missing := _missing(estimate):
        yield missing
    if estimate.construction and estimate.interval != "exact":
        conditional = f"; conditional on these values of {', '.join(table.average_over)}"
        yield f"Interval: {estimate.construction}{conditional if table.average_over else ''}"


def _listing(values: dict[str, float | None]) -> str:
    written = iter(digits([value for value in values.values() if value is not None]))
    return ", ".join(
        f"{key}: {'undefined' if value is None else next(written)}" for key, value in values.items()
    )


def _missing(estimate: Estimate) -> str | None:
    if not estimate.missing:
        return None
    counts = ", ".join(f"{count:,}{arm and ' from '}{arm}" for arm, count in estimate.missing.items())
    return f"Missing: {counts}; " + (f"{estimate.dropped:,} dropped" if estimate.dropped else "filled in")


def indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)
