"""Training curves: read them from logs, judge them, and derive the cut-offs from past runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from antehoc.errors import InputError, listed
from antehoc.gating.calibration import MIN_POINTS, Calibration, derive_cutoffs
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.reading import Filter, Found, find_runs
from antehoc.inputs.training.series import Run, Series, Skipped
from antehoc.inputs.training.stage_logs import cell_series
from antehoc.plan.gate import Cutoffs, Rule, looks_like_score
from antehoc.verdict.gate.decision import GateResult, judge_runs

__all__ = ["Run", "Series", "calibrate", "cell_series", "gate", "judge_runs"]


def gate(
    curves: Any,
    *,
    metric: str | Sequence[str] | None = None,
    block: int = 3,
    cutoffs: Cutoffs | Mapping[str, float] | str | Path | None = None,
    rebound: bool = True,
    max_failed: int = 0,
    higher_is_better: bool | None = None,
    signed: bool = False,
    experiment: str | None = None,
    name: str | None = None,
) -> GateResult:
    """Judge whether training runs are converging.

    Args:
        curves: One curve's values; a frame; a dict of runs, by name or by `(configuration, seed)`;
            or the paths of logs, folders and MLflow stores, or a tracking server's address.
        metric: The series to judge; `*` matches several. By default, the held-out loss.
        block: How many points are averaged at each end.
        cutoffs: `{"pass": …, "warning": …}`, a calibration's `.cutoffs`, or the file that it wrote.
        rebound: Mark down a run that learned and then gave it back.
        max_failed: How many runs may fail before the decision is HOLD.
        higher_is_better: The metric should rise. Has to be given if its name is that of a score.
        signed: The metric is a loss that can be negative.
        experiment: Take only the runs of this MLflow experiment.
        name: Take only the runs whose name contains this, or matches it if it has a `*`.

    >>> print(gate([4, 4, 4, 3, 3, 3]).status)
    PASS
    >>> gate({"steady": [4, 4, 4, 3, 3, 3], "relapsed": [100, 100, 100, 3, 3, 3, 90, 90, 90]})
    <HOLD: PASS 1, FAIL 1>
    """
    rule = Rule.from_options(
        block=block,
        cutoffs=cutoffs,
        rebound=rebound,
        max_failed=max_failed,
        higher_is_better=bool(higher_is_better),
        signed=signed,
    )
    found = _find(curves, metric, higher_is_better, Filter(experiment, name))
    return judge_runs(found.runs, rule, [*found.notes, *_left_out(found.skipped)])


def calibrate(
    curves: Any,
    *,
    metric: str | Sequence[str] | None = None,
    block: int = 3,
    rebound: bool = True,
    max_failed: int = 0,
    higher_is_better: bool | None = None,
    signed: bool = False,
    experiment: str | None = None,
    name: str | None = None,
    min_points: int = MIN_POINTS,
    set_size: int = 9,
) -> Calibration:
    """Derive the gate's cut-offs from past runs that were accepted. Writes nothing.

    Args:
        min_points: Shorter runs are skipped.
        set_size: How many runs are gated together, for the chance that a healthy set is held.

    The other arguments are those of `gate`.

    >>> calibrate({f"run {end}": [100] * 5 + [end] * 5 for end in range(80, 91)})
    <pass 0.11, warning 0.105: 11 runs>
    """
    if set_size < 1:
        raise InputError(f"set_size is {set_size}; a set has at least 1 run")
    rule = Rule.from_options(
        block=block,
        rebound=rebound,
        max_failed=max_failed,
        higher_is_better=bool(higher_is_better),
        signed=signed,
    )
    found = _find(curves, metric, higher_is_better, Filter(experiment, name))
    return derive_cutoffs(found.runs, rule, min_points=min_points, set_size=set_size, skipped=found.skipped)


def _find(
    curves: Any, metric: str | Sequence[str] | None, higher_is_better: bool | None, only: Filter
) -> Found:
    metrics = (metric,) if isinstance(metric, str) else tuple(metric or ())
    found = find_runs(curves, Wanted(metrics, bool(higher_is_better)), only)
    chosen = {run.series.metric for run in found.runs if run.series}
    if higher_is_better is None and (scores := sorted(filter(looks_like_score, chosen))):
        raise InputError(
            f'"{scores[0]}" looks like a score, and by default a curve has to fall; '
            "say --higher-is-better or --lower-is-better"
        )
    return found


def _left_out(skipped: Sequence[Skipped]) -> list[str]:
    names: dict[str, list[str]] = {}
    for skip in skipped:
        names.setdefault(skip.reason, []).append(skip.name)
    return [f"Left out {listed(group, most=3)}: {reason}." for reason, group in names.items()]
