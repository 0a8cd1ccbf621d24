"""The convergence rule: one curve in, one status out."""

import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from antehoc.inputs.training.series import Series
from antehoc.plan.gate import Cutoffs, Rule
from antehoc.stats.arrays import Floats

DIVERGENCE_FACTOR = 1.5
REBOUND_FACTOR = 1.5
FATAL_SHARE_GIVEN_BACK = 0.5


class Status(StrEnum):
    """From best to worst."""

    PASS = "PASS"
    WARNING = "WARNING"
    FAIL = "FAIL"
    ERROR = "ERROR"

    @property
    def severity(self) -> int:
        return list(Status).index(self)

    @property
    def failed(self) -> bool:
        return self in (Status.FAIL, Status.ERROR)


@dataclass(frozen=True)
class Finding:
    """What the rule says of one curve. The numbers are None if it could not be scored."""

    status: Status
    reason: str
    rel_decrease: float | None = None
    initial: float | None = None
    final: float | None = None


def judge_series(series: Series, rule: Rule) -> Finding:
    """Compare the mean of a curve's first block with that of its last, then look for what that hides.

    >>> judge_series(Series.logged("val_loss", [4, 4, 4, 3, 3, 3]), Rule())
    Finding(status=<Status.PASS: 'PASS'>, reason='improved by 25%', rel_decrease=0.25, initial=4.0, final=3.0)
    """
    values = series.values
    if not (finite := np.isfinite(values)).all():
        first = finite.argmin()
        kind = "NaN" if np.isnan(values[first]) else "infinite"
        return Finding(Status.FAIL, f"the value at step {series.steps[first]:.12g} is {kind}")
    if len(values) < 2 * rule.block:
        return Finding(Status.ERROR, _too_short(len(values), rule.block))

    initial, final = _mean(values[: rule.block]), _mean(values[-rule.block :])
    is_positive_loss = not (rule.higher_is_better or rule.signed)
    if is_positive_loss and initial <= 0:
        fix = "use --signed for a loss that can be negative"
        return Finding(Status.ERROR, f"it starts at {initial:.4g}, which is not above zero; {fix}")

    gain = final - initial if rule.higher_is_better else initial - final
    scale = abs(initial) or float(values.max()) - float(values.min())
    score = max(-sys.float_info.max, min(gain / scale, sys.float_info.max)) if gain else 0.0
    checks = [_against_cutoffs(score, rule.cutoffs)]
    if is_positive_loss:
        checks += _divergence(values)
        checks += _rebound(values, initial, final, rule.block) if rule.rebound else []
    status = max((check.status for check in checks), key=lambda status: status.severity)
    fired = [check for check in checks if check.status is not Status.PASS] or checks
    return Finding(status, "; ".join(check.reason for check in fired), score, initial, final)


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


def _rebound(values: Floats, initial: float, final: float, block: int) -> Iterator[Finding]:
    start = np.convolve(values / block, np.ones(block), "valid").argmin()
    best = min(_mean(values[start : start + block]), initial, final)
    # For a positive `best` this is `final > factor * best`, which any curve ending below zero would meet.
    if final - best <= (REBOUND_FACTOR - 1) * abs(best):
        return
    fatal = final - best > FATAL_SHARE_GIVEN_BACK * (initial - best)
    reason = f"rebound: from its best of {best:.4g} it climbed to {final:.4g}"
    if final < initial:
        reason += f", giving back {(final - best) / (initial - best):.0%} of its gain"
    yield Finding(Status.FAIL if fatal else Status.WARNING, reason)


def _mean(values: Floats) -> float:
    # This mean is exact, so it cannot overflow and gives an audit elsewhere the same bits.
    return statistics.mean(values.tolist())


def _too_short(points: int, block: int) -> str:
    fix = "log more often" + (f", or use --block {points // 2}" if points >= 2 else "")
    return f"too few points ({points}; it takes {2 * block}): {fix}"


def _percent(share: float) -> str:
    return f"{100 * share:,.0f}%" if 1 <= share < 1e4 else f"{100 * share:.3g}%"
