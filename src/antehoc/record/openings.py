"""Whether a study's seals are intact: nothing that their rows depend on has changed since one was opened."""

from antehoc.plan.plan import Plan
from antehoc.plan.stage import Stage
from antehoc.record.dependencies import cell_names, inputs_of, with_upstream
from antehoc.record.snapshot import Snapshot


class Openings:
    def __init__(self) -> None:
        self.intact = True
        self.intact_in_format_1 = True
        """Format 1 noticed only that an earlier stage ran again."""
        self._opened: set[str] = set()
        self._earlier: set[str] = set()
        self._changed: set[str] = set()

    def open(self, plan: Plan, stage: Stage, seal: str) -> None:
        self._opened.add(seal)
        self._earlier |= {earlier.name for earlier in plan.before(stage)}

    def amend(self, old: Snapshot, old_shrunk: int, new: Snapshot, new_shrunk: int) -> None:
        """Dropping a cell breaks a seal at once. Another change does when it takes effect."""
        for name in self._behind_rows(old.plan) | self._behind_rows(new.plan):
            before, after = cell_names(old.plan, name), cell_names(new.plan, name)
            if before - after:
                self.intact = False
            elif (
                before != after
                or old.plan.stage(name).when != new.plan.stage(name).when
                or inputs_of(old, name, old_shrunk) != inputs_of(new, name, new_shrunk)
            ):
                self._changed.add(name)

    def start(self, plan: Plan, stage: Stage, was_complete: bool) -> None:
        if stage.name in self._earlier and not stage.gate:
            self.intact = self.intact_in_format_1 = False
        if stage.name in self._changed or (was_complete and stage.name in self._behind_rows(plan)):
            self.intact = False

    def skip(self, stage: Stage) -> None:
        if stage.name in self._changed:
            self.intact = False

    def _behind_rows(self, plan: Plan) -> set[str]:
        """The stages that read an opened seal, that make rows from what those left, or that feed either."""
        readers = {stage.name for stage in plan.stages if self._opened.intersection(stage.opens)}
        behind = [with_upstream(plan, table.stages) for table in plan.results.values()]
        return with_upstream(plan, readers).union(*(stages for stages in behind if stages & readers))
