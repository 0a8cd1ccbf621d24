"""What an amendment changes, and which finished work it leaves standing. No I/O."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from antehoc.metrics.calls import metric_calls
from antehoc.plan.plan import Plan
from antehoc.plan.table import Table
from antehoc.record import events
from antehoc.record.dependencies import cell_names, indifferent_to_readme, inputs_of, with_upstream
from antehoc.record.hashing import differences
from antehoc.record.history import History
from antehoc.record.paths import PLAN
from antehoc.record.secrets import is_answer_column
from antehoc.record.snapshot import Snapshot, plan_document
from antehoc.record.survey import Survey
from antehoc.record.turns import Turns

_CODE = (".py", ".sh", ".R", ".jl", ".js", ".c", ".cpp", ".cu", ".rs")


def changes(history: History, found: Survey) -> list[str]:
    return changes_to(history, found.snapshot, bool(found.results))


def changes_to(history: History, new: Snapshot, has_results: bool) -> list[str]:
    """Each key of the plan, and each file, that differs from what was frozen or read."""
    old = history.version.snapshot
    before, after = (dict(_keys(each.plan.model_dump(mode="json"))) for each in (old, new))
    # A key that neither version stores is a later antehoc's, and must not alter the list.
    stored = {key for each in (old, new) for key, _ in _keys(plan_document(each.plan))}
    changed = {key: change for key, change in differences(before, after).items() if key in stored}
    # A preset's rules follow from its other keys, which say the same more briefly.
    presets = {f"verdict.{name}" for name, verdict in new.plan.verdict.items() if verdict.preset}
    explained = {key.rpartition(".")[0] for key in changed} & presets
    keys = [
        f"{key}: {before[key]} → {after[key]}" if change == "changed" else f"{key}: {change}"
        for key, change in changed.items()
        if key.partition(".rules.")[0] not in explained
    ]
    files = differences((history.sources if has_results else {}) | old.files, new.files)
    return keys + [f"{name}: {change}" for name, change in files.items() if name != PLAN or not keys]


def stale_cells(
    history: History, new: Snapshot, kept: Collection[str] = (), damaged: Collection[str] = ()
) -> list[str]:
    """The cells, complete or resumable, whose work cannot stand because something that they read differs."""
    stale = _stale(history, new, kept, damaged, history.shrunk_under(new.plan, ()))
    shrunk = history.shrunk_under(new.plan, stale)
    return stale if shrunk == history.shrunk else _stale(history, new, kept, {*damaged, *stale}, shrunk)


def _stale(
    history: History, new: Snapshot, kept: Collection[str], damaged: Collection[str], shrunk: int
) -> list[str]:
    old, plan, complete = history.version.snapshot, new.plan, history.surviving(kept).keys()
    begun = complete | history.resumable
    given_up = {cell for cell, ended in history.surviving(kept).items() if ended.gave_up}
    stale: list[str] = []
    turns, indifferent = Turns(plan), indifferent_to_readme(history.events)
    moving: set[str] = set()  # stages whose outputs will not be what they were
    for stage in plan.stages:
        cells = [cell.name for cell in plan.cells[stage.name]]
        existed = stage.name in old.plan.cells
        # A stage that ran before a shrink step read the value that the step now hides.
        differs = not existed or any(
            inputs_of(old, stage.name, steps, indifferent)
            != inputs_of(new, stage.name, min(steps, shrunk), indifferent)
            for steps in {history.shrunk, history.shrunk_for.get(stage.name, history.shrunk)}
        )
        if stage.name not in kept:
            affected = differs or not moving.isdisjoint(plan.upstream(stage))
            is_same_policy = existed and stage.on_failure == old.plan.stage(stage.name).on_failure
            damaged = {*damaged, *(() if is_same_policy else given_up.intersection(cells))}
            stale += [cell for cell in cells if cell in begun and (affected or cell in damaged)]
        unchanged = existed and cells == [cell.name for cell in old.plan.cells[stage.name]]
        # Cells that no look called for are not missed. `History` sees to it if the stop moves.
        needed = complete & set(cells) if turns.bears_on(stage.name) else set(cells)
        if lasting := given_up.difference(stale):  # nor are those whose parent stays missing
            needed -= {
                cell.name for cell in plan.cells[stage.name] if history.missing_behind(cell) in lasting
            }
        if stage.name not in history.skipped and not (unchanged and needed <= complete - set(stale)):
            moving.add(stage.name)
    return stale


def surviving_tables(
    history: History, plan: Plan, stale: Collection[str], released: bool = False
) -> list[str]:
    """The recorded tables whose rows the new plan would collect again unchanged, from cells that stand.

    `released` is for an amendment made in format 1, whose tables kept every column of numbers.
    """
    old, stale = history.plan, set(stale)

    def source(of: Plan, name: str) -> object:
        table = of.results[name]
        cells = [cell.name for stage in table.stages for cell in of.cells[stage]]
        answers = set(filter(is_answer_column, of.columns(name).scores))
        columns = table.id_columns, table.rename, of.columns(name).labels, answers
        return cells, columns, _how_read(table)

    return [
        name
        for name in history.tables
        if name in plan.results
        and source(old, name) == source(plan, name)
        and not any(
            Turns(each).bears_on(stage) for each in (old, plan) for stage in each.results[name].stages
        )
        and (released or plan.columns(name).recorded <= old.columns(name).recorded)
        and _counted(plan, name) <= _counted(old, name)
        and (released or not _newly_unlinked(old, plan))
        and all(stage not in history.skipped for stage in plan.results[name].stages)
        and stale.isdisjoint(cell.name for stage in plan.results[name].stages for cell in plan.cells[stage])
    ]


def _counted(plan: Plan, name: str) -> set[object]:
    """Each metric, with what decides the rows that it was counted for."""
    table = plan.results[name]
    return {
        (call.key, call.arm, plan.contrast[contrast].where, table.where, str(table.missing))
        for contrast in plan.contrasts_on(name)
        for call in metric_calls(plan.formula(contrast))
    }


def _newly_unlinked(old: Plan, plan: Plan) -> bool:
    """Whether a table would now be recorded without its units' ids, or with them again."""
    if not (old.seal_names or plan.seal_names):
        return False
    from antehoc.record.unlinking import must_unlink

    return must_unlink(old) != must_unlink(plan)


