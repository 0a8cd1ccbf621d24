"""Failed attempts, as they count against a stage's `on_failure`. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from antehoc.plan.plan import Plan
from antehoc.plan.stage import Cell, stage_of
from antehoc.record import events


class Failures:
    """Those of one version of the plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._policies = {stage.name: stage.on_failure for stage in plan.stages if stage.on_failure}
        self._failed: Counter[str] = Counter()
        self._glimpsed: Counter[str] = Counter()  # attempts that were interrupted with something to show
        self.owed: set[str] = set()
        """Cells that failed, and that the plan says to try again."""

    def is_planned_for(self, cell: str) -> bool:
        return stage_of(cell) in self._policies

    def is_on_last_try(self, cell: str) -> bool:
        """Whether one more failure ends the trying."""
        policy = self._policies.get(stage_of(cell))
        return policy is not None and self._failed[cell] >= policy.retries

    def add(self, event: events.Finished) -> None:
        if not self.is_planned_for(event.cell):
            return
        if event.result == "complete" or event.gave_up:
            self.owed.discard(event.cell)
        elif event.result == "failed":
            self._failed[event.cell] += 1
            self.owed.add(event.cell)
        elif event.result == "interrupted" and (event.printed or event.outputs):
            self._glimpsed[event.cell] += not self._plan.stage(stage_of(event.cell)).resumable

    def restarted(self) -> list[str]:
        """Cells that were begun afresh more often than their retries allow, by being interrupted.

        An interruption uses up no retry, or Ctrl-C would end a study. But its log may have been read.
        """
        return [
            cell
            for cell, count in self._glimpsed.items()
            if count and count + self._failed[cell] > self._policies[stage_of(cell)].retries
        ]

    def descendants(self, cell: str) -> Iterator[Cell]:
        """The cells that are `each` of this one, directly or not."""
        for child in self._children.get(cell, ()):
            yield child
            yield from self.descendants(child.name)

    @cached_property
    def _children(self) -> dict[str, list[Cell]]:
        children = defaultdict(list)
        for cell in (cell for cells in self._plan.cells.values() for cell in cells):
            if cell.parent:
                children[cell.parent.name].append(cell)
        return children
