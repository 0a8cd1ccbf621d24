"""Whether a verdict can be given before all the units are in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import sqrt
from typing import Literal

import numpy as np

from antehoc.expression.parser import parse
from antehoc.plan.analysis import Analysis
from antehoc.plan.conditions import ROBUSTNESS
from antehoc.plan.verdict import Verdict
from antehoc.stats.jackknife import NORMAL, student_quantile
from antehoc.verdict.outcome import Decision, Estimate, Outcome
from antehoc.verdict.rules import UNDECIDED, Facts, Known, decision_of

Settled = Literal["decided", "futile"]

_MOST_CONTRASTS = 4  # the cases to try multiply with each contrast; a verdict on more waits for the end
_FORECASTS = 100
# Equally likely normal deviates. The furthest come first, as they soonest show that there is still hope.
_DEVIATES = sorted((NORMAL.inv_cdf((at + 0.5) / _FORECASTS) for at in range(_FORECASTS)), key=abs)[::-1]


@dataclass(frozen=True)
class Forecast:
    """What a contrast's estimate will be at the last look, for all that is known now."""

    estimate: Estimate
    """As it is now, but for its number of units."""
    drift: float
    """The standard deviation of the value's move between now and then."""
    reach: float
    """Half the width of the last interval."""

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        share: float,
        blocks: tuple[float, float],
        levels: tuple[float, float],
        arms: int,
    ) -> "Forecast":
        """`share` of the information is in. Effective `blocks` and `levels` are this look's, then the last's.

        So many `arms` are sampled apart: 1 if they are paired.
        """
        assert estimate.low is not None and estimate.high is not None
        now, last = (max(count - 1, 1) * arms for count in blocks)
        error = (estimate.high - estimate.low) / 2 / student_quantile((1 + levels[0]) / 2, now)
        reach = error * sqrt(share) * student_quantile((1 + levels[1]) / 2, last)
        return cls(estimate, error * sqrt(1 - share), reach)

    def at(self, deviate: float) -> Estimate:
        value = (self.estimate.value or 0.0) + deviate * self.drift
        return replace(self.estimate, value=value, low=value - self.reach, high=value + self.reach)


@dataclass(frozen=True)
class Settling:
    """One look's outcome, and the forecast of each contrast that later units will move."""

    analysis: Analysis
    outcome: Outcome
    facts: Facts
    forecasts: Mapping[str, Forecast | None]
    """None for a contrast that has no interval yet."""

    def of(self, name: str, futility: float) -> Settled | None:
        verdict, decision = self.analysis.verdict[name], self.outcome.verdicts[name]
        read = [contrast for contrast in self.analysis.read_by(name) if contrast in self.forecasts]
        forecasts = {contrast: found for contrast in read if (found := self.forecasts[contrast])}
        if len(forecasts) < len(read) or len(read) > _MOST_CONTRASTS:
            return None
        if decision.label not in UNDECIDED and self._true_throughout(verdict, decision.label, forecasts):
            return "decided"
        may_give_up = futility and decision.cause is None and not _is_claim(decision)
        return "futile" if may_give_up and self._hopeless(verdict, forecasts, futility) else None

    def _true_throughout(self, verdict: Verdict, label: str, forecasts: Mapping[str, Forecast]) -> bool:
        """Whether the label would be earned by every value that the intervals allow.

        That is so by construction for a rule such as `gain.low > 0`. It keeps one such as
        `gain.value > 0`, or a figure that has no interval, from deciding on the first few units.
        """
        conditions = [parse(rule.when) for rule in verdict.rules if rule.when and rule.label == label]
        steps = 9 if len(forecasts) == 1 else 3
        for case in product(*(_points(forecast.estimate, steps) for forecast in forecasts.values())):
            known = self._known(dict(zip(forecasts, case, strict=True)))
            there = decision_of(verdict, known)
            reached_the_rules = there.cause is None and there.trace[-1].label is not None
            if not (reached_the_rules and (there.label == label or any(map(known.holds, conditions)))):
                return False
        return True

    def _hopeless(self, verdict: Verdict, forecasts: Mapping[str, Forecast], futility: float) -> bool:
        """Whether the chance of any claim at the last look is under `futility`.

        How several contrasts move together is not known, so each may move with the first or against it.
        """
        for signs in product((1, -1), repeat=max(len(forecasts) - 1, 0)):
            claims = 0
            for deviate in _DEVIATES:
                moves = zip(forecasts.items(), (1, *signs), strict=False)
                last = {name: forecast.at(sign * deviate) for (name, forecast), sign in moves}
                claims += _is_claim(decision_of(verdict, self._known(last)))
                if claims / _FORECASTS >= futility:
                    return False
        return True

    def _known(self, contrasts: Mapping[str, Estimate]) -> Known:
        return Known({**self.outcome.contrasts, **contrasts}, self.outcome.verdicts, self.facts)


def _is_claim(decision: Decision) -> bool:
    """Whether a rule's condition gave the label, and not the want of one."""
    return decision.label not in UNDECIDED and decision.trace[-1].when is not None


def _points(estimate: Estimate, steps: int) -> Iterator[Estimate]:
    """The estimate as it would be if the truth were known, at values from one end to the other."""
    assert estimate.low is not None and estimate.high is not None
    unknown = dict.fromkeys(ROBUSTNESS)
    for value in np.linspace(estimate.low, estimate.high, steps).tolist():
        yield replace(estimate, value=value, low=value, high=value, **unknown)  # type: ignore[arg-type]
