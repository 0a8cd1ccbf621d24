"""What a stage's cells depend on, so that two versions of a plan can be compared. No I/O."""

import json
from collections.abc import Collection, Iterable

from antehoc.plan.plan import Plan
from antehoc.plan.selection import REASONS
from antehoc.plan.stage import Stage, stage_of
from antehoc.record import events
from antehoc.record.ignoring import matcher
from antehoc.record.kinds import is_front_page
from antehoc.record.paths import PLAN
from antehoc.record.snapshot import PACKAGE, Snapshot, name_from, name_of, words_of_command, words_of_params


def with_upstream(plan: Plan, stages: Iterable[str]) -> set[str]:
    """These stages, and all whose outputs reach them."""
    found = set(stages)
    for stage in reversed(plan.stages):
        if stage.name in found:
            found.update(plan.upstream(stage))
    return found


def cell_names(plan: Plan, stage: str) -> set[str]:
    return {cell.name for cell in plan.cells.get(stage, ())}


def indifferent_to_readme(ledger: Iterable[events.Event]) -> set[str]:
    """The stages that have run, and in which no attempt can have opened a README, a licence or the like."""
    attempts = {
        (stage_of(each.cell), each.readme_unread) for each in ledger if isinstance(each, events.Finished)
    }
    return {stage for stage, _ in attempts if (stage, False) not in attempts}


def inputs_of(snapshot: Snapshot, name: str, shrunk: int, indifferent: Collection[str] = ()) -> str:
    """All that a stage's cells read, but for upstream outputs. As JSON, where 1, 1.0 and true differ."""
    plan = snapshot.plan
    stage = plan.stage(name)
    definition = stage.model_dump(
        mode="json", include={"run", "call", "gate", "each", "env", "opens", "seals"}
    )
    if stage.gate:
        return json.dumps(definition)
    if stage.select:
        return stage.select.model_dump_json(exclude=set(REASONS))
    params = {
        key: value
        for key, value in plan.params_of(stage, shrunk).items()
        if stage.call or key in stage.fields
    }
    sealed = [plan.sealed.get(seal) for seal in stage.opens]
    if stage.takes_items and (span := plan.span):  # all that decides which ids each cell is given
        groups = span.design.unit[0], span.design.cluster, span.design.strata, span.design.strata_weight
        listing = snapshot.files.get(name_of(str(span.settings.items)))
        definition["items"] = [listing, span.settings.looks, plan.inference.seed, groups]
    used = _used(snapshot, stage)
    if name in indifferent and stage.uses is None:
        words = words_of_command(plan, stage) | words_of_params(plan, stage)
        named = {name_from(plan, word) for word in words}
        used = {file: digest for file, digest in used.items() if file in named or not is_front_page(file)}
    return json.dumps([definition, params, sealed, plan.upstream(stage), plan.root, used], sort_keys=True)


def _used(snapshot: Snapshot, stage: Stage) -> dict[str, str]:
    """The files in `uses`, and whatever the stage names outright, which it need not list."""
    plan = snapshot.plan
    if stage.uses is None:
        return {name: digest for name, digest in snapshot.files.items() if name != PLAN}
    words = words_of_command(plan, stage)
    if stage.call:
        words |= words_of_params(plan, stage) | {stage.call.partition(":")[0].replace(".", "/") + ".py"}
    named = {name_from(plan, word) for word in words}
    named |= {name_of(plan.sealed[seal]) for seal in stage.opens if seal in plan.sealed}
    listed = matcher(stage.uses, plan.root)
    below = (*(f"{name}/" for name in named), *([PACKAGE] if stage.call else []))
    return {
        name: digest
        for name, digest in snapshot.files.items()
        if name in named or name.startswith(below) or listed(name)
    }
