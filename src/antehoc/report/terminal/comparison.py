"""A comparison for the terminal: the systems' means, then each difference drawn against its margin."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from antehoc.comparison import Comparison, Difference
from antehoc.comparison.release import Finding, ReleaseCheck
from antehoc.errors import counted
from antehoc.plan.table import Table as Design
from antehoc.report.contrast import judge_sentences, margin_of, named_values
from antehoc.report.interval import Reference, draw_interval
from antehoc.report.numerals import digits, numerals, percent
from antehoc.report.release import flip_sentences
from antehoc.report.terminal.outcome import headline, reasons
from antehoc.report.terminal.spacing import indented
from antehoc.report.wording import EXPLORATORY

_MOST_EFFECTS = 10


def render_comparison(comparison: Comparison) -> RenderableType:
    parts: list[RenderableType] = [_heading(comparison), indented(_means(comparison))]
    for difference in comparison:
        lines = Group(*_difference(difference, comparison))
        parts += [Text(), headline(difference.candidate, difference.decision), indented(lines)]
    parts += [Text(), *(Text(note, "yellow") for note in comparison.notes)]
    legend = ["[ ] is the margin."] if comparison.rules.bounds else []
    return Group(
        *parts, *(Text(line, "dim") for line in (*pairing_sentences(comparison), *legend, EXPLORATORY))
    )


def _heading(comparison: Comparison) -> Text:
    units = counted(comparison.n, "paired unit") if comparison.design.paired else "unpaired units"
    better = f"; {comparison.rules.better} is better" if comparison.rules.better else ""
    return Text.assemble((comparison.title, "bold"), f" on {units}{better}")


def _means(comparison: Comparison) -> Table:
    first = comparison.contrasts[0]
    sizes = {arm: size for each in comparison for arm, size in each.estimate.sizes.items()}
    missing = {arm: count for each in comparison for arm, count in each.estimate.missing.items()}
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold")
    table.add_column(justify="right", no_wrap=True)
    table.add_column(style="dim")
    for name, mean in system_means(comparison).items():
        remarks = ["baseline"] * (name == first.baseline)
        if name in sizes:
            remarks.append(counted(sizes[name], "unit"))
        if lacking := missing.get(name):
            remarks.append(f"lacks {lacking:,}")
        table.add_row(Text(name), mean, ", ".join(remarks))
    return table


def system_means(comparison: Comparison) -> dict[str, str]:
    """Each system's mean in digits, the baseline first."""
    means = {comparison.contrasts[0].baseline: comparison.baseline_mean}
    means |= {each.candidate: each.candidate_mean for each in comparison}
    return dict(zip(means, digits(means.values()), strict=True))


def _difference(difference: Difference, comparison: Comparison) -> Iterator[RenderableType]:
    estimate, reference = difference.estimate, Reference(0, margin_of(comparison.rules))
    value, low, high = numerals(estimate, reference.numbers)
    if estimate.cause is None:
        yield Text(f"difference {value}, {percent(estimate.level)} interval {low} to {high}")
        yield draw_interval(estimate, reference)
    elif estimate.value is not None:
        yield Text(f"difference {value}, with no interval")
    yield from reasons(difference.decision)
    if comparison.rules.preset == "non_inferiority" and difference.verdict == "INFERIOR":
        yield from map(
            Text, flip_sentences(ReleaseCheck((comparison,)), Finding(None, difference, comparison))
        )
    if estimate.judge:
        yield Text(f"{'. '.join(judge_sentences(estimate))}.", "dim")
    for column, effects in estimate.effects.items():
        known = {level: effect for level, effect in effects.items() if effect is not None}
        if 1 < len(known) <= _MOST_EFFECTS:
            yield Text(f"By {column}: {named_values(known, ': ')}", "dim")


def design_sentence(design: Design) -> str:
    pairing = f"Paired by {' crossed with '.join(design.unit)}"
    if not design.paired:
        pairing = f"Unpaired, with a unit for each {next(iter(design.unit), 'row')}"
    if design.strata:
        weights = "equally" if design.strata_weight == "equal" else "by size"
        pairing += f" within each {design.strata} (weighted {weights})"
    if design.average_over:
        pairing += f", averaged over {', '.join(design.average_over)}"
    if design.curve:
        pairing += f", as the area under its curve over {design.curve}"
    if design.cluster:
        pairing += f", resampled by {design.cluster}"
    return f"{pairing}, where {design.where}." if design.where else f"{pairing}."


def pairing_sentences(comparison: Comparison, *, level: bool = True) -> Iterator[str]:
    design, estimate = comparison.design, comparison.contrasts[0].estimate
    yield design_sentence(design)
    if estimate.dropped:
        why = "some system lacks" if design.paired else "had no score"
        yield f"Dropped {counted(estimate.dropped, 'unit')} that {why}."
    elif lacking := {arm: n for each in comparison for arm, n in each.estimate.missing.items() if n}:
        gaps = ", ".join(f"{count:,} of {arm}" for arm, count in lacking.items())
        yield f"Gaps in {comparison.metric} count as {design.filling(comparison.metric):g}: {gaps}."
    if level and (count := len(comparison.contrasts)) > 1:
        yield f"The {count} intervals hold together at {percent(comparison.analysis.inference.level)}."
