"""What the selections chose, and with which of their choices each cell ran. No I/O."""

from collections.abc import Collection

from antehoc.plan.matrix import Point, identity
from antehoc.plan.selection import Trial
from antehoc.plan.stage import Cell
from antehoc.record import events


class Choices:
    def __init__(self) -> None:
        self.made: dict[str, events.Selected] = {}
        """The latest, by the name of the selection's cell."""
        self._values: dict[str, Point] = {}
        self._ran_with: dict[str, str] = {}

    def amend(self, cells: Collection[str]) -> None:
        """Only these cells are selections from now on."""
        self._values = {cell: values for cell, values in self._values.items() if cell in cells}

    def make(self, event: events.Selected, trial: Trial | None) -> None:
        self.made[event.cell] = event
        self._values[event.cell] = self.values(trial.cells[0], of=trial.values) if trial else {}

    def values(self, cell: Cell, of: Point | None = None) -> Point:
        """A cell's values, with those that were chosen for it."""
        return self._values.get(cell.root.name, {}) | (cell.values if of is None else of)

    def start(self, cell: Cell) -> None:
        if cell.root.name in self._values or cell.name in self._ran_with:
            self._ran_with[cell.name] = identity(self.values(cell))

    def has_changed_for(self, cell: Cell) -> bool:
        """Whether a cell would now start with other values than it last did."""
        return self._ran_with.get(cell.name, identity(cell.values)) != identity(self.values(cell))
