"""From stages to their cells, through `each` and `select`.

A cell is named before anything has run. So the values that a selection will choose are no part of its name,
and reach it only when it starts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from antehoc.errors import suggest
from antehoc.plan.faults import blaming
from antehoc.plan.matrix import check_count
from antehoc.plan.section import PlanError
from antehoc.plan.selection import Select, Trial, contests
from antehoc.plan.stage import Cell, Stage


@dataclass(frozen=True)
class Keys:
    """The names of the values that a stage's cells receive."""

    common: frozenset[str] = frozenset()
    partial: frozenset[str] = frozenset()
    """Those that only some tables of a matrix have."""
    gaps_from: str | None = None
    """A stage whose failed cells would leave this one with gaps."""

    @property
    def all(self) -> frozenset[str]:
        return self.common | self.partial


class Expansion:
    """Raises a `PlanError` if the stages' cells cannot be made."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.cells: dict[str, list[Cell]] = {}
        self.keys: dict[str, Keys] = {}
        self.trials: dict[str, list[Trial]] = {}
        self.averaging: set[str] = set()
        """The selections in which a trial has several cells."""
        for index, stage in enumerate(stages):
            with blaming("stage", index):
                if stage.select:
                    self._choose(stage.name, stage.select)
                else:
                    self._cross(stage)

    def _cross(self, stage: Stage) -> None:
        inherited = self.keys[stage.each] if stage.each else Keys()
        if twice := next((name for name in stage.axes if name in inherited.all), None):
            raise PlanError(("matrix", twice), f'"{twice}" comes from stage "{stage.each}" already')
        parents: list[Cell] | list[None] = self.cells[stage.each] if stage.each else [None]
        check_count(len(parents) * len(stage.points), ("matrix",))
        self.cells[stage.name] = [
            Cell(stage.name, (parent.values if parent else {}) | point, parent)
            for parent in parents
            for point in stage.points
        ]
        common = {key for key in stage.axes if all(key in point for point in stage.points)}
        self.keys[stage.name] = Keys(
            inherited.common | common,
            inherited.partial | (stage.axes.keys() - common),
            stage.name if stage.may_have_gaps else inherited.gaps_from,
        )

    def _choose(self, name: str, select: Select) -> None:
        source, keys = self.cells[select.source], self.keys[select.source]
        for key in select.by:
            if lacking := next((cell for cell in source if key not in cell.values), None):
                raise PlanError(
                    ("select", "by"), f'{lacking.name} has no "{key}"; {suggest(key, lacking.values)}'
                )
        for key in select.average_over or ():
            if key not in keys.all:
                raise PlanError(
                    ("select", "average_over"), f'there is no key "{key}"; {suggest(key, keys.all)}'
                )
        groups = contests(select, source)
        self.cells[name] = [Cell(name, values) for values, _ in groups]
        self.trials |= {cell.name: trials for cell, (_, trials) in zip(self.cells[name], groups, strict=True)}
        averaged = set(filter(select.averages, keys.all))
        self.keys[name] = Keys(keys.common - averaged, keys.partial - averaged)
        if any(len(trial.cells) > 1 for _, trials in groups for trial in trials):
            self.averaging.add(name)
