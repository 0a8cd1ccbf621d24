"""Cut-offs from past runs that a team accepted, and how well they would have served."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from antehoc.errors import InputError, listed
from antehoc.inputs.training.series import Run, Skipped
from antehoc.notebook import Shown
from antehoc.plan.gate import Cutoffs, Rule
from antehoc.stats.arrays import Floats
from antehoc.verdict.gate.decision import JudgedRun, judge_run
from antehoc.verdict.gate.rule import Status, cutoff_status

PASS_QUANTILE = 0.10
WARNING_QUANTILE = 0.05
MIN_POINTS = 10
_ENOUGH_RUNS = 20  # with fewer, the 5th percentile is little more than the worst run
_HALVING_OPENING = 4


@dataclass(frozen=True)
class Backtest:
    """Shares of the accepted runs. A FAIL among them is a false alarm."""

    passed: float
    not_failed: float
    false_alarms: float

    @classmethod
    def of(cls, statuses: Sequence[Status]) -> Self:
        count, failed = len(statuses), sum(status.failed for status in statuses)
        return cls(statuses.count(Status.PASS) / count, (count - failed) / count, failed / count)


@dataclass(frozen=True, repr=False)
class Calibration(Shown):
    rule: Rule
    runs: tuple[JudgedRun, ...]
    """The accepted runs, judged by the new cut-offs."""
    left_out: tuple[Status, ...]
    """Each run's status by the cut-offs that the others give."""
    skipped: tuple[Skipped, ...]
    set_size: int

    @property
    def cutoffs(self) -> Cutoffs:
        return self.rule.cutoffs

    @property
    def distribution(self) -> dict[str, float]:
        scores = _scores(self.runs)
        levels = {"min": 0, "P05": 5, "P10": 10, "P25": 25, "P50": 50, "P75": 75, "P95": 95, "max": 100}
        quantiles = dict(zip(levels, np.percentile(scores, list(levels.values())).tolist(), strict=True))
        scale = float(np.abs(scores).max()) or 1.0  # a diverged run's square could overflow
        scaled = scores / scale
        return quantiles | {"mean": scale * float(scaled.mean()), "sd": scale * float(scaled.std(ddof=1))}

    @property
    def cutoffs_alone(self) -> Backtest:
        return Backtest.of([cutoff_status(score, self.cutoffs) for score in _scores(self.runs)])

    @property
    def backtest(self) -> Backtest:
        return Backtest.of([run.status for run in self.runs])

    @property
    def leave_one_out(self) -> Backtest:
        return Backtest.of(self.left_out)

    @property
    def chance_held(self) -> float:
        """That of a set of `set_size` independent runs like these, at the leave-one-out false-alarm rate."""
        from scipy.special import bdtrc

        allowed = min(self.rule.max_failed, self.set_size - 1)
        return float(bdtrc(allowed, self.set_size, self.leave_one_out.false_alarms))

    @property
    def halving_rejects(self) -> int | None:
        """How many runs the rule "the loss must halve" rejects; None where the metric is no such loss."""
        if self.rule.higher_is_better or self.rule.signed:
            return None
        return sum(not halves(run.values) for run in self.runs)

    @property
    def worsened(self) -> list[str]:
        return [run.run for run in self.runs if (run.rel_decrease or 0) < 0]

    @property
    def notes(self) -> list[str]:
        notes = []
        if worsened := self.worsened:
            notes.append(
                f"Accepted runs that got worse ({len(worsened)}): {listed(worsened, most=3)}. "
                "A long run need not have converged; leave out any that you would not accept again."
            )
        if len(self.runs) < _ENOUGH_RUNS:
            notes.append(
                f"{len(self.runs)} runs say little about a 5th percentile; {_ENOUGH_RUNS} is a start."
            )
        return notes

    def cutoffs_json(self) -> dict[str, Any]:
        """What `gate --cutoffs` and a plan read."""
        return self.cutoffs.model_dump() | {"block": self.rule.block, "accepted": len(self.runs)}

    def rows(self) -> list[dict[str, Any]]:
        pairs = zip(self.runs, self.left_out, strict=True)
        return [run.to_json() | {"left_out": status.value} for run, status in pairs]

    def to_json(self) -> dict[str, Any]:
        return self.cutoffs_json() | {
            "distribution": self.distribution,
            "cutoffs_alone": asdict(self.cutoffs_alone),
            "backtest": asdict(self.backtest),
            "leave_one_out": asdict(self.leave_one_out),
            "set_size": self.set_size,
            "chance_held": self.chance_held,
            "halving_rejects": self.halving_rejects,
            "worsened": self.worsened,
            "notes": self.notes,
            "skipped": [{"run": skip.name, "reason": skip.reason} for skip in self.skipped],
            "runs": self.rows(),
        }

    def __repr__(self) -> str:
        return f"<pass {self.cutoffs.passing:.4g}, warning {self.cutoffs.warning:.4g}: {len(self.runs)} runs>"


