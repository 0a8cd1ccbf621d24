"""Which of a plan's stages, tables and verdicts its sequential stage bears on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from antehoc.errors import listed, suggest
from antehoc.expression.parser import quote
from antehoc.plan.section import Key, PlanError, Scalar
from antehoc.plan.sequential import ITEMS, LOOK, Sequential
from antehoc.plan.stage import Stage
from antehoc.plan.table import Table

if TYPE_CHECKING:
    from antehoc.plan.plan import Plan


@dataclass(frozen=True)
class Span:
    settings: Sequential
    stages: tuple[str, ...]
    """Those that take turns between looks: the sequential stage, after any that it is `each` of."""
    followers: tuple[str, ...]
    """Later stages that are `each` of those, and so have cells only for what was run."""
    values: tuple[Scalar, ...]
    """Of `axis`."""
    verdicts: tuple[str, ...]
    """Those that are read at each look."""
    tables: tuple[str, ...]
    """Those that grow from look to look."""
    reads: tuple[str, ...]
    """Those that a look reads, whether or not they grow."""
    later_tables: tuple[str, ...]
    """Those of later stages that hold the same units, and so take the last look's level too."""
    design: Table
    """Of the first that grows and that a verdict reads."""

    @property
    def stage(self) -> str:
        return self.stages[-1]

    @property
    def axis(self) -> str:
        return self.settings.over or LOOK


def span_of(plan: "Plan") -> Span | None:
    """Raises a `PlanError` if the plan's verdicts could not be read at the looks."""
    marked = [(at, stage, stage.sequential) for at, stage in enumerate(plan.stages) if stage.sequential]
    if not marked:
        return None
    index, stage, settings = marked[-1]
    key: Key = ("stage", index, "sequential")
    if len(marked) > 1:
        raise PlanError(key, f'only one stage can be sequential, and "{marked[0][1].name}" is')
    axis = settings.over or LOOK
    values = _values(plan, stage, axis, key)
    stages = [stage.name]
    for parent in reversed(plan.before(stage)):
        if axis not in plan.cells[parent.name][0].values or not _takes_turns(plan, parent, stages[0]):
            break
        stages.insert(0, parent.name)
    later, followers = plan.stages[index + 1 :], list[str]()
    followers.extend(each.name for each in later if each.each in (*stages, *followers))
    if picking := next(
        (each for each in later if each.select and each.made_from in (*stages, *followers)), None
    ):
        raise PlanError(key, f'"{picking.name}" needs all its trials; put `sequential` on a stage after it')

    def tables_from(names: Collection[str]) -> list[str]:
        return [name for name, table in plan.results.items() if set(table.stages) & set(names)]

    tables, later_tables = tables_from(stages), tables_from([each.name for each in later])
    verdicts = [name for name in plan.verdict if plan.needs(quote(name)).tables & set(tables)]
    if not verdicts:
        hint = (
            f'put `sequential` on the stage that gives the rows, such as "{followers[-1]}"'
            if followers
            else ""
        )
        raise PlanError(key, f"no verdict reads this stage's rows; {hint or 'there is nothing to stop on'}")
    read = plan.needs(*map(quote, verdicts)).tables
    if late := sorted(set(later_tables) & {*read, *tables}):
        raise PlanError(key, f"a look needs the table {listed(late)}, which waits for a later stage")
    if ranked := [name for name, each in plan.ranking.items() if each.table in (*tables, *later_tables)]:
        raise PlanError(key, f"the ranges of the ranking {listed(ranked)} hold only if every unit is run")
    for name in sorted(plan.needs(*map(quote, verdicts)).contrasts):
        if (method := plan.contrast[name].interval or plan.inference.interval) != "calibrated":
            raise PlanError(
                key, f'the {method} interval of "{name}" names false winners at early looks; use the default'
            )
    if any(LOOK in plan.columns(name).recorded for name in tables):
        raise PlanError(key, f'the record numbers the looks in a column "{LOOK}"; give yours another name')
    design = _checked_design(plan, settings, [name for name in tables if name in read], key)
    column = design.rename.get(axis, axis) if settings.over else design.unit[0]
    same_units = [name for name in later_tables if column in plan.results[name].unit]
    return Span(
        settings,
        (*stages,),
        (*followers,),
        values,
        (*verdicts,),
        (*tables,),
        (*sorted(read),),
        (*same_units,),
        design,
    )


def _values(plan: "Plan", stage: Stage, axis: str, key: Key) -> tuple[Scalar, ...]:
    cells = plan.cells[stage.name]
    if lacking := next((cell for cell in cells if axis not in cell.values), None):
        raise PlanError((*key, "over"), f'the matrix has no "{axis}"; {suggest(axis, lacking.values)}')
    values = tuple(dict.fromkeys(cell.values[axis] for cell in cells))
    if stage.sequential and stage.sequential.over:
        looks = stage.sequential.looks
        if len(values) < 4:
            raise PlanError((*key, "over"), f'"{axis}" has too few values to stop early; it takes 4')
        if isinstance(looks, tuple) and looks[-1] > len(values):
            raise PlanError((*key, "looks"), f'"{axis}" has only {len(values)} values')
    elif stage.run and ITEMS not in stage.fields:
        raise PlanError((*key, ITEMS), f"the command must read the ids to score from the file {{{ITEMS}}}")
    return values


def _takes_turns(plan: "Plan", parent: Stage, name: str) -> bool:
    """Whether a stage can start on some of its parent's cells: nothing waits for the parent to be whole."""
    child = plan.stage(name)
    may_be_skipped = (
        child.when or child.if_affordable or any(step.skip == name for step in plan.budget.shrink)
    )
    waits = parent.stop or child.opens or parent.name in child.fields or may_be_skipped
    return child.each == parent.name and not waits


def _checked_design(plan: "Plan", settings: Sequential, judged: list[str], key: Key) -> Table:
    """The first of the growing tables that verdicts read, if all resample what is taken in turn."""
    first = plan.results[judged[0]]
    for name in judged:
        table = plan.results[name]
        if table.exact:
            raise PlanError(key, f'the table "{name}" is exact, so it needs all its rows')
        if settings.over and not table.before_rename(table.unit) & {settings.over}:
            raise PlanError(
                (*key, "over"),
                f'the table "{name}" does not resample "{settings.over}", so its interval does not say how '
                f'far further ones could move it; add "{settings.over}" to its `unit`',
            )
        ids = [(each.unit[0], each.cluster, each.strata, each.strata_weight) for each in (table, first)]
        if settings.items and ids[0] != ids[1]:
            raise PlanError((*key, ITEMS), f"the tables {listed(judged)} must name and group items alike")
    return first
