"""What `compare` returns."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NoReturn

import polars as pl

from antehoc.errors import InputError, listed, suggest
from antehoc.notebook import Reported
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.table import Table
from antehoc.plan.verdict import Verdict
from antehoc.verdict.course import Course
from antehoc.verdict.decision import unit_differences
from antehoc.verdict.outcome import Decision, Estimate, Outcome

_NEEDED_FOR = {
    "NON_INFERIOR": "add --non-inferior and a --margin",
    "EQUIVALENT": "that needs a --margin, and no --non-inferior",
}
NO_TRUTH = 'a comparison is neither true nor false; test it as in `assert not result.unmet("NON_INFERIOR")`'
_TIE = 1e-9  # what averaging may leave of no change


@dataclass(frozen=True)
class Difference:
    """One candidate against the baseline. `value` is candidate minus baseline, whichever way is better."""

    metric: str
    baseline: str
    candidate: str
    n: int
    baseline_mean: float | None
    candidate_mean: float | None
    value: float | None
    low: float | None
    high: float | None
    verdict: str
    estimate: Estimate = field(repr=False)
    decision: Decision = field(repr=False)

    @classmethod
    def of(
        cls, metric: str, baseline: str, candidate: str, estimate: Estimate, decision: Decision
    ) -> "Difference":
        means = estimate.means.get(baseline), estimate.means.get(candidate)
        interval = estimate.value, estimate.low, estimate.high
        return cls(
            metric, baseline, candidate, estimate.n, *means, *interval, decision.label, estimate, decision
        )

    def to_json(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name not in ("estimate", "decision")}
        worst = self.decision.worst_filling
        return shown | {
            "qualifier": self.decision.qualifier,
            "reading": self.decision.reading,
            "cause": self.estimate.cause,
            "interval": self.estimate.interval,
            "level": self.estimate.level,
            "missing": self.estimate.missing,
            "dropped": self.estimate.dropped,
            "worst_filling": None if worst is None else list(worst),
            "effects": self.estimate.effects,
            "sizes": self.estimate.sizes,
            "judge": self.estimate.judge and asdict(self.estimate.judge),
        }


@dataclass(frozen=True, repr=False)
class Comparison(Reported):
    """Each candidate against one baseline.

    With one candidate, read `.verdict`, `.value`, `.low`, `.high` and `.n`. With several, read them from
    `comparison["name"]`. `analysis`, `tables` and `outcome` are as they would be in a study.
    """

    metric: str
    contrasts: tuple[Difference, ...]
    notes: tuple[str, ...]
    analysis: Analysis
    tables: Mapping[str, pl.DataFrame]
    outcome: Outcome
    doubts: tuple[str, ...] = ()
    """What the verdicts rest on that nobody confirmed: a guessed baseline, or an unfinished log."""
    title: str = ""
    """The metric in words, such as "mean of each item's wer"."""
    right_wrong: bool = False
    """Whether each answer is right or wrong, so that items can flip."""
    course: Course | None = None
    """If the run took looks: each one's interval."""

    @property
    def design(self) -> Table:
        """How the rows were paired."""
        return self.analysis.results[LONE_TABLE]

    @property
    def rules(self) -> Verdict:
        """How each difference was judged."""
        return next(iter(self.analysis.verdict.values()))

    @property
    def verdict(self) -> str:
        return self._only().verdict

    @property
    def value(self) -> float | None:
        return self._only().value

    @property
    def low(self) -> float | None:
        return self._only().low

    @property
    def high(self) -> float | None:
        return self._only().high

    @property
    def n(self) -> int:
        return self.contrasts[0].n

    @property
    def baseline_mean(self) -> float | None:
        return self.contrasts[0].baseline_mean

    @property
    def candidate_mean(self) -> float | None:
        return self._only().candidate_mean

    def __getitem__(self, candidate: str) -> Difference:
        by_name = {each.candidate: each for each in self.contrasts}
        if candidate not in by_name:
            raise KeyError(f'there is no candidate "{candidate}"; {suggest(str(candidate), by_name)}')
        return by_name[candidate]

    def __bool__(self) -> NoReturn:
        raise TypeError(NO_TRUTH)

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.contrasts)

    def __repr__(self) -> str:
        return "\n".join(
            [f"Comparison of {self.metric} (exploratory)", *map(repr, self.contrasts), *self.notes]
        )

    def flips(self, candidate: str | None = None) -> dict[str, list[dict[str, str]]] | None:
        """The ids of the items on which a candidate's score `fell` and `rose`; None unless `right_wrong`."""
        difference = self._only() if candidate is None else self[candidate]
        contrast = str(self.analysis.verdict[difference.candidate].on)
        units = unit_differences(self.analysis, self.tables, {}, contrast) if self.right_wrong else None
        if units is None:
            return None
        change, ids = units.to_series(-1), units[:, :-1]
        return {"fell": ids.filter(change < -_TIE).to_dicts(), "rose": ids.filter(change > _TIE).to_dicts()}

    def unmet(self, expected: str | Collection[str]) -> list[str]:
        """Why not every verdict can be counted on to be one of these labels. Empty if all can."""
        expected = labels_among(expected, [self])
        reasons = {each.candidate: each.decision.short_of(expected) for each in self}
        return [*(f'"{name}" {why}' for name, why in reasons.items() if why), *self.doubts]

    def to_json(self) -> dict[str, Any]:
        return {
            "exploratory": True,
            "metric": self.metric,
            "better": self.rules.better,
            "margin": self.rules.bounds and list(self.rules.bounds),
            "unit": list(self.design.unit),
            "paired": self.design.paired,
            "average_over": list(self.design.average_over),
            "cluster": self.design.cluster,
            "strata": self.design.strata,
            "where": self.design.where,
            "contrasts": [each.to_json() | {"flips": self.flips(each.candidate)} for each in self],
            "notes": list(self.notes),
            "doubts": list(self.doubts),
            "course": self.course and self.course.to_json(),
        }

    def _only(self) -> Difference:
        if len(self.contrasts) > 1:
            names = [each.candidate for each in self.contrasts]
            raise InputError(
                f'there are several candidates ({listed(names)}); take one, as in ["{names[0]}"]'
            )
        return self.contrasts[0]


def labels_among(expected: str | Collection[str], comparisons: Iterable[Comparison]) -> list[str]:
    """One label or several, as verdicts spell them. Each must be one that some comparison can give."""
    possible = list(dict.fromkeys(label for each in comparisons for label in each.rules.labels))
    given = [expected] if isinstance(expected, str) else expected
    labels = [label.upper().replace("-", "_") for label in given]
    for label in (label for label in labels if label not in possible):
        fix = _NEEDED_FOR.get(label) or suggest(label, possible)
        if "HIGHER" in possible and label in ("SUPERIOR", "INFERIOR"):
            fix = "say --higher-is-better or --lower-is-better"
        raise InputError(f'this comparison never gives "{label}"; {fix}', key="--expect")
    return labels
