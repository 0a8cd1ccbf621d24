"""Which of a study's tables lack rows because cells count as missing. No I/O."""

from collections.abc import Iterable

from antehoc.plan.plan import Plan
from antehoc.plan.stage import Cell
from antehoc.record.dependencies import with_upstream
from antehoc.record.history import History
from antehoc.record.unlinking import hidden_columns, must_unlink
from antehoc.verdict.gaps import Gaps


def gaps_by_table(history: History, look: int | None = None) -> dict[str, Gaps]:
    """The gaps of each table that has any; with `look`, as they were at that look."""
    plan, turns = history.plan, history.turns

    def was_due(cell: Cell) -> bool:
        return look is None or turns.was_in(cell, look)

    stages = (name for name, keys in plan.expansion.keys.items() if keys.gaps_from)
    missing = {name: due for name in stages if (due := list(filter(was_due, history.gaps(name))))}
    found = {}
    for name, table in plan.results.items() if missing else ():
        cells = tuple(cell.values for stage in table.stages for cell in missing.get(stage, ()))
        keys = {key for stage in table.stages for cell in plan.cells[stage] for key in cell.values}
        is_indirect = not (with_upstream(plan, table.stages) - _accounted_for(plan, table.stages)).isdisjoint(
            missing
        )
        is_renumbered = must_unlink(plan) and keys & table.before_rename(hidden_columns(table))
        is_of_unknown_arm = len(table.stages) > 1 and not table.before_rename([table.arm or ""]) <= keys
        if cells or is_indirect:
            found[name] = Gaps(cells, keys, not (is_indirect or is_renumbered or is_of_unknown_arm))
    return found


def _accounted_for(plan: Plan, sources: Iterable[str]) -> set[str]:
    """The stages whose gaps are those of the sources, or which a selection's rule deals with."""
    found = _made_from(plan, sources)
    is_tuned = any(plan.stage(name).select for name in found)
    return found | _made_from(plan, (stage.name for stage in plan.stages if stage.select and is_tuned))


def _made_from(plan: Plan, stages: Iterable[str]) -> set[str]:
    found = set(stages)
    for stage in reversed(plan.stages):
        if stage.name in found and stage.made_from:
            found.add(stage.made_from)
    return found
