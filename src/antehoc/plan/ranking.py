"""`[ranking.NAME]`: several arms put in order. Each arm's score is an ordinary contrast."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from antehoc.expression.parser import quote
from antehoc.plan.contrast import Contrast, Each
from antehoc.plan.fields import Filter, Level, Names
from antehoc.plan.section import PlanError, Section
from antehoc.plan.table import Table

ARM = "{arm}"
MOST_ARMS = 5000


class Ranking(Section):
    value: str
    """The score of any one arm, such as `mean({arm}.correct)`."""
    better: Literal["higher", "lower"]
    """Which way the score is better."""
    arms: Names = ()
    """The arms to rank. By default, all that the matrix of the table's stages names."""
    cost: str | None = None
    """What an arm costs, such as `mean({arm}.dollars)`, to mark those that none beats on both."""
    table: str | None = None
    """The results table that it reads, if the plan has several."""
    where: Filter = None
    """Read only the rows that meet this condition."""
    level: Level | None = None
    """The level at which all the ranges of ranks hold together. Overrides `inference.level`."""
    about: str | None = None
    """Words for the report."""
    each: Each = Field(default_factory=dict)
    """Repeat this block for every combination. A key fills `{key}`, or else picks rows by that column."""

    def scores(self, name: str) -> dict[str, str]:
        """For each arm, the name of the contrast that holds its score."""
        return {arm: f"{name}[{arm}]" for arm in self.arms}

    def costs(self, name: str) -> dict[str, str]:
        return self.scores(f"{name} cost") if self.cost else {}

    def on(self, name: str, table: Table, planned: Sequence[str]) -> Self:
        """This ranking with its table and its arms filled in."""
        if table.arm is None:
            raise PlanError((), "its table needs `arm`, the column that names the systems")
        if not 2 <= len(arms := self.arms or tuple(planned)) <= MOST_ARMS:
            raise PlanError(("arms",), f"list the arms to rank, from 2 to {MOST_ARMS:,} of them")
        return self.model_copy(update={"table": name, "arms": arms})

    def add_contrasts(self, name: str, contrasts: dict[str, Contrast]) -> None:
        """A stored plan has them already."""
        shared = Contrast(value=self.value, table=self.table, where=self.where, level=self.level)
        for key, named in (("value", self.scores(name)), ("cost", self.costs(name))):
            for arm, contrast in named.items():
                own = shared.model_copy(update={"value": getattr(self, key).replace(ARM, quote(arm))})
                if contrasts.setdefault(contrast, own) != own:
                    raise PlanError((), f'it needs the name "{contrast}" for itself; rename that contrast')

    @model_validator(mode="after")
    def _check_ranking(self) -> Self:
        for key, formula in (("value", self.value), ("cost", self.cost)):
            if formula is not None and ARM not in formula:
                raise PlanError((key,), f"write {ARM} where each arm's name goes, as in mean({ARM}.correct)")
        if "arm" in self.each:
            raise PlanError(("each", "arm"), "a ranking lists its arms in `arms`")
        if len(set(self.arms)) < len(self.arms):
            raise PlanError(("arms",), "an arm is named twice")
        return self
