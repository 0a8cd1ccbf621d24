"""What an amendment changes, and which finished work it leaves standing. No I/O."""

import json
from collections.abc import Collection, Iterator

from antehoc.plan.plan import Plan
from antehoc.plan.stage import Stage
from antehoc.record.hashing import differences
from antehoc.record.history import History
from antehoc.record.ignoring import matcher
from antehoc.record.paths import PLAN
from antehoc.record.secrets import is_answer_column
from antehoc.record.snapshot import PACKAGE, Snapshot, name_of, words_of_command, words_of_params
from antehoc.record.survey import Survey


def changes(history: History, found: Survey) -> list[str]:
    """Each key of the plan, and each file, that differs from what was frozen or read."""
    old, new = history.version.snapshot, found.snapshot
    before, after = (dict(_keys(each.plan.model_dump(mode="json"))) for each in (old, new))
    changed = differences(before, after)
    # A preset's rules follow from its other keys, which say the same more briefly.
    presets = {f"verdict.{name}" for name, verdict in new.plan.verdict.items() if verdict.preset}
    explained = {key.rpartition(".")[0] for key in changed} & presets
    keys = [
        f"{key}: {before[key]} → {after[key]}" if change == "changed" else f"{key}: {change}"
        for key, change in changed.items()
        if key.partition(".rules.")[0] not in explained
    ]
    files = differences((history.sources if found.results else {}) | old.files, new.files)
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
    stale: list[str] = []
    moving: set[str] = set()  # stages whose outputs will not be what they were
    for stage in plan.stages:
        cells = [cell.name for cell in plan.cells[stage.name]]
        existed = stage.name in old.plan.cells
        # A stage that ran before a shrink step read the value that the step now hides.
        differs = not existed or any(
            _inputs(old, stage.name, steps) != _inputs(new, stage.name, min(steps, shrunk))
            for steps in {history.shrunk, history.shrunk_for.get(stage.name, history.shrunk)}
        )
        if stage.name not in kept:
            affected = differs or not moving.isdisjoint(plan.upstream(stage))
            stale += [cell for cell in cells if cell in begun and (affected or cell in damaged)]
        unchanged = existed and cells == [cell.name for cell in old.plan.cells[stage.name]]
        if stage.name not in history.skipped and not (unchanged and set(cells) <= complete - set(stale)):
            moving.add(stage.name)
    return stale


def surviving_tables(history: History, plan: Plan, stale: Collection[str]) -> list[str]:
    """The recorded tables that the new plan would collect again unchanged, from cells that stand."""
    old, stale = history.plan, set(stale)

    def source(of: Plan, name: str) -> object:
        table = of.results[name]
        cells = [cell.name for stage in table.stages for cell in of.cells[stage]]
        answers = set(filter(is_answer_column, of.score_columns(name)))
        return cells, table.files, table.rows, table.id_columns, table.rename, of.label_columns(name), answers

    return [
        name
        for name in history.tables
        if name in plan.results
        and source(old, name) == source(plan, name)
        and all(stage not in history.skipped for stage in plan.results[name].stages)
        and stale.isdisjoint(cell.name for stage in plan.results[name].stages for cell in plan.cells[stage])
    ]


def _inputs(snapshot: Snapshot, name: str, shrunk: int) -> str:
    """All that a stage's cells read, but for upstream outputs. As JSON, where 1, 1.0 and true differ."""
    plan = snapshot.plan
    stage = plan.stage(name)
    definition = stage.model_dump(
        mode="json", include={"run", "call", "gate", "each", "env", "opens", "seals"}
    )
    if stage.gate:
        return json.dumps(definition)
    params = {
        key: value
        for key, value in plan.params_of(stage, shrunk).items()
        if stage.call or key in stage.fields
    }
    sealed = [plan.sealed.get(seal) for seal in stage.opens]
    return json.dumps(
        [definition, params, sealed, plan.upstream(stage), _used(snapshot, stage)], sort_keys=True
    )


def _used(snapshot: Snapshot, stage: Stage) -> dict[str, str]:
    """The files in `uses`, and whatever the stage names outright, which it need not list."""
    plan = snapshot.plan
    if stage.uses is None:
        return {name: digest for name, digest in snapshot.files.items() if name != PLAN}
    words = words_of_command(plan, stage) | {plan.sealed[seal] for seal in stage.opens if seal in plan.sealed}
    if stage.call:
        words |= words_of_params(plan, stage) | {stage.call.partition(":")[0].replace(".", "/") + ".py"}
    named, listed = set(map(name_of, words)), matcher(stage.uses)
    below = (*(f"{name}/" for name in named), *([PACKAGE] if stage.call else []))
    return {
        name: digest
        for name, digest in snapshot.files.items()
        if name in named or name.startswith(below) or listed(name)
    }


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
