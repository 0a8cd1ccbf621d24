"""The convergence rule: one curve in, one status out."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from antehoc.inputs.training import dead
from antehoc.inputs.training.series import Series
from antehoc.plan.gate import Cutoffs, Rule
from antehoc.stats.arrays import Floats

DIVERGENCE_FACTOR = 1.5
REBOUND_FACTOR = 1.5
FATAL_SHARE_GIVEN_BACK = 0.5
NOTABLE_FALL = 0.1  # of a score's best; a score lies in a narrower range than a loss


class Status(StrEnum):
    """From best to worst."""

    PASS = "PASS"
    WARNING = "WARNING"
    FAIL = "FAIL"
    ERROR = "ERROR"

    @property
    def severity(self) -> int:
        return _SEVERITIES[self]

    @property
    def failed(self) -> bool:
        return self in (Status.FAIL, Status.ERROR)


_SEVERITIES = {status: rank for rank, status in enumerate(Status)}


@dataclass(frozen=True)
class Finding:
    """What the rule says of one curve. The numbers are None if it could not be scored."""

    status: Status
    reason: str
    rel_decrease: float | None = None
    initial: float | None = None
    final: float | None = None
    diverged: bool = False


def judge_series(series: Series, rule: Rule, *, released: bool = False) -> Finding:
    """Compare the mean of a curve's first block with that of its last, then look for what that hides.

    Args:
        released: Judge as a format 1 record was: no run is found dead, and only a positive loss rebounds.

    >>> finding = judge_series(Series.counted("val_loss", [4, 4, 4, 3, 3, 3]), Rule())
    >>> print(finding.status, finding.reason, finding.rel_decrease)
    PASS improved by 25% 0.25
    """
    values = series.values
    finds_dead = rule.is_checked and not released
    if cause := dead.non_finite(series):
        return Finding(Status.FAIL, cause)
    death = dead.collapse(series) if finds_dead and rule.is_positive_loss else None
    if len(values) < 2 * rule.block:
        too_short = Finding(Status.ERROR, _too_short(len(values), rule.block))
        return Finding(Status.FAIL, death) if death else too_short

    death = death or (dead.constant(series) if finds_dead else None)
    initial, final = _mean(values[: rule.block]), _mean(values[-rule.block :])
    if rule.is_positive_loss and initial <= 0:
        fix = "use --signed for a loss that can be negative"
        unfit = Finding(Status.ERROR, f"it starts at {initial:.4g}, which is not above zero; {fix}")
        return Finding(Status.FAIL, death) if death else unfit

    gain = final - initial if rule.higher_is_better else initial - final
    scale = abs(initial) or float(values.max()) - float(values.min())
    score = max(-sys.float_info.max, min(gain / scale, sys.float_info.max)) if gain else 0.0
    divergence = list(_divergence(values)) if rule.is_positive_loss else []
    checks = [Finding(Status.FAIL, death) if death else _against_cutoffs(score, rule.cutoffs)]
    if rule.is_checked:
        checks += divergence
        if rule.rebound and (rule.is_positive_loss or not released):
            checks += _rebound(values, initial, final, rule)
    status = max((check.status for check in checks), key=_SEVERITIES.__getitem__)
    reasons = [check.reason for check in checks if check.status is not Status.PASS] or [checks[0].reason]
    if not rule.is_checked:
        reasons += (f"not counted: {check.reason}" for check in divergence)
    return Finding(status, "; ".join(reasons), score, initial, final, bool(divergence))


def cutoff_status(score: float, cutoffs: Cutoffs) -> Status:
    """The status that a relative decrease earns, the other checks aside."""
    if score < cutoffs.warning:
        return Status.FAIL
    return Status.WARNING if score < cutoffs.passing else Status.PASS


def _against_cutoffs(score: float, cutoffs: Cutoffs) -> Finding:
    status = cutoff_status(score, cutoffs)
    reason = f"{'worsened' if score < 0 else 'improved'} by {_percent(abs(score))}"
    if status is Status.WARNING:
        reason += f", under the pass cut-off of {_percent(cutoffs.passing)}"
    elif status is Status.FAIL and score >= 0:
        reason += f", under the warning cut-off of {_percent(cutoffs.warning)}"
    return Finding(status, reason)


def _divergence(values: Floats) -> Iterator[Finding]:
    first, last = float(values[0]), float(values[-1])
    if last > DIVERGENCE_FACTOR * first:
        yield Finding(Status.FAIL, f"divergence: it went from {first:.4g} to {last:.4g}")


def _rebound(values: Floats, initial: float, final: float, rule: Rule) -> Iterator[Finding]:
    sign, block = -1 if rule.higher_is_better else 1, rule.block
    start = np.convolve(values / (sign * block), np.ones(block), "valid").argmin()
    best = sign * min(sign * _mean(values[start : start + block]), sign * initial, sign * final)
    gained, lost = sign * (initial - best), sign * (final - best)
    # For a positive loss this is `final > factor * best`, which any curve ending below zero would meet.
    is_far = lost > (REBOUND_FACTOR - 1) * abs(best)
    fatal = lost > FATAL_SHARE_GIVEN_BACK * gained
    if not (is_far or (fatal and not rule.is_positive_loss and lost > NOTABLE_FALL * abs(best))):
        return
    reason = f"rebound: from its best of {best:.4g} it {'climbed' if sign > 0 else 'fell'} to {final:.4g}"
    if lost < gained:
        reason += f", giving back {lost / gained:.0%} of its gain"
    yield Finding(Status.FAIL if fatal else Status.WARNING, reason)


def _mean(values: Floats) -> float:
    """The exact mean, rounded once: it cannot overflow, and gives an audit elsewhere the same bits.

    `statistics.mean` gives the same, in ten times as long. Every denominator here is a power of two.
    """
    ratios = [value.as_integer_ratio() for value in values.tolist()]
    common = max([below for _, below in ratios])
    return sum([above * (common // below) for above, below in ratios]) / (common * len(ratios))


def _too_short(points: int, block: int) -> str:
    fix = "log more often" + (f", or use --block {points // 2}" if points >= 2 else "")
    return f"too few points ({points}; it takes {2 * block}): {fix}"


def _percent(share: float) -> str:
    return f"{100 * share:,.0f}%" if 1 <= share < 1e4 else f"{100 * share:.3g}%"
