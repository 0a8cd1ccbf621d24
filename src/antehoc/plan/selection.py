"""A `select` stage: which trials compete, and the rule that picks one. No I/O."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from antehoc.expression.parser import quote
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.contrast import Contrast
from antehoc.plan.fields import Filter, Names
from antehoc.plan.matrix import Point, identity
from antehoc.plan.section import PlanError, Section
from antehoc.plan.table import Table

if TYPE_CHECKING:
    from antehoc.plan.stage import Cell

Scores = Mapping[str, float | None]
"""By cell; None for one that has no score."""

REASONS = ("why_unequal", "why_tested_rows", "why_worst")
"""The keys that answer an objection. They change no choice."""

_TIE = 1e-12  # so that the order in which a mean was added up decides nothing


class Select(Section):
    source: str = Field(alias="from")
    """The stage whose cells are the trials."""
    by: Names = ()
    """Matrix keys, such as the method. One trial is chosen for each combination of their values."""
    metric: str
    """The column of the trials' rows to choose by."""
    better: Literal["higher", "lower"]
    """Which way the metric is better."""
    average_over: Names | None = None
    """Matrix keys whose cells are one trial. By default `seed`, `fold` and any that ends in `_seed`."""
    rows: str = "results"
    """Which of the trials' row files to read."""
    where: Filter = None
    """Read only the rows that meet this condition."""
    unit: str | None = None
    """If a cell gives a row for each validation item, the column that names them. They are averaged."""
    why_unequal: str = ""
    """Why the methods get unequal numbers of trials, or unequal budgets."""
    why_tested_rows: str = ""
    """Why the choice may be made on rows that a verdict tests, or that look like those."""
    why_worst: str = ""
    """Why `better` goes against the metric's name, as when an attack is tuned for the lowest accuracy."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if both := set(self.by) & set(self.average_over or ()):
            raise PlanError(("average_over",), f'"{min(both)}" is already named by `by`')
        if self.metric == self.unit:
            raise PlanError(("unit",), f'the column "{self.unit}" is already named by metric')
        return self

    def averages(self, key: str) -> bool:
        """Whether cells that differ in this key are one trial."""
        if self.average_over is not None:
            return key in self.average_over
        return key not in self.by and (key in ("seed", "fold") or key.endswith("_seed"))

    @cached_property
    def analysis(self) -> Analysis:
        """How one cell's rows are read and checked."""
        table = Table(rows=self.rows, where=self.where, unit=(self.unit,) if self.unit else (), exact=True)
        score = Contrast(value=f"mean({quote(self.metric)})")
        return Analysis(results={LONE_TABLE: table}, contrast={"#score": score})


@dataclass(frozen=True)
class Trial:
    """One setting, with a cell for each of its validation seeds."""

    values: Point
    cells: "list[Cell]"

    @property
    def name(self) -> str:
        """That of its first cell."""
        return self.cells[0].name

    def score(self, scores: Scores) -> float | None:
        """The mean over its cells. If one has no score the trial has none: the rest would flatter it."""
        own = [score for cell in self.cells if (score := scores.get(cell.name)) is not None]
        return math.fsum(score / len(own) for score in own) if len(own) == len(self.cells) else None


def contests(select: Select, cells: "Iterable[Cell]") -> list[tuple[Point, list[Trial]]]:
    """Each combination of the `by` values, with its trials. Both come in the plan's order."""
    found: dict[str, tuple[Point, dict[str, Trial]]] = {}
    for cell in cells:
        group = {key: cell.values[key] for key in select.by}
        values = {key: value for key, value in cell.values.items() if not select.averages(key)}
        _, trials = found.setdefault(identity(group), (group, {}))
        trials.setdefault(identity(values), Trial(values, [])).cells.append(cell)
    return [(group, list(trials.values())) for group, trials in found.values()]


def leaders(select: Select, trials: Iterable[Trial], scores: Scores) -> list[Trial]:
    """The trials that tie for the best score. The first is chosen; there is none if no trial has a score."""
    scored = [(trial, score) for trial in trials if (score := trial.score(scores)) is not None]
    best = (max if select.better == "higher" else min)((score for _, score in scored), default=0.0)
    return [trial for trial, score in scored if math.isclose(score, best, rel_tol=_TIE)]
