"""GO or HOLD over a set of runs. Nothing here touches a file, so an audit can repeat it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NoReturn

import numpy as np

from antehoc.errors import listed
from antehoc.inputs.training import dead
from antehoc.inputs.training.series import Run
from antehoc.notebook import Shown
from antehoc.plan.gate import Rule
from antehoc.stats.arrays import Floats
from antehoc.verdict.gate.rule import Finding, Status, judge_series


class Decision(StrEnum):
    GO = "GO"
    HOLD = "HOLD"


@dataclass(frozen=True, eq=False)
class JudgedRun:
    """A run's curve and what the rule found. The points are kept for drawing."""

    run: str
    configuration: str
    seed: str | None
    metric: str | None
    steps: Floats
    values: Floats
    status: Status
    reason: str
    rel_decrease: float | None
    initial: float | None
    final: float | None
    diverged: bool

    @property
    def points(self) -> int:
        return len(self.values)

    def to_json(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "configuration": self.configuration,
            "seed": self.seed,
            "metric": self.metric,
            "points": self.points,
            "initial": self.initial,
            "final": self.final,
            "rel_decrease": self.rel_decrease,
            "status": self.status.value,
            "reason": self.reason,
            "diverged": self.diverged,
        }


@dataclass(frozen=True)
class GateResult(Shown):
    """The decision on a set of runs. `status`, `reason` and `rel_decrease` are those of the worst run."""

    runs: tuple[JudgedRun, ...]
    rule: Rule
    notes: tuple[str, ...] = ()

    @property
    def failed(self) -> int:
        return sum(run.status.failed for run in self.runs)

    @property
    def decision(self) -> Decision:
        # However many failures are allowed, a set in which nothing trained is no ground to go on.
        held = self.failed > self.rule.max_failed or self.failed == len(self.runs)
        return Decision.HOLD if held else Decision.GO

    @property
    def tally(self) -> dict[str, int]:
        return {status.value: sum(run.status is status for run in self.runs) for status in Status}

    @property
    def worst(self) -> JudgedRun:
        return max(self.runs, key=lambda run: (run.status.severity, -(run.rel_decrease or 0)))

    @property
    def status(self) -> Status:
        return self.worst.status

    @property
    def reason(self) -> str:
        return self.worst.reason

    @property
    def rel_decrease(self) -> float | None:
        return self.worst.rel_decrease

    def to_json(self) -> dict[str, Any]:
        return {
            "decision": self.decision.value,
            "tally": self.tally,
            "runs": [run.to_json() for run in self.runs],
            "notes": list(self.notes),
            "rule": self.rule.model_dump(mode="json"),
        }

    def __bool__(self) -> NoReturn:
        raise TypeError('a gate is neither true nor false; test it as in `assert result.decision == "GO"`')

    def __repr__(self) -> str:
        tally = ", ".join(f"{status} {count}" for status, count in self.tally.items() if count)
        return f"<{self.decision}: {tally}>"


def judge_runs(
    runs: Iterable[Run], rule: Rule, notes: Sequence[str] = (), *, released: bool = False
) -> GateResult:
    """Judge each run, and decide for the set. With `released`, by the rules of a format 1 record."""
    judged = tuple(judge_run(run, rule, released=released) for run in runs)
    return GateResult(judged, rule, (*_failing_configurations(judged), *notes))


def is_lost(run: Run, rule: Rule) -> bool:
    """Whether a run has failed in a way that more training cannot mend."""
    if rule.is_checked and run.state == "FAILED":
        return True
    if run.series is None:
        return False
    may_collapse = rule.is_checked and rule.is_positive_loss
    return bool(dead.non_finite(run.series) or (may_collapse and dead.collapse(run.series, zeros=2)))


def judge_run(run: Run, rule: Rule, *, released: bool = False) -> JudgedRun:
    series = run.series
    finding = judge_series(series, rule, released=released) if series else Finding(Status.ERROR, run.problem)
    if run.state == "FAILED":
        counts = rule.is_checked and not released
        reason = f"{finding.reason}; {'but ' if counts else 'not counted: '}its tracker has it as FAILED"
        if finding.status.failed:
            reason = f"{finding.reason}; its tracker has it as FAILED"
        finding = replace(finding, status=Status.FAIL if counts else finding.status, reason=reason)
    curve = (series.metric, series.steps, series.values) if series else (None, np.empty(0), np.empty(0))
    return JudgedRun(run.name, run.configuration, run.seed, *curve, **vars(finding))


def _failing_configurations(runs: Sequence[JudgedRun]) -> list[str]:
    groups: dict[tuple[str, str | None], list[JudgedRun]] = defaultdict(list)
    for run in runs:
        if run.seed is not None:
            groups[run.configuration, run.metric].append(run)
    failing = dict.fromkeys(
        configuration
        for (configuration, _), group in groups.items()
        if len({run.seed for run in group}) > 1 and all(run.status is Status.FAIL for run in group)
    )
    if not failing:
        return []
    which = f" of {listed(failing, most=20)}" if any(failing) else ""
    return [f"Every seed{which} fails, which points to the configuration and not to noise."]
