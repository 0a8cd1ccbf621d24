"""The verdicts in words, each with its intervals drawn against its margin."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from antehoc.expression.formula import linear
from antehoc.expression.parser import parse
from antehoc.expression.tree import COMPARISONS, Apply, Name, walk
from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table
from antehoc.plan.verdict import Verdict
from antehoc.report.interval import digits, draw_interval, figures, percent
from antehoc.report.wording import counted
from antehoc.verdict.outcome import Decision, Estimate, Outcome

LABEL_STYLES = {
    **dict.fromkeys(("SUPERIOR", "SUPPORTED", "NON_INFERIOR"), "bold green"),
    **dict.fromkeys(("INFERIOR", "HARMFUL"), "bold red"),
    **dict.fromkeys(("INCONCLUSIVE", "NOT_ESTABLISHED", "PARTIAL"), "bold yellow"),
}
_LINE = 78  # of 80 columns, after the indent
_INTERVAL = ("value", "low", "high")
ROBUSTNESS_WORDS = {
    "not_worse": "share of units not worse",
    "worst_leave_one_out": "lowest value without one unit",
    "top_share": "top unit's share of the gains",
}


def render_outcome(outcome: Outcome, analysis: Analysis) -> RenderableType:
    blocks: list[RenderableType] = []
    shown: set[str] = set()
    for name, decision in outcome.verdicts.items():
        verdict = analysis.verdict[name]
        blocks.append(Group(headline(name, decision), *map(indented, _reasons(decision))))
        for contrast in dict.fromkeys(filter(None, [verdict.on, *analysis.read_by(name)])):
            estimate = outcome.contrasts[contrast]
            if contrast == verdict.on or contrast not in shown:
                details = [] if contrast in shown else _details(contrast, estimate, analysis)
                lines = [*details, *_robustness(contrast, estimate, verdict)]
                parts = [summary(contrast, estimate, analysis), *_picture(contrast, estimate, verdict)]
                blocks.append(indented(Group(*parts, *(Text(line, "dim") for line in lines))))
            shown.add(contrast)
    if rest := [name for name in outcome.contrasts if name not in shown]:
        heading = Text.assemble(("Descriptive", "bold"), " (no verdict reads these)")
        blocks.append(Group(heading, *(indented(_described(name, outcome, analysis)) for name in rest)))
    return Group(*[part for block in blocks for part in (Text(), block)][1:])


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
    others = " or ".join(decision.worst_filling)
    return f"The verdict rests on the dropped units: their scores could make it {others}."


def thresholds(verdicts: Iterable[Verdict], contrast: str, read: Collection[str] = _INTERVAL) -> set[float]:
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


def _reasons(decision: Decision) -> Iterator[Text]:
    if decision.reading:
        yield Text(decision.reading)
    if sentence := filling_sentence(decision):
        yield Text(sentence, "yellow" if decision.worst_filling else "")
    if decision.next:
        yield Text(f"Next: {decision.next}")


def _picture(name: str, estimate: Estimate, verdict: Verdict) -> list[Text]:
    legend = []
    if verdict.on == name:
        picture = draw_interval(estimate, verdict.null, limits(verdict))
        legend += ["━ is the margin"] if verdict.bounds else []
        legend += [f"{verdict.better} is better"] if verdict.better else []
    else:
        match sorted(thresholds([verdict], name)):
            case [only]:
                picture = draw_interval(estimate, only)
            case [low, high]:
                picture = draw_interval(estimate, None, (low, high))
            case _:
                picture = Text()
    return [text for text in (picture, Text("; ".join(legend), "dim")) if text] if picture else []


def limits(verdict: Verdict) -> tuple[float, float] | None:
    """A non-inferiority margin has only its worse side."""
    if verdict.preset != "non_inferiority" or verdict.bounds is None:
        return verdict.bounds
    null = verdict.null or 0.0
    return (verdict.bounds[0], null) if verdict.better == "higher" else (null, verdict.bounds[1])


def _described(name: str, outcome: Outcome, analysis: Analysis) -> RenderableType:
    estimate = outcome.contrasts[name]
    notes = [analysis.contrast[name].about, missing_sentence(estimate)]
    return Group(summary(name, estimate, analysis), *(indented(Text(note, "dim")) for note in notes if note))


def summary(name: str, estimate: Estimate, analysis: Analysis, sign: Callable[[str], str] = str) -> Text:
    """A contrast's value and interval, or why it has none. `sign` may set a number's minus in type."""
    value, low, high = map(sign, figures(estimate, thresholds(analysis.verdict.values(), name)))
    units = _units(estimate, analysis.results[analysis.table_name(name)])
    if estimate.value is None:
        rest = f" is undefined: {estimate.cause}"
    elif estimate.cause is not None:
        rest = f" = {value}, with no interval: {estimate.cause}"
    elif estimate.interval == "exact":
        rest = f" = {value}, exact"
    else:
        rest = f" = {value}, {percent(estimate.level)} interval {low} to {high},"
        rest += f" {units}" if len(name + rest + units) < _LINE else f"\n{units}"
    return Text.assemble((name, "bold"), rest)


def _units(estimate: Estimate, table: Table) -> str:
    return counted(estimate.n, "unit") + (f" crossed with {table.unit[1]}" if len(table.unit) == 2 else "")


def _details(name: str, estimate: Estimate, analysis: Analysis) -> Iterator[str]:
    contrast, table = analysis.contrast[name], analysis.results[analysis.table_name(name)]
    yield contrast.about or " ".join(contrast.value.split())
    if parts := parts_sentence(estimate):
        yield parts
    for column, effects in estimate.effects.items():
        yield f"By {column}: {_listing(effects, ' → ')}"
    if missing := missing_sentence(estimate):
        yield missing
    if estimate.construction and estimate.interval != "exact":
        conditional = f"; conditional on these values of {', '.join(table.average_over)}"
        yield f"Interval: {estimate.construction}{conditional if table.average_over else ''}"


def parts_sentence(estimate: Estimate, sign: Callable[[str], str] = str) -> str | None:
    """The means, or other aggregates, that a contrast is made of."""
    if len(estimate.means) > 1 and list(estimate.means.values()) == list(estimate.aggregates.values()):
        return f"Means: {_listing(estimate.means, ' ', sign)}"
    if len(estimate.aggregates) > 1:
        return ", ".join(_listing({text: value}, " = ", sign) for text, value in estimate.aggregates.items())
    return None


def _robustness(name: str, estimate: Estimate, verdict: Verdict) -> Iterator[str]:
    for figure, words in ROBUSTNESS_WORDS.items():
        if (value := getattr(estimate, figure)) is not None and (
            marks := thresholds([verdict], name, [figure])
        ):
            yield f"{figure} = {digits([value], marks)[0]} ({words})"


def _listing(values: dict[str, float | None], link: str, sign: Callable[[str], str] = str) -> str:
    written = map(sign, digits([value for value in values.values() if value is not None]))
    return ", ".join(
        f"{key}{link}{'undefined' if value is None else next(written)}" for key, value in values.items()
    )


def missing_sentence(estimate: Estimate) -> str | None:
    if not estimate.missing:
        return None
    counts = ", ".join(f"{count:,}{arm and ' from '}{arm}" for arm, count in estimate.missing.items())
    return f"Missing: {counts}; " + (f"{estimate.dropped:,} dropped" if estimate.dropped else "filled in")


def indented(part: RenderableType) -> RenderableType:
    return _Indented(part)


@dataclass(frozen=True)
class _Indented:
    """Rich's own padding fills every line to the right edge, which spoils logs and pasted output."""

    part: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self.part, options.update_width(options.max_width - 2), pad=False):
            text = Text.assemble("  ", *((piece.text, piece.style or "") for piece in line), no_wrap=True)
            text.rstrip()
            yield text
