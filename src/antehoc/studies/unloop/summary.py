"""What `antehoc unloop` prints."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from antehoc.studies.unloop.gguf_adapter import ARCHITECTURES
from antehoc.studies.unloop.planning import BASELINES
from antehoc.studies.unloop.running import EARNED, Measurement, Result

_NO_GGUF = f"none, as the model's type is not one of {', '.join(ARCHITECTURES)}. Convert the edited model."
_SHARE, _POINTS = "{:.1%}", "{:+z.1%}"
# Contrast → its name for a reader, and the formats of a mean and of a difference.
_ROWS = {
    "loops": ("Exact loops", _SHARE, _POINTS),
    "circles": ("Exact or loose loops", _SHARE, _POINTS),
    "repeated": ("Repeated 4-grams", _SHARE, _POINTS),
    "finished": ("Finished answers", _SHARE, _POINTS),
    "length": ("Tokens an answer", "{:.0f}", "{:+z.0f}"),
    "copied": ("Copied exactly", _SHARE, _POINTS),
    "followed": ("Wanted repetition", _SHARE, _POINTS),
    "untaught": ("Untaught drills", _SHARE, _POINTS),
    "surprise": ("Larger model's loss", "{:.3f}", "{:+z.3f}"),
    "correct": ("Right answers", _SHARE, _POINTS),
    "transfer_loops": ("Transfer: exact loops", _SHARE, _POINTS),
    "transfer_circles": ("Transfer: exact or loose", _SHARE, _POINTS),
    "transfer_correct": ("Transfer: right answers", _SHARE, _POINTS),
}
# Heading → measure, for the two tables that set the remedies side by side.
_REMEDY_LOOPS = {
    "exact\nloops": "loops",
    "exact or\nloose": "circles",
    "repeated\n4-grams": "repeated",
    "finished": "finished",
    "tokens": "length",
}
_REMEDY_COSTS = {
    "not\nrepeating": "fresh",
    "copied": "copied",
    "wanted\nrepetition": "followed",
    "untaught\ndrills": "untaught",
    "loss": "surprise",
    "right": "correct",
}


def render_measurement(found: Measurement) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    known = found.loops_low is not None and found.loops_high is not None
    interval = f"  (95% interval {found.loops_low:.1%} to {found.loops_high:.1%})" if known else ""
    table.add_row(
        "Prompts", f"{found.prompts}" + (f"  ({found.too_long} more were too long)" * bool(found.too_long))
    )
    table.add_row(_ROWS["loops"][0], _SHARE.format(found.loops) + interval)
    means = {
        "circles": found.circles,
        "repeated": found.repeated,
        "finished": found.finished,
        "length": found.tokens,
    }
    for name, mean in means.items():
        table.add_row(_ROWS[name][0], _ROWS[name][1].format(mean))
    return table


def render_result(result: Result) -> RenderableType:
    status = result.status
    if status.state != "decided":
        return Text(f"The study stopped: {status.reason}\nNo model is written. Study: {result.study}")
    verdict = status.verdicts["edit"]
    parts: list[RenderableType] = []
    if status.contrasts["loops"].value is not None:
        parts += [_changes(result), *_baselines(result), _checks(result), ""]
    style = "bold green" if verdict.label in EARNED else "bold yellow"
    parts.append(Text.assemble((verdict.label, style), f"  {verdict.reading} {verdict.next or ''}"))
    if skipped := status.facts.get("too_long"):
        parts.append(Text(f"Passed over as too long: {skipped} of the prompts."))
    if result.model:
        parts.append(Text(f"Model: {result.model}\nAdapter: {result.model / 'adapter'}"))
        parts.append(Text(f"Adapter for llama.cpp: {result.gguf or _NO_GGUF}"))
    return Group(*parts, Text(f"Study: {result.study}"))


def _table(first: str, *columns: str) -> Table:
    table = Table(Column(first, no_wrap=True), box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="right")
    return table


def _changes(result: Result) -> RenderableType:
    table = _table("On the sealed test", "n", "base", "edited", "95% interval of change")
    for name, (label, mean, change) in _ROWS.items():
        if (found := result.status.contrasts.get(name)) is None or found.value is None:
            continue
        ends = (
            "undefined" if found.low is None else f"{change.format(found.low)} to {change.format(found.high)}"
        )
        table.add_row(
            label, f"{found.n}", *(mean.format(found.means[arm]) for arm in ("base", "edited")), ends
        )
    if (kl := result.status.contrasts["kl"]).low is not None:
        table.add_row("KL, nats a token", f"{kl.n}", "", f"{kl.value:.4f}", f"{kl.low:.4f} to {kl.high:.4f}")
    return Group(table, "")


def _baselines(result: Result) -> list[RenderableType]:
    contrasts, facts = result.status.contrasts, result.status.facts
    if (first := contrasts.get("loops_vs_base")) is None:
        return []
    loops = _table(f"On its first {first.n} prompts", "setting", *_REMEDY_LOOPS)
    costs = _table(
        "What each one costs",
        *(heading for heading, name in _REMEDY_COSTS.items() if f"{name}_vs_base" in contrasts),
    )
    for arm in ("base", "edited", *BASELINES):
        setting = "" if arm == "base" else f"{facts[f'chosen_{arm}']:g}"
        loops.add_row(arm, setting, *_means(result, arm, _REMEDY_LOOPS.values()))
        costs.add_row(arm, *_means(result, arm, _REMEDY_COSTS.values()))
    return [loops, "", costs, ""]


def _means(result: Result, arm: str, measures: Iterable[str]) -> Iterator[str]:
    """An arm's mean of each measure that the plan has, on the baselines' prompts."""
    for name in measures:
        if found := result.status.contrasts.get(f"{name}_vs_{arm if arm in BASELINES else 'base'}"):
            yield _ROWS["length" if name == "fresh" else name][1].format(found.means[arm])


def _checks(result: Result) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for name, verdict in result.status.verdicts.items():
        if name != "edit":
            table.add_row(name, verdict.label, Text(verdict.reading or ""))
    return table
