"""`[verdict.NAME]`: ordered rules, of which the first that holds gives the label."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from antehoc.errors import suggest
from antehoc.plan.fields import Number
from antehoc.plan.section import PlanError, Section

INCONCLUSIVE = "INCONCLUSIVE"


class Rule(Section):
    when: str | None = None
    """The condition. The last rule has none, and catches everything else."""
    label: Annotated[str, Field(min_length=1)]
    """The verdict's name for this outcome."""
    qualifier: str | None = None
    """A word shown beside the label, such as "small". Other rules see only the label."""
    reading: str | None = None
    """What this outcome will be taken to mean."""
    next: str | None = None
    """What will be done about it."""
    explain: bool = False
    """Add to the reading which checks of the rule before this one failed."""


class Requirement(Section):
    when: str
    """What must hold before the rules are read."""
    otherwise: str
    """The reading of the INCONCLUSIVE verdict if it does not."""


class Verdict(Section):
    preset: Literal["equivalence", "difference", "non_inferiority", "robust_gain"] | None = None
    """A standard set of rules, which is written out in full when the plan is frozen."""
    on: str | None = None
    """The contrast that the preset judges."""
    better: Literal["higher", "lower"] | None = None
    """Which way the contrast is better."""
    margin: Number | tuple[Number, Number] | None = None
    """Differences too small to matter: `[low, high]`, or one distance from no effect."""
    null: Number | None = None
    """The contrast's value when there is no effect. By default, 0 for a difference and 1 for a ratio."""
    requires: tuple[Requirement, ...] = ()
    """Preconditions, checked in order. The first that fails makes the verdict INCONCLUSIVE."""
    rules: tuple[Rule, ...] = ()
    """Rules in order, ending with one that has no `when`."""
    readings: dict[str, str] = Field(default_factory=dict)
    """What each label will be taken to mean, in place of the preset's words."""
    next: dict[str, str] = Field(default_factory=dict)
    """What will be done after each label."""
    expanded: bool = False
    """Set by antehoc once `rules` holds the preset's rules."""

    @property
    def labels(self) -> list[str]:
        """Every label that can come out. Any verdict is INCONCLUSIVE if it reaches an undefined value."""
        return list(dict.fromkeys([*(rule.label for rule in self.rules), INCONCLUSIVE]))

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The two ends of the margin."""
        if self.margin is None or isinstance(self.margin, tuple):
            return self.margin
        return (self.null or 0.0) - abs(self.margin), (self.null or 0.0) + abs(self.margin)

    def conditions(self) -> dict[tuple[str, int, str], str]:
        """Every condition in the order that it is read, by its key path."""
        required = {("requires", at, "when"): entry.when for at, entry in enumerate(self.requires)}
        ruled = {
            ("rules", at, "when"): rule.when for at, rule in enumerate(self.rules) if rule.when is not None
        }
        return required | ruled

    def check_labels(self) -> None:
        for key, texts in (("readings", self.readings), ("next", self.next)):
            for label in texts:
                if label not in self.labels:
                    raise PlanError((key, label), f"no rule gives this label; {suggest(label, self.labels)}")

    @field_validator("margin", mode="before")
    @classmethod
    def _one_message_for_margin(cls, given: Any) -> Any:
        ends = given if isinstance(given, list | tuple) and len(given) == 2 else [given]
        if given is not None and not all(isinstance(end, int | float) for end in ends):
            raise ValueError("give one number, or two as [low, high]")
        if len(ends) == 2 and ends[0] >= ends[1]:
            raise ValueError("give the lower end first")
        return given

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if self.preset and not self.expanded:
            if self.rules:
                raise PlanError(("rules",), "give a preset or rules, not both; `requires` adds preconditions")
            return self
        if not self.rules:
            raise PlanError(("rules",), "give a preset, or a list of rules")
        for at, rule in enumerate(self.rules[:-1]):
            if rule.when is None:
                raise PlanError(("rules", at), "a rule with no `when` catches everything, so it must be last")
        if self.rules[-1].when is not None:
            raise PlanError(
                ("rules",), 'end with a catch-all: a rule with no `when`, like { label = "OTHER" }'
            )
        if self.rules[0].explain:
            raise PlanError(("rules", 0, "explain"), "there is no rule before this one to explain")
        return self
