"""A gate's decision and a calibration, for the terminal."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from antehoc.errors import listed
from antehoc.report.terminal.spacing import spaced
from antehoc.stats.arrays import Floats
from antehoc.verdict.gate.decision import Decision, GateResult, JudgedRun
from antehoc.verdict.gate.rule import Status

if TYPE_CHECKING:
    from antehoc.gating.calibration import Calibration

_BARS = "▁▂▃▄▅▆▇█"
_STYLES = {Status.PASS: "green", Status.WARNING: "yellow", Status.FAIL: "red", Status.ERROR: "magenta"}
_SEEDS_ACROSS = 3
_MOST_REASONS = 20


def sparkline(values: Floats, width: int = 16) -> str:
    """A curve in at most `width` characters; `!` marks a stretch with a value that is not finite.

    >>> sparkline(np.array([8.0, 4, 2, 1, np.nan]))
    '█▄▂▁!'
    """
    if not len(values):
        return ""
    edges = np.linspace(0, len(values), min(width, len(values)) + 1).astype(int)
    with np.errstate(all="ignore"):
        means = np.add.reduceat(values, edges[:-1]) / np.diff(edges)
        finite = means[np.isfinite(means)]
        heights = np.nan_to_num((means - finite.min()) / np.ptp(finite)) if len(finite) else means
    return "".join(
        _BARS[round(height * (len(_BARS) - 1))] if np.isfinite(mean) else "!"
        for mean, height in zip(means, heights, strict=True)
    )


def render_gate(result: GateResult) -> RenderableType:
    """The runs by configuration and seed, why any did not pass, the notes and the decision."""
    seeded = sum(run.seed is not None for run in result.runs)
    runs = _matrix(result.runs) if seeded > 1 and 2 * seeded >= len(result.runs) else _listing(result.runs)
    return spaced(_heading(result), runs, _reasons(result.runs), *map(Text, result.notes), _decision(result))


def _heading(result: GateResult) -> Text:
    plain = "" if result.rule.is_checked else "plain rule, "
    return Text(f"{measure(result)}\n{plain}block {result.rule.block}, {cutoffs_phrase(result)}")


def cutoffs_phrase(result: GateResult) -> str:
    return f"PASS from {result.rule.cutoffs.passing:.4g}, FAIL under {result.rule.cutoffs.warning:.4g}"


def measure(result: GateResult) -> str:
    metrics = listed(dict.fromkeys(run.metric for run in result.runs if run.metric))
    return (
        f"Relative {'increase' if result.rule.higher_is_better else 'decrease'} of {metrics or 'the metric'}"
    )


def _matrix(runs: Sequence[JudgedRun]) -> Table:
    """A column for each seed, or, with too many for that, each row's seeds wrapped and labelled."""
    rows: dict[str, list[JudgedRun]] = {}
    for run, label in labelled(runs, lambda run: run.configuration or "all"):
        rows.setdefault(label, []).append(run)
    seeds = sorted({run.seed for run in runs}, key=_seed_order)
    unique = all(len({run.seed for run in row}) == len(row) for row in rows.values())
    if unique and len(seeds) <= _SEEDS_ACROSS + 1 and None not in seeds:
        table = _table("configuration", *(f"seed {seed}" for seed in seeds))
        for label, row in rows.items():
            cells = {run.seed: _cell(run) for run in row}
            table.add_row(Text(label), *(cells.get(seed, "") for seed in seeds))
        return table
    table = _table("configuration", "seeds", *[""] * (_SEEDS_ACROSS - 1))
    for label, row in rows.items():
        row.sort(key=lambda run: _seed_order(run.seed))
        wrapped = [_cell(run, with_seed=True) for run in row]
        for start in range(0, len(row), _SEEDS_ACROSS):
            table.add_row(Text("" if start else label), *wrapped[start : start + _SEEDS_ACROSS])
    return table


def _cell(run: JudgedRun, with_seed: bool = False) -> Text:
    label = f" {run.seed}" if with_seed and run.seed else ""
    status = "WARN" if run.status is Status.WARNING else run.status
    return Text.assemble(
        (status, _STYLES[run.status]), f" {score(run)}\n", sparkline(run.values, 12), (label, "dim")
    )