def _how_read(table: Table) -> object:
    """The settings that decide which rows and scores reach the record."""
    return table.files, table.rows, table.missing_codes, table.totals, table.trust_ids, table.ignore_declared


def has_first_plans_rows(history: History) -> bool:
    """Whether the tables hold all that the first plan asked for, so that its rules may be read on them.

    Their cells, commands, parameters and data must be the first plan's. Code may have been mended,
    unless a cell or a table then gave fewer rows.
    """
    first, now = history.versions[0].snapshot, history.version.snapshot
    if first.plan.span or now.plan.span:  # its looks would have stopped elsewhere
        return False
    before, after = (
        replace(each, files={name: own for name, own in each.files.items() if not name.endswith(_CODE)})
        for each in (first, now)
    )
    indifferent = indifferent_to_readme(history.events)
    for name, table in first.plan.results.items():
        present = now.plan.results.get(name)
        if present is None or table.stages != present.stages:
            return False
        if _how_read(table) != _how_read(present):
            return False
        for stage in with_upstream(first.plan, table.stages):
            if cell_names(first.plan, stage) != cell_names(now.plan, stage):
                return False
            was, is_now = (inputs_of(each, stage, history.shrunk, indifferent) for each in (before, after))
            if was != is_now:
                return False
    existed = {name: first.files.get(name) for name in history.versions[0].frozen.results_existed}
    return existed.items() <= now.files.items() and not _gave_fewer_rows(history)


def dropped_cells(old: Plan, new: Plan) -> tuple[str, ...]:
    """The cells that an amendment takes out of the plan, whether or not they had run."""
    remaining = {cell.name for cells in new.cells.values() for cell in cells}
    return tuple(cell.name for cells in old.cells.values() for cell in cells if cell.name not in remaining)


def _gave_fewer_rows(history: History) -> bool:
    counts: dict[tuple[str, str], list[int]] = defaultdict(list)
    for event in history.events:
        if isinstance(event, events.Collected):
            counts[event.table, ""].append(event.rows)
        elif isinstance(event, events.Finished):
            for table, rows in event.rows.items():
                counts[table, event.cell].append(rows)
    return any(each[-1] < max(each) for each in counts.values())


def _keys(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if path == "stage" and isinstance(value, list):
        yield "order of stages", json.dumps([stage["name"] for stage in value])
        value = {stage["name"]: stage for stage in value}
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _keys(part, f"{path}.{key}".removeprefix("."))
    elif path.endswith(".rules") and isinstance(value, list):
        yield from _keys(dict(enumerate(value)), path)
    else:
        yield path, json.dumps(value, ensure_ascii=False)