def derive_cutoffs(
    runs: Iterable[Run], rule: Rule, *, min_points: int, set_size: int, skipped: Sequence[Skipped] = ()
) -> Calibration:
    """Set the cut-offs at the 10th and 5th percentiles of the accepted runs, but not under zero."""
    accepted, passed_over = [], []
    for run in runs:
        judged = judge_run(run, rule)
        if reason := _why_not_accepted(run, judged, min_points):
            passed_over.append(Skipped(run.name, reason))
        else:
            accepted.append((run, judged))
    if len(accepted) < 2:
        example = f' ("{passed_over[0].name}": {passed_over[0].reason})' if passed_over else ""
        raise InputError(
            f"calibration takes at least 2 finished runs of {min_points} points or more, "
            f"and found {len(accepted)}{example}; name more runs"
        )
    scores = _scores([judged for _, judged in accepted])
    calibrated = _with_cutoffs(rule, *np.quantile(scores, [PASS_QUANTILE, WARNING_QUANTILE]))
    others = zip(
        accepted, _without_each(scores, PASS_QUANTILE), _without_each(scores, WARNING_QUANTILE), strict=True
    )
    return Calibration(
        calibrated,
        tuple(judge_run(run, calibrated) for run, _ in accepted),
        tuple(judge_run(run, _with_cutoffs(rule, *cutoffs)).status for (run, _), *cutoffs in others),
        (*passed_over, *skipped),
        set_size,
    )


def halves(values: Floats) -> bool:
    """Whether the mean from point 5 on is under half that of points 1 to 4.

    >>> halves(np.array([4.0, 4, 4, 4, 2, 1]))
    True
    """
    opening, rest = values[:_HALVING_OPENING], values[_HALVING_OPENING:]
    return bool(len(rest) and rest.mean() < opening.mean() / 2)


def _why_not_accepted(run: Run, judged: JudgedRun, min_points: int) -> str | None:
    if run.state not in (None, "FINISHED"):
        return f"it is {run.state}, not finished"
    if run.series and judged.points < min_points:
        return f"too few points ({judged.points}; it takes {min_points})"
    return judged.reason if judged.rel_decrease is None else None


def _scores(runs: Iterable[JudgedRun]) -> Floats:
    return np.array([run.rel_decrease for run in runs], dtype=np.float64)


def _with_cutoffs(rule: Rule, passing: float, warning: float) -> Rule:
    cutoffs = Cutoffs.at(max(0.0, float(passing), float(warning)), max(0.0, float(warning)))
    return rule.model_copy(update={"cutoffs": cutoffs})


def _without_each(scores: Floats, level: float) -> Iterator[float]:
    """For each score, the quantile of the others, from one sort."""
    ordered = np.sort(scores)
    position = level * (len(scores) - 2)
    below, above = int(np.floor(position)), int(np.ceil(position))
    for rank in np.searchsorted(ordered, scores):
        low, high = ordered[below + (below >= rank)], ordered[above + (above >= rank)]
        yield low + (position - below) * (high - low)