def _listing(runs: Sequence[JudgedRun]) -> Table:
    table = _table("run", "points", "curve", "change", "status")
    for run, label in labelled(runs):
        status = Text(run.status, _STYLES[run.status])
        table.add_row(Text(label), f"{run.points:,}", sparkline(run.values), score(run), status)
    return table


def _reasons(runs: Sequence[JudgedRun]) -> Table | None:
    flagged = [(run, label) for run, label in labelled(runs) if run.status is not Status.PASS or run.diverged]
    flagged.sort(key=lambda pair: -pair[0].status.severity)
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for run, label in flagged[:_MOST_REASONS]:
        table.add_row(Text(run.status, _STYLES[run.status]), Text(f"{label}: {run.reason}"))
    if len(flagged) > _MOST_REASONS:
        table.add_row("", f"and {len(flagged) - _MOST_REASONS:,} more; --json gives every reason")
    return table if flagged else None


def _decision(result: GateResult) -> Text:
    style = "bold green" if result.decision is Decision.GO else "bold red"
    return Text.assemble((result.decision, style), f"  {tally(result)}")


def tally(result: GateResult) -> str:
    counts = ", ".join(f"{status} {n:,}" for status, n in result.tally.items() if n or status != Status.ERROR)
    return counts + (f" ({result.rule.max_failed} may fail)" if result.rule.max_failed else "")


def render_calibration(calibration: "Calibration") -> RenderableType:
    """The accepted runs' distribution, the cut-offs that follow, and how those would have judged them."""
    count, cutoffs = len(calibration.runs), calibration.cutoffs
    spread = _table(*calibration.distribution, padding=1)
    spread.add_row(*(_short(value) for value in calibration.distribution.values()))
    rates = _table("back-test", "PASS", "PASS or WARNING", "false alarms")
    for label, test in (
        ("cut-offs alone", calibration.cutoffs_alone),
        ("whole rule", calibration.backtest),
        ("whole rule, each run left out", calibration.leave_one_out),
    ):
        rates.add_row(label, *(f"{rate:.1%}" for rate in (test.passed, test.not_failed, test.false_alarms)))
    outlook = (
        f"A healthy set of {calibration.set_size} runs is held {calibration.chance_held:.0%} of the time."
    )
    if calibration.halving_rejects is not None:
        outlook += f'\nThe rule "the loss must halve" would reject {calibration.halving_rejects} of {count}.'
    skipped = [Text(f"Skipped {skip.name}: {skip.reason}") for skip in calibration.skipped[:_MOST_REASONS]]
    if (more := len(calibration.skipped) - _MOST_REASONS) > 0:
        skipped.append(Text(f"and {more:,} more; --json names them all"))
    return spaced(
        Group(Text(f"Relative improvement of {count:,} accepted runs"), spread),
        Group(*skipped) if skipped else None,
        rates,
        Text(outlook),
        *map(Text, calibration.notes),
        Text(f"Cut-offs: pass {cutoffs.passing:.4g}, warning {cutoffs.warning:.4g}", "bold"),
    )


def labelled(
    runs: Sequence[JudgedRun], name: Callable[[JudgedRun], str] = lambda run: run.run
) -> list[tuple[JudgedRun, str]]:
    """Each run with its name, and its metric too if it is judged on several."""
    times = Counter(run.run for run in runs)
    return [(run, f"{name(run)} {run.metric}" if times[run.run] > 1 else name(run)) for run in runs]


def _table(*headers: str, padding: int = 2) -> Table:
    table = Table(box=None, padding=(0, padding, 0, 0), pad_edge=False, header_style="dim")
    for index, header in enumerate(headers):
        table.add_column(Text(header), overflow="fold", no_wrap=index > 0)
    return table


def _seed_order(seed: str | None) -> tuple[int, str]:
    return len(seed or ""), seed or ""


def score(run: JudgedRun) -> str:
    if run.rel_decrease is None:
        return ""
    return f"{run.rel_decrease:+.5f}" if abs(run.rel_decrease) < 10 else f"{run.rel_decrease:+.3g}"


def _short(value: float) -> str:
    return f"{value:.4f}" if abs(value) < 1 else f"{value:.3g}"
