"""Training curves: read them from logs, judge them, and derive the cut-offs from past runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from antehoc.errors import InputError, listed, suggest
from antehoc.gating.calibration import MIN_POINTS, Calibration, derive_cutoffs
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.reading import Filter, Found, find_runs, places_in
from antehoc.inputs.training.series import Points, Skipped
from antehoc.metrics.words import looks_like_score
from antehoc.plan.gate import RESTARTS, Cutoffs, Restart, Rule, RuleName
from antehoc.verdict.gate.decision import GateResult, judge_runs

__all__ = ["Folder", "Log", "LogReader", "Points", "calibrate", "gate"]


def gate(
    curves: Any,
    *,
    metric: str | Sequence[str] | None = None,
    rule: RuleName = "checked",
    block: int = 3,
    cutoffs: Cutoffs | Mapping[str, float] | str | Path | None = None,
    rebound: bool = True,
    max_failed: int = 0,
    higher_is_better: bool | None = None,
    signed: bool = False,
    experiment: str | None = None,
    name: str | None = None,
    restart: Restart | None = None,
    watch: bool | Callable[[str], object] = False,
    interval: float = 5,
    idle: float | None = None,
    pid: int | None = None,
) -> GateResult:
    """Judge whether training runs are converging.

    Args:
        curves: One curve's values; a frame; a dict of runs, by name or by `(configuration, seed)`;
            or the paths of logs, folders and MLflow stores, or a tracking server's address.
        metric: The series to judge; `*` matches several. By default, the held-out loss.
        rule: "plain" is the relative decrease alone, without the checks for what it hides.
        block: How many points are averaged at each end.
        cutoffs: `{"pass": …, "warning": …}`, a calibration's `.cutoffs`, or the file that it wrote.
        rebound: Mark down a run that learned and then gave it back.
        max_failed: How many runs may fail before the decision is HOLD.
        higher_is_better: The metric should rise. Has to be given if its name is that of a score.
        signed: The metric is a loss that can be negative.
        experiment: Take only the runs of this MLflow experiment or W&B project.
        name: Take only the runs whose name contains this, or matches it if it has a `*`.
        restart: What it means when a log's steps start again: a "retry", of which only the last counts,
            the next "phase" of training, or another "run".
        watch: Follow the logs until too many runs have failed for good, or training is over.
            A function is also told why there is nothing to judge yet.
        interval: Seconds between looks at watched logs.
        idle: Training is over once the logs have not changed for this many seconds.
        pid: Training is over once this process has ended.

    >>> print(gate([4, 4, 4, 3, 3, 3]).status)
    PASS
    >>> gate({"steady": [4, 4, 4, 3, 3, 3], "relapsed": [100, 100, 100, 3, 3, 3, 90, 90, 90]})
    <HOLD: PASS 1, FAIL 1>
    """
    settings = Rule.from_options(
        rule=rule,
        block=block,
        cutoffs=cutoffs,
        rebound=rebound,
        max_failed=max_failed,
        higher_is_better=bool(higher_is_better),
        signed=signed,
    )
    find = _finder(curves, metric, higher_is_better, Filter(experiment, name), restart)
    if watch:
        from antehoc.gating.watching import follow

        waiting = watch if callable(watch) else lambda cause: None
        found = follow(
            find, places_in(curves), settings, interval=interval, idle=idle, pid=pid, waiting=waiting
        )
    elif idle is not None or pid is not None:
        raise InputError("--idle and --pid say when to stop watching; add --watch")
    else:
        found = find()
    return judge_runs(found.runs, settings, [*found.notes, *_left_out(found.skipped)])


def calibrate(
    curves: Any,
    *,
    metric: str | Sequence[str] | None = None,
    rule: RuleName = "checked",
    block: int = 3,
    rebound: bool = True,
    max_failed: int = 0,
    higher_is_better: bool | None = None,
    signed: bool = False,
    experiment: str | None = None,
    name: str | None = None,
    restart: Restart | None = None,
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
    settings = Rule.from_options(
        rule=rule,
        block=block,
        rebound=rebound,
        max_failed=max_failed,
        higher_is_better=bool(higher_is_better),
        signed=signed,
    )
    found = _finder(curves, metric, higher_is_better, Filter(experiment, name), restart)()
    return derive_cutoffs(
        found.runs, settings, min_points=min_points, set_size=set_size, skipped=found.skipped
    )


def _finder(
    curves: Any,
    metric: str | Sequence[str] | None,
    higher_is_better: bool | None,
    only: Filter,
    restart: Restart | None,
) -> Callable[[], Found]:
    """A function that reads the runs. What is wrong with the options is refused at once."""
    metrics = (metric,) if isinstance(metric, str) else tuple(metric or ())
    if restart not in (None, *RESTARTS):
        raise InputError(f'"{restart}" is not known; {suggest(str(restart), RESTARTS)}', key="restart")

    def require_direction(names: Iterable[str]) -> None:
        if higher_is_better is None and (scores := sorted(filter(looks_like_score, names))):
            raise InputError(
                f'"{scores[0]}" looks like a score, and by default a curve has to fall; '
                "say --higher-is-better or --lower-is-better"
            )

    def find() -> Found:
        found = find_runs(curves, Wanted(metrics, bool(higher_is_better)), only, restart)
        require_direction({run.series.metric for run in found.runs if run.series})
        return found

    require_direction(metrics)
    return find


def _left_out(skipped: Sequence[Skipped]) -> list[str]:
    names: dict[str, list[str]] = {}
    for skip in skipped:
        names.setdefault(skip.reason, []).append(skip.name)
    return [f"Left out {listed(group, most=3)}: {reason}." for reason, group in names.items()]
