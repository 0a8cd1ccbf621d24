"""What `check` points out: things that freezing allows, but that its user may not expect."""

import os
import re
from collections.abc import Iterator, Mapping

from antehoc.errors import listed
from antehoc.plan.objections import reused_seeds
from antehoc.plan.sequential import LOOK
from antehoc.record.amending import changes, stale_cells
from antehoc.record.history import History
from antehoc.record.ignoring import git
from antehoc.record.interpreter import describe, python_for
from antehoc.record.kinds import is_code_or_settings
from antehoc.record.paths import StudyPaths
from antehoc.record.snapshot import PACKAGE, Snapshot, name_from, name_of, words_of_command
from antehoc.record.survey import Survey

_MOST_TELLING = 10


def advice(paths: StudyPaths, found: Survey, history: History, telling: Mapping[str, str]) -> Iterator[str]:
    """`telling` has the files that an anonymous record would go without, and why."""
    plan, start = found.snapshot.plan, found.project.start
    lent = [name_of(path, paths.folder) for path in plan.unpinned]
    has_changed = bool(history.versions) and _has_changed(found, history)
    if found.results and (has_changed or not history.versions):
        yield f"Results exist already ({listed(found.results, most=2)}), and the record will say so."
    if plan.stages:
        yield from _unfrozen_installs(found)
        yield from _ignored_code(paths, found)
    if found.withheld:
        yield f"Hashed and not copied, for what looks like a credential: {listed(found.withheld, most=3)}."
    for name, cause in list(telling.items())[:_MOST_TELLING]:
        yield f'Reviewers would get only the hash of "{name}": {cause}.'
    if len(telling) > _MOST_TELLING:
        yield f"Likewise for {listed(list(telling)[_MOST_TELLING:])}."
    yield from frozen_paper(found.snapshot)
    if git(paths.folder, "check-ignore", "record/"):
        yield "git would ignore record/, so a clone could not be audited."
    yield from reused_seeds(plan)
    for name in plan.seal_names:
        if not any(name in stage.opens for stage in plan.stages):
            yield f'No stage opens the seal "{name}", so it will stay shut.'
    for stage in plan.stages:
        for word in sorted(words_of_command(plan, stage)):
            below = f"{name_of(name_from(plan, word), paths.folder)}/"
            is_folder = below != "./" and os.path.isdir(start / word)  # noqa: PTH112 (a word can be no path)
            if is_folder and not any(f"{name}/".startswith(below) for name in (*found.snapshot.files, *lent)):
                yield f'Stage "{stage.name}" names the folder "{word}", which is not frozen; see `freeze`.'
        given = stage.axes.keys() - ({LOOK} if stage.takes_items else set())
        if stage.each and plan.stage(stage.each).select and "in" not in stage.fields:
            given |= plan.expansion.keys[stage.each].all
        if stage.run and (unused := sorted(given - set(stage.fields))):
            yield f'Stage "{stage.name}" does not pass {listed(unused)} to its command; is that meant?'
        script = next(
            (word for word in stage.arguments[1:2] if re.fullmatch(r"[\w./-]+\.(py|sh|R|jl)", word)), None
        )
        if script and not (start / script).exists():
            yield f'Stage "{stage.name}" names "{script}", which does not exist.'
    if has_changed:
        yield "This is not what was frozen; `antehoc amend` puts the change on the record."
        if stale := stale_cells(history, found.snapshot):
            yield f"Unless their stages are kept, these cells would run again: {listed(stale)}."


def frozen_paper(snapshot: Snapshot) -> Iterator[str]:
    """A paper is written while its study runs, so it should not be frozen merely for lying nearby."""
    meant = tuple(f"{name_of(path)}/" for path in snapshot.plan.freeze)
    for name in sorted(snapshot.files, key=lambda name: name.count("/")):
        if name.endswith(".tex") and not f"{name}/".startswith((*meant, PACKAGE)):
            folder = name[: name.rfind("/") + 1]
            has_code = any(each.startswith(folder) and is_code_or_settings(each) for each in snapshot.files)
            pattern = f"{folder}*.tex" if has_code else folder
            yield (
                f'"{name}" is among the frozen files, so an edit to it would stop `run`. If no stage reads '
                f'it, put `ignore = ["{pattern}"]` at the top of the plan, before any result.'
            )
            return


def _unfrozen_installs(found: Survey) -> Iterator[str]:
    project, names = found.project, found.snapshot.files
    packages = {name.removeprefix(PACKAGE).partition("/")[0] for name in names if name.startswith(PACKAGE)}
    sources = [project.path(name) for name in names if name.endswith(".py")]
    for package, root in describe(python_for()).editable.items():
        is_frozen = package in packages or any(
            path.startswith(f"{root}/") and (project.holds(root) or f"/{package}/" in path)
            for path in sources
        )
        if package != "antehoc" and not is_frozen:
            yield (
                f'"{package}" is an editable install and is not frozen; '
                "if a stage uses it, list it under `freeze_packages`."
            )


def _ignored_code(paths: StudyPaths, found: Survey) -> Iterator[str]:
    folders = (paths.folder / name for name in found.ignored if name.endswith("/"))
    below = (name_of(str(path), paths.folder) for folder in folders for path in folder.glob("*.py"))
    if code := sorted(set(below) - found.snapshot.files.keys()):
        yield f"Not frozen, as git ignores it: {listed(code, most=3)}. If a stage uses it, see `freeze`."


def _has_changed(found: Survey, history: History) -> bool:
    """Result files that are still awaited are no change."""
    awaited = () if history.version.concluded else found.results
    return bool(set(changes(history, found)) - {f"{name}: added" for name in awaited})
