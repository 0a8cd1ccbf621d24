"""`[results]`: where a table's rows come from, and how they make up units."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from antehoc.plan.fields import Filter, Names, Number
from antehoc.plan.section import PlanError, Section

QUESTION_HASH = "question_hash"
# Readers of evaluation logs add these, so that equal ids can be checked to mean the same question.
QUESTION_COLUMNS = (QUESTION_HASH, "task", "filter")

Scale = tuple[Number, Number] | Literal["any"]


class Table(Section):
    stages: Names = Field(default=(), alias="from")
    """The stage, or stages, whose cells give the rows."""
    rows: str = "results"
    """Which of the stage's row files to read."""
    files: Names = ()
    """Patterns for result files that come from elsewhere. `{name}` captures a column from the path."""
    arm: str | None = None
    """The column that names the systems being compared."""
    unit: Names = ()
    """The column that identifies what is resampled. Two are crossed factors, such as item and seed."""
    paired: bool = True
    """If false, each arm has units of its own, such as training runs. Without `unit`, each row is one."""
    average_over: Names = ()
    """Columns averaged away inside a unit, in this order. The claim is conditional on them."""
    curve: str | None = None
    """The column of training steps. A unit's score is then the area under its curve, over its length."""
    judge: dict[str, str] = Field(default_factory=dict)
    """For a score that only a random sample of units has, the column of a judge that scored them all."""
    cluster: str | None = None
    """A column that groups units which must be resampled together."""
    strata: str | None = None
    """A column within whose groups units are resampled. Unit ids are local to their stratum."""
    strata_weight: Literal["equal", "size"] | None = None
    """Whether every stratum counts the same, or by its number of units."""
    missing: Literal["refuse", "drop"] | float | dict[str, float] = "refuse"
    """For a missing unit or score: refuse, drop the unit, or use a number (or one by column)."""
    same_units: bool = False
    """Drop or fill in a unit for all contrasts at once, not for each by the arms and columns it reads."""
    optional_arms: Names = ()
    """Arms that may be absent altogether. Their contrasts are then undefined."""
    exact: bool = False
    """The rows enumerate a whole population, so there is no sampling error."""
    weight: str | None = None
    """The column that weighs the rows of an exact table."""
    where: Filter = None
    """Keep only the rows that meet this condition. It reads the columns' names after `rename`."""
    rename: dict[str, str] = Field(default_factory=dict)
    """New names for columns, as `old = "new"`."""
    keep: Names = ()
    """Further columns to keep in the record, which otherwise holds only those that the plan reads."""
    scale: Scale | dict[str, Scale] | None = None
    """Where true scores lie, as `[low, high]` or "any": for all scores, or by column. Others are refused."""
    missing_codes: tuple[Number, ...] = ()
    """Numbers that stand for no score, such as -1 where a judge failed. `missing` then applies."""
    totals: Names | None = None
    """The ids of rows that sum up the others, or `[]` if none do. By default, found by name and sum."""
    trust_ids: bool = False
    """Pair by id even where the arms name other tasks or hold other questions."""
    ignore_declared: tuple[Literal["status", "cluster", "direction", "reducer"], ...] = ()
    """What to set aside of the things that an evaluation tool's logs declare."""
    uneven_files: bool = False
    """Decide although some arms have files that others lack, as when a baseline has one seed."""

    @property
    def id_columns(self) -> list[str]:
        """Every column that says which row is which."""
        return [column for _, column in self._roles()]

    @property
    def within_unit(self) -> list[str]:
        """The columns that tell apart the rows of one unit, innermost first."""
        return [*self.average_over, *filter(None, [self.curve])]

    def before_rename(self, columns: Iterable[str]) -> set[str]:
        """What the columns are called in the files."""
        original = {new: old for old, new in self.rename.items()}
        return {original.get(column, column) for column in columns}

    def scale_of(self, column: str) -> Scale | None:
        return self.scale.get(column) if isinstance(self.scale, dict) else self.scale

    def filling(self, column: str) -> float | None:
        """The score that stands in for a missing one, if any does."""
        if isinstance(self.missing, dict):
            return self.missing.get(column)
        return None if isinstance(self.missing, str) else self.missing

    def _roles(self) -> list[tuple[str, str]]:
        single = [("arm", self.arm), ("strata", self.strata), ("cluster", self.cluster)]
        return [
            *((key, column) for key, column in single if column is not None),
            *(("unit", column) for column in self.unit),
            *(("average_over", column) for column in self.average_over),
            *(("curve", column) for column in filter(None, [self.curve])),
        ]

    @field_validator("missing", mode="before")
    @classmethod
    def _one_message_for_missing(cls, given: Any) -> Any:
        scores = given.values() if isinstance(given, dict) and given else [given]
        if given in ("refuse", "drop") or all(type(s) in (int, float) and math.isfinite(s) for s in scores):
            return given
        raise ValueError(
            'write "refuse", "drop", or the score to use, such as 0 or { correct = 0, latency = 5000 }'
        )

    @field_validator("missing_codes", "ignore_declared", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | int | float) else given

    @field_validator("scale", mode="before")
    @classmethod
    def _one_message_for_scale(cls, given: Any) -> Any:
        for scale in given.values() if isinstance(given, dict) else [] if given is None else [given]:
            match scale:
                case "any":
                    pass
                case [int(low) | float(low), int(high) | float(high)] if -math.inf < low < high < math.inf:
                    pass
                case _:
                    raise ValueError('give the lowest and the highest score, such as [0, 100], or "any"')
        return given

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        if len(self.unit) > 2:
            raise PlanError(
                ("unit",), "give one column, or two that are crossed; see average_over and strata"
            )
        taken: dict[str, str] = {}
        for key, column in self._roles():
            if column in taken:
                raise PlanError((key,), f'the column "{column}" is already named by {taken[column]}')
            taken[column] = key
        if self.strata and not self.strata_weight:
            raise PlanError(("strata_weight",), 'say how the strata count: "equal", or by their "size"')
        if self.strata_weight and not self.strata:
            raise PlanError(("strata",), "strata_weight needs the column that holds the strata")
        if self.weight and not self.exact:
            raise PlanError(("weight",), "only an enumerated population has weights; set exact = true")
        if self.weight and (self.within_unit or self.strata):
            raise PlanError(("weight",), "weights already say how rows count; drop average_over and strata")
        if self.weight and self.missing != "refuse":
            raise PlanError(("missing",), "a weighted population must be complete")
        if self.optional_arms and not self.arm:
            raise PlanError(("arm",), "optional_arms needs the column that names the arms")
        if len(set(self.rename.values())) < len(self.rename):
            raise PlanError(("rename",), "two columns are given the same name")
        if not self.paired:
            self._check_unpaired()
        if self.judge:
            self._check_judge()
        return self

    def _check_judge(self) -> None:
        if not self.paired or self.exact or self.curve or len(self.unit) == 2:
            raise PlanError(("judge",), "a judge needs paired units of one kind, sampled, and no curve")
        for column in self.judge.values():
            if column in self.judge or column in self.id_columns:
                raise PlanError(
                    ("judge",), f'"{column}" cannot be the judge and also the true score or an id'
                )

    def _check_unpaired(self) -> None:
        if not self.arm:
            raise PlanError(("arm",), "unpaired units need the column that names their arms")
        if self.exact:
            raise PlanError(("paired",), "an enumerated population is not sampled, so leave this out")
        if len(self.unit) == 2:
            raise PlanError(
                ("unit",), "unpaired runs have one id; name the run's, and average over the items"
            )
        if self.within_unit and not self.unit:
            raise PlanError(("unit",), "name the column that says which rows belong to one run")
