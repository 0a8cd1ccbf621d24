"""Which cells of a sequential stage count, given the looks that were taken. No I/O."""

from functools import cached_property
from typing import TYPE_CHECKING

from antehoc.plan.command import spell
from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.plan.stage import Cell
from antehoc.record import events
from antehoc.verdict.course import Course, Look
from antehoc.verdict.outcome import Decision, Estimate, Outcome

if TYPE_CHECKING:
    from antehoc.verdict.schedule import Schedule


class Turns:
    """The looks of one version of the plan. Without a sequential stage, every cell counts."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self.span = plan, plan.span
        self.looks: list[events.Looked] = []

    @property
    def stopped(self) -> bool:
        return bool(self.looks and self.looks[-1].stopped)

    @property
    def number(self) -> int:
        """Of the look that comes next, or else of the one that stopped the looking."""
        return len(self.looks) + (not self.stopped)

    def takes_turns(self, stage: str) -> bool:
        """Whether this stage may still get more cells to run."""
        return self.span is not None and stage in self.span.stages and not self.stopped

    def course(self) -> Course | None:
        """The looks as they were recorded, if any were."""
        if self.span is None or not self.looks:
            return None
        looks = (
            Look(
                each.look,
                Outcome(
                    {name: Estimate(**figures.model_dump()) for name, figures in each.contrasts.items()},
                    {name: Decision(label, "") for name, label in each.verdicts.items()},
                ),
                each.stopped or None,
            )
            for each in self.looks
        )
        noun = self.span.settings.over or ("cluster" if self.span.design.cluster else "item")
        return Course(self.looks[0].planned, noun, tuple(looks))

    def bears_on(self, stage: str) -> bool:
        return self.span is not None and stage in (*self.span.stages, *self.span.followers)

    def counts(self, cell: Cell) -> bool:
        return self.was_in(cell, self.number)

    def was_in(self, cell: Cell, look: int) -> bool:
        if self.span is None or not self.bears_on(cell.stage):
            return True
        return self.first_look(cell.values[self.span.axis]) <= look

    def planned_cells(self, stage: str) -> list[Cell]:
        """All that could run. Few items make fewer looks than the plan allows for."""
        cells = self._plan.cells[stage]
        if self.span is None or not (self.looks and self.bears_on(stage)):
            return cells
        most = len(self.looks[0].planned)
        return [cell for cell in cells if self.first_look(cell.values[self.span.axis]) <= most]

    def first_look(self, value: Scalar) -> int:
        """The first look that holds a value of the span's axis."""
        return self._first_look[spell(value)]

    @property
    def most_looks(self) -> int:
        return max(self._first_look.values())

    @cached_property
    def schedule(self) -> "Schedule":
        """Of a stage that is sequential `over` a matrix key."""
        from antehoc.verdict.schedule import FIRST_SEED, Schedule

        assert self.span is not None
        return Schedule.of(len(self.span.values), self.span.settings, first=FIRST_SEED)

    @cached_property
    def order(self) -> list[Scalar]:
        """That key's values, as they are taken."""
        import numpy as np

        from antehoc.stats.ordering import random_order

        assert self.span is not None
        values = self.span.values
        return [values[at] for at in random_order(np.zeros(len(values), int), self._plan.inference.seed)]

    @cached_property
    def _first_look(self) -> dict[str, int]:
        assert self.span is not None
        if self.span.settings.items:
            return {spell(value): number for number, value in enumerate(self.span.values, 1)}
        looks = reversed(list(enumerate(self.schedule.counts, 1)))
        return {spell(value): number for number, count in looks for value in self.order[:count]}
