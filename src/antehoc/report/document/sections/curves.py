"""A gate's curves and what the rule made of each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from antehoc.errors import counted
from antehoc.report.document.blocks import Block, Figure, Group, Line, Paragraph, Span, Table
from antehoc.report.document.figures.curves import Trace, height_scale, panel
from antehoc.report.numerals import minus
from antehoc.report.terminal.gate import cutoffs_phrase, labelled, measure, score, sparkline, tally
from antehoc.report.wording import Tone
from antehoc.verdict.gate.decision import Decision, GateResult, JudgedRun
from antehoc.verdict.gate.rule import Status

MOST_PANELS = 12
MOST_TRACES = 20
_MOST_ROWS = 500
_FEW_ROWS = 12
_TONES: dict[Status, Tone] = {
    Status.PASS: "plain",
    Status.WARNING: "warn",
    Status.FAIL: "bad",
    Status.ERROR: "bad",
}


def decision(result: GateResult) -> list[str | Span]:
    tone: Tone = "good" if result.decision is Decision.GO else "bad"
    return [Span(result.decision, tone), " ", Span(tally(result), "quiet")]


def rule(result: GateResult) -> Paragraph:
    settings = result.rule
    text = (
        f"{measure(result)}, from the mean of a run's first {counted(settings.block, 'point')} to that of "
        f"its last: {cutoffs_phrase(result)}."
    )
    if not settings.is_checked:
        text += " This is the plain rule: divergence is reported, and does not count."
    elif checks := ["diverges"] * settings.is_positive_loss + ["rebounds"] * settings.rebound:
        text += f" A run that {' or '.join(checks)} is marked down too."
    return Paragraph(text, "note")


def panels(result: GateResult) -> Iterator[Block]:
    """A panel for each configuration and a line for each seed. If there are too many, the worst."""
    groups: dict[tuple[str, str], list[JudgedRun]] = defaultdict(list)
    for run in result.runs:
        if run.points:
            groups[run.configuration or ("" if run.seed else run.run), run.metric or ""].append(run)
    worst = sorted(groups, key=lambda key: -max(run.status.severity for run in groups[key]))[:MOST_PANELS]
    shown = {key: _worst_first(runs)[:MOST_TRACES] for key, runs in groups.items() if key in worst}
    traces = {
        key: [Trace(run.steps, run.values, _TONES[run.status]) for run in reversed(runs)]
        for key, runs in shown.items()
    }
    metrics = {metric for _, metric in shown}
    scales = {
        metric: height_scale(trace for key in traces if key[1] == metric for trace in traces[key])
        for metric in metrics
    }
    figures = []
    for (name, metric), runs in shown.items():
        sketch = "\n".join(f"{sparkline(run.values)}  {' '.join(run.run.split())}" for run in runs)
        drawing = panel(
            name or metric, f"{metric} by step" if name else "step", traces[name, metric], scales[metric]
        )
        figures.append(Figure(f"{name} {metric} curves".strip(), drawing, sketch=sketch))
    if figures:
        yield Group("grid", figures)
        yield Paragraph(_legend(result, [run for runs in shown.values() for run in runs]), "note")


def _legend(result: GateResult, drawn: Sequence[JudgedRun]) -> Line:
    text = "One line for each run."
    if len(drawn) < sum(run.points > 0 for run in result.runs):
        text += f" The worst {len(drawn):,} of {len(result.runs):,} are drawn."
    if not all(np.isfinite(run.values).all() for run in drawn):
        text += " × marks a value that is not a number."
    present = [status for status in Status if any(run.status is status for run in drawn)]
    key = [Span(f"{'┅' if each is Status.WARNING else '━'}\u00a0{each}", _TONES[each]) for each in present]
    return [text, *(span for each in key for span in (" ", each) if len(key) > 1)]


def runs(result: GateResult) -> Iterator[Block]:
    """Every run, the worst first. Those that passed are folded away if they are many."""
    ordered = _worst_first(result.runs)
    named = labelled(ordered)[:_MOST_ROWS]
    flagged = sum(run.status is not Status.PASS or run.diverged for run in ordered)
    cut = len(named) if flagged and len(named) <= _FEW_ROWS else flagged
    if named[:cut]:
        yield _table(named[:cut])
    if named[cut:]:
        yield Group("fold", [_table(named[cut:])], f"{counted(len(ordered) - cut, 'run')} that passed")
    if len(ordered) > _MOST_ROWS:
        yield Paragraph(f"The worst {_MOST_ROWS} of {len(ordered):,} runs are listed.", "note")


def _table(named: Sequence[tuple[JudgedRun, str]]) -> Table:
    rows: list[list[Line]] = [
        [name, f"{run.points:,}", minus(score(run)), Span(run.status, _TONES[run.status])]
        for run, name in named
    ]
    return Table(
        ["Run", "Points", "Score", "Status"], rows, [1, 2, 3], details=[[run.reason] for run, _ in named]
    )


def _worst_first(judged: Sequence[JudgedRun]) -> list[JudgedRun]:
    return sorted(judged, key=lambda run: (-run.status.severity, not run.diverged))
