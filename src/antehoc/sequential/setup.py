"""From the options that `Sequential` and the Inspect hook share to the looks that they take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import isfinite, isnan
from typing import Any, Self

from antehoc.comparison.deciding import in_terms_of_options
from antehoc.comparison.gaps import reward_sentence, rewards_gaps
from antehoc.comparison.lineup import Lineup
from antehoc.comparison.options import Options, as_names
from antehoc.comparison.suite import by_metric
from antehoc.errors import InputError, suggest
from antehoc.inputs.objects import as_builtin
from antehoc.plan.analysis import Analysis
from antehoc.plan.faults import validated
from antehoc.plan.sequential import FUTILITY, LOOKS, Stopping
from antehoc.stats.arrays import Floats
from antehoc.verdict.growing import GrowingPair
from antehoc.verdict.schedule import Order, Schedule

_LISTS = ("unit", "average_over", "ignore_declared")
_READING = (
    *_LISTS,
    *("metric", "where", "cluster", "strata", "strata_weight", "lower_is_better", "common"),
    *("missing", "missing_codes", "scale", "totals", "trust_ids"),
)


@dataclass(frozen=True)
class Setup:
    reading: Options
    margin: Any = None
    non_inferior: bool = False
    level: float = 0.95
    seed: int = 0
    looks: int | Sequence[int] = LOOKS
    futility: float = FUTILITY

    @classmethod
    def of(cls, **given: Any) -> Self:
        own = [each.name for each in fields(cls) if each.name != "reading"]
        for key in given.keys() - {*own, *_READING}:
            raise InputError(f"there is no such option; {suggest(key, [*own, *_READING])}", key=key)
        reading: dict[str, Any] = {
            key: as_names(given[key]) if key in _LISTS else given[key] for key in given.keys() - own
        }
        if isinstance(missing := reading.get("missing"), Mapping):
            [score] = by_metric(missing, [reading.get("metric") or next(iter(missing), None)], "missing")
            reading |= {"missing": score, "owns_missing": True}
        return cls(Options(**reading), **{key: as_builtin(given[key]) for key in given.keys() & own})

    def analysis(self, lineup: Lineup) -> Analysis:
        if rewards_gaps(lineup.loaded):
            raise InputError(reward_sentence(lineup.loaded, 'missing={{"{}": {}}}'))
        verdict = lineup.loaded.verdict(self.margin, self.non_inferior)
        return lineup.analysis(verdict, {"level": self.level, "seed": self.seed})

    def pair(
        self,
        lineup: Lineup,
        analysis: Analysis,
        order: Order,
        baseline: Floats | None,
        history: Floats | None,
        repeats: int = 1,
    ) -> GrowingPair:
        stopping = validated(Stopping, {"looks": self.looks, "futility": self.futility})
        schedule = Schedule.of(order.blocks, stopping, least=order.least, repeats=repeats)
        with in_terms_of_options(lineup.loaded.place):
            return GrowingPair(analysis, lineup.design, order, schedule, baseline, history)


def as_score(given: Any, lineup: Lineup) -> float | None:
    """A finite number, or what stands in for a missing one. None if it is missing and nothing does."""
    table = lineup.loaded.design
    try:
        if isinstance(given, str | bytes):
            raise TypeError
        score = float("nan") if given is None else float(given)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"a score is one number, and {given!r:.60} is not") from None
    if isnan(score) or score in table.missing_codes:
        return table.filling(lineup.loaded.metric)
    if not isfinite(score):
        raise InputError(f"a score of {score} has no mean")
    return score
