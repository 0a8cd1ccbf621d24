"""`[rehearsal]`: what to assume when the verdicts are tried on simulated tables."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from antehoc.plan.fields import Number
from antehoc.plan.section import PlanError, Scalar, Section

MAX_UNITS = 1_000_000


def _no_percentage(given: Any) -> Any:
    if isinstance(given, int | float) and 1 < given <= 100:
        raise ValueError(f"it is a share between 0 and 1, so write {given:g}% as {given / 100:g}")
    return given


Share = Annotated[Number, Field(ge=0, le=1), BeforeValidator(_no_percentage)]
Count = Annotated[int, Field(strict=True, ge=2, le=MAX_UNITS)]


def _one_or_two(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


class Rehearsal(Section):
    units: Annotated[
        tuple[Count, ...],
        BeforeValidator(_one_or_two, json_schema_input_type=int | list[int]),
        Field(max_length=2),
    ] = ()
    """The planned number of units, or `[items, seeds]` for crossed factors. By default, as in the pilot."""
    pilot: str | None = None
    """A result file with the columns of the real table, to draw units from."""
    effect: Number | None = None
    """The difference that you expect. With a pilot, it replaces the pilot's own."""
    sd: Annotated[Number, Field(gt=0)] | None = None
    """Without a pilot: the standard deviation of one unit's paired difference, or of one unpaired run."""
    accuracies: tuple[Share, Share] | None = None
    """Without a pilot, for right/wrong scores: the accuracy of the baseline, then of the candidate."""
    disagreement: Share | None = None
    """With `accuracies`: the share of units on which one arm is right and the other wrong."""
    seed_sd: Annotated[Number, Field(ge=0)] = 0.0
    """Without a pilot, for crossed factors: how much the difference varies from seed to seed."""
    seed_correlation: Share = 0.5
    """Without a pilot, for crossed factors: the correlation of one item's differences under two seeds."""
    on: str | None = None
    """The contrast whose true value the scenarios set. By default, the first that a verdict judges."""
    facts: dict[str, Scalar] = Field(default_factory=dict)
    """Values to assume for facts that contrasts and rules read."""
    simulations: Annotated[int, Field(strict=True, ge=20, le=100_000)] = 400
    """Simulated studies in each scenario."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        normal, binary = (None if self.pilot else self.effect, self.sd), (self.accuracies, self.disagreement)
        given = [any(value is not None for value in source) for source in ((self.pilot,), normal, binary)]
        if sum(given) != 1:
            raise ValueError("give one of: a pilot; an effect and its sd; accuracies and their disagreement")
        if normal.count(None) == 1:
            fix = "; a pilot can stand in for sd, the spread of one unit's difference" * (self.sd is None)
            raise PlanError(("sd" if self.sd is None else "effect",), f"effect and sd go together{fix}")
        if binary.count(None) == 1:
            missing = "accuracies" if self.accuracies is None else "disagreement"
            fix = "; the latter is the share of units that only one system gets right, which a pilot shows"
            raise PlanError((missing,), f"accuracies and disagreement go together{fix}")
        if self.pilot is not None and self.seed_sd:
            raise PlanError(("seed_sd",), "the pilot already shows how seeds vary")
        if self.pilot is None and not self.units:
            raise PlanError(("units",), "say how many units the study will have")
        if self.accuracies is not None and self.disagreement is not None:
            total = sum(self.accuracies)
            least, most = abs(self.accuracies[1] - self.accuracies[0]), min(total, 2 - total)
            if not least - 1e-9 <= self.disagreement <= most + 1e-9 or not self.disagreement:
                message = f"with these accuracies it is above 0, at least {least:.4g} and at most {most:.4g}"
                raise PlanError(("disagreement",), message)
        return self
