"""Which results belong to which system, and what each system is called."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from antehoc.errors import InputError
from antehoc.inputs.objects import has_own_index, object_sources
from antehoc.inputs.patterns import result_files
from antehoc.inputs.reading import read_source
from antehoc.inputs.source import NotResultsError, Source, UnscoredRunError
from antehoc.inputs.tables.formats import without_suffix
from antehoc.inputs.tables.names import names_an_id
from antehoc.inputs.tables.records import is_collection
from antehoc.progress import track


@dataclass(frozen=True)
class System:
    name: str
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class Gathered:
    systems: list[System]
    ordered: bool
    """The user put the systems in order, so the first is the baseline."""
    notes: list[str]
    unscored: list[Source] = field(default_factory=list)
    """Runs in a folder that ended before any score, and were not made up for by another log there."""


def gather(results: Sequence[Any], ids: Collection[str], *, has_arm: bool) -> Gathered:
    """Read what `compare` was given. With `has_arm`, a column names the systems, and folders do not."""
    if len(results) == 1 and not has_arm and _is_dict_of_systems(results[0]):
        names, results = [str(name) for name in results[0]], list(results[0].values())
    elif all(map(is_path, results)):
        return _from_paths([Path(path).expanduser() for path in results], ids, has_arm)
    else:
        names = ["baseline", "candidate", *(f"candidate {number}" for number in range(2, len(results)))]
    found = Gathered([], True, [])
    by_index = any(map(has_own_index, results))
    systems = [
        System(name, _read(Path(given), ids, found))
        if is_path(given)
        else System(name, tuple(object_sources(name, given, ids, by_index=by_index)))
        for name, given in zip(names, results, strict=False)
    ]
    return replace(found, systems=systems)


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_dict_of_systems(given: Any) -> bool:
    """`{name: results}`, as opposed to `{id: score}` or a table's `{column: values}`."""
    if not isinstance(given, Mapping) or not given or any(names_an_id(str(name)) for name in given):
        return False
    return all(is_collection(value) or is_path(value) for value in given.values())


def _from_paths(paths: list[Path], ids: Collection[str], has_arm: bool) -> Gathered:
    found = Gathered([], True, [])
    groups = [_read(path, ids, found) for path in paths]
    sources = [source for group in groups for source in group]
    if len(paths) == 1 and paths[0].is_dir() and not has_arm:
        systems = _split_folder(sources)
        if len(systems) == 1 and (found.notes or _models(sources)):
            alone = f'{paths[0]}: "{systems[0].name}" is the only system here; give another.'
            raise InputError(" ".join([alone, *found.notes]))
        return replace(found, systems=systems, ordered=False)
    if len(sources) == len(paths) and _are_models_on_several_tasks(sources):
        return replace(found, systems=_by_model(sources))
    models = [_models(group) for group in groups]
    for path, own in zip(paths, models, strict=True):
        if len(own) > 1 and not has_arm:
            raise InputError(
                f"{path}: this holds logs of {len(own)} models, not of one system; "
                "give this folder alone, or one file or folder for each system"
            )
    names = [name for own in models for name in own]
    if len(set(names)) < len(paths) or not all(models):
        names = _distinct_names(paths)
    return replace(found, systems=[System(name, group) for name, group in zip(names, groups, strict=False)])


def _read(path: Path, ids: Collection[str], found: Gathered) -> tuple[Source, ...]:
    """A file, or a folder's files. Those that are passed by are entered in `found`."""
    if not path.is_dir():
        return (read_source(path, ids),)
    sources, passed, unscored = [], [], []
    for file in track(result_files(path), "Reading results"):
        try:
            sources.append(read_source(file, ids))
        except NotResultsError as error:
            passed.append(str(error))
            unscored += [error.run] if isinstance(error, UnscoredRunError) else []
    if not sources:
        raise InputError(passed[0] if passed else f"{path}: there are no result files in this folder")
    if any(source.log for source in sources):
        passed += [f"{source.name}: a table among a tool's logs" for source in sources if not source.log]
        sources = [source for source in sources if source.log]
    found.notes.extend(f"Left out {cause}." for cause in passed)
    scored = {(source.log.model, source.log.task) for source in sources if source.log}
    found.unscored.extend(run for run in unscored if run.rows.row(0) not in scored)
    return tuple(sources)


def _models(sources: Sequence[Source]) -> list[str]:
    """The models that these logs name; none if any source is a plain table."""
    logs = [source.log for source in sources if source.log]
    return list(dict.fromkeys(log.model for log in logs)) if len(logs) == len(sources) else []


def _are_models_on_several_tasks(sources: Sequence[Source]) -> bool:
    runs = {(source.log.model, source.log.task) for source in sources if source.log}
    return 1 < len(_models(sources)) < len(sources) == len(runs)


def _by_model(sources: Sequence[Source]) -> list[System]:
    return _grouped({source.name: _models([source])[0] for source in sources}, sources)


def _split_folder(sources: Sequence[Source]) -> list[System]:
    """One system for each model that the logs name; or else for each subfolder or file."""
    tasks = {source.log.task for source in sources if source.log}
    if len(_models(sources)) > 1 or len(tasks) == len(sources):
        return _by_model(sources)
    root = Path(os.path.commonpath([Path(source.name).parent for source in sources]))
    branches = {source.name: root / Path(source.name).relative_to(root).parts[0] for source in sources}
    paths = list(dict.fromkeys(branches.values()))
    names = dict(zip(paths, _distinct_names(paths), strict=True))
    return _grouped({file: names[branch] for file, branch in branches.items()}, sources)


def _grouped(system_of: Mapping[str, str], sources: Sequence[Source]) -> list[System]:
    groups: dict[str, list[Source]] = {}
    for source in sources:
        groups.setdefault(system_of[source.name], []).append(source)
    return [System(name, tuple(group)) for name, group in groups.items()]


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """The shortest names that tell paths apart.

    >>> _distinct_names([Path("runs/old/eval.json"), Path("runs/new/eval.json")])
    ['old', 'new']
    """
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    short = [(path if path.is_dir() else without_suffix(path)).parts for path in whole]
    for depth in range(1, min(map(len, short)) + 1):
        if len(set(names := [parts[-depth] for parts in short])) == len(paths):
            return names
    root = os.path.commonpath([path.parent for path in whole])
    names = [path.relative_to(root).as_posix() for path in whole]
    return names if len(set(names)) == len(names) else [f"{name} ({at})" for at, name in enumerate(names, 1)]
