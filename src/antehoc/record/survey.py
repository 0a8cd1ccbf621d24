"""Find what freezing a study would cover, and what it would copy."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from antehoc.errors import InputError, RefusedError, suggest
from antehoc.plan.objections import check_objections
from antehoc.plan.plan import Plan
from antehoc.plan.reading import read_plan
from antehoc.progress import track
from antehoc.record import kinds, publishing, seals, sources
from antehoc.record.hashing import Hasher, hash_bytes
from antehoc.record.history import History
from antehoc.record.ignoring import environment_of, git_ignored, matcher, own_output, walk
from antehoc.record.paths import APPROVAL, PACKED_RECORD, PLAN, REGISTRATION, StudyPaths
from antehoc.record.project import Project
from antehoc.record.secrets import holds_only_credentials, is_secret_file
from antehoc.record.snapshot import (
    PACKAGE,
    Snapshot,
    is_inside,
    name_from,
    name_of,
    words_of_command,
    words_of_params,
)

_REPORTS = ("report.html", "report.md", "report.tex", "report-figures")
_OURS = ("record", "work", APPROVAL, *_REPORTS, REGISTRATION, PACKED_RECORD)


@dataclass(frozen=True)
class Survey:
    snapshot: Snapshot
    project: Project
    copies: dict[str, bytes]
    """The files that go into the record."""
    results: tuple[str, ...]
    """Result files that exist already."""
    ignored: tuple[str, ...]
    """The files and folders that were passed over only because git ignores them."""
    withheld: tuple[str, ...]
    """Code and settings that are only hashed, since they hold credentials."""


def survey(study_paths: StudyPaths, history: History | None = None, plan: Plan | None = None) -> Survey:
    """Read the plan and hash its files, refusing whatever must not be frozen."""
    folder = study_paths.folder
    plan = plan or read_plan(study_paths.plan)
    check_objections(plan)
    project = Project.of(plan, folder)
    finder = _Finder(plan, project)
    own = finder.whole([project.start, folder, *sources.of_project(plan, project)])
    results = _existing_results(plan, folder)
    # A pattern under `ignore` does not free a file that the plan names outright; only its exact name does.
    named = dict(_named(plan, folder))
    outright = named.keys() - set(map(name_of, plan.ignore))
    packages = dict(sources.of_packages(plan, project))
    reached = [*packages, *(name for names in named.values() for name in names)]
    listed = [*_declared(plan, folder), *results, PLAN]
    names = {*own, *listed, *(name for name in reached if not finder.is_left_out(name, name in outright))}
    if history and history.versions and history.versions[0].frozen.format == 1:
        since = {*packages, *filter(is_secret_file, names), *(set(own) - finder.inside)} - set(listed)
        names = _as_before(history.version.snapshot, plan, project, names, since, packages)
    paths = {name: packages.get(name) or project.path(name) for name in names}

    # Results can hold prompts and answers, and a seal is for its owner to publish.
    public = finder.known_to_git(names) - {
        *results,
        *(name_of(path, folder) for path in plan.sealed.values()),
    }
    copies, withheld = publishing.copies({name: paths[name] for name in public | {PLAN}})
    copies = dict(sorted((copies | _items_copy(plan, folder)).items()))
    hasher = Hasher()
    hashes = {
        name: hash_bytes(copies[name]) if name in copies else hasher.file(path)
        for name, path in track(sorted(paths.items()), "Hashing")
    }
    _refuse_clear_seals(plan, folder, hashes)
    _check_uses(plan, hashes)
    ignored = tuple(name for name in finder.ignored if name not in hashes)
    return Survey(Snapshot.of(plan, hashes), project, copies, tuple(results), ignored, tuple(withheld))


def omission(plan: Plan) -> Callable[[str, bool], bool]:
    """A test for what is frozen only if `freeze` lists it. Its flag says that the plan names the file."""
    listed = matcher(plan.ignore, plan.root)
    pool = plan.budget.pool
    pooled = {name_of(pool.file + end) for end in ("", ".spent", ".lock")} if pool else set()
    never = tuple(f"{name}/" for name in (*_OURS, *pooled, *map(name_of, plan.unpinned)))

    def is_omitted(name: str, is_named: bool) -> bool:
        if f"{name}/".startswith(never):
            return True
        is_listed = bool(plan.ignore) and listed(name)
        return not is_named and (is_listed or kinds.is_left_by_a_run(name))

    return is_omitted


class _Finder:
    """Applies the rules for files that are frozen merely for being in a folder, or for being mentioned."""

    def __init__(self, plan: Plan, project: Project) -> None:
        self._project, self._is_omitted = project, omission(plan)
        self._output = own_output()
        self._walked: set[str] = set()
        self.ignored: list[str] = []

    def is_left_out(self, name: str, is_named: bool = False) -> bool:
        if self._is_omitted(name, is_named):
            return True
        return "env" in name and holds_only_credentials(self._project.path(name))

    def whole(self, tops: Iterable[Path]) -> list[str]:
        """The files at these paths. Of what git ignores, only settings and code beside other files."""
        names, done = list[str](), list[Path]()
        for top in sorted(tops):
            if top.is_file():
                names += [name for name in [self._project.name(top)] if not self.is_left_out(name)]
            elif top == self._project.study or not any(map(top.is_relative_to, done)):
                names += self._below(top)
                done.append(top)
        output = self._output
        return [name for name in names if not output or _identity(self._project.path(name)) not in output]

    @property
    def inside(self) -> set[str]:
        """The files of the study's own folder that git does not ignore."""
        return set(filter(is_inside, self._walked))

    def known_to_git(self, names: set[str]) -> set[str]:
        """The names that the project would publish too: in the study or its repository, and not ignored."""
        project = self._project
        others = names - self._walked if project.is_repository else ()
        paths = {name: Path(project.path(name)) for name in others if not name.startswith((PACKAGE, "/"))}
        near = {name: path for name, path in paths.items() if not is_inside(name) and project.holds(path)}
        is_ignored = git_ignored(project.folder) if near else bool

        def is_shown(path: Path) -> bool:
            below = path.relative_to(project.folder)
            return not any(map(is_ignored, [str(below), *(f"{each}/" for each in below.parents[:-1])]))

        return (self._walked & names) | {name for name, path in near.items() if is_shown(path)}

    def _below(self, top: Path) -> list[str]:
        is_ignored, private = git_ignored(top), set[str]()
        study, prefix = self._project.study, f"{self._project.name(top)}/".removeprefix("./")
        inward = f"{study.relative_to(top).as_posix()}/" if study.is_relative_to(top) else None

        def skip(below: str) -> bool:
            if self.is_left_out(prefix + below) or below == inward:  # the study is walked on its own
                return True
            if not is_ignored(below):
                return False
            self.ignored.append(prefix + below)
            private.add(below)
            is_setting = kinds.is_code_or_settings(below) or is_secret_file(below) or below.endswith(".so")
            return below.endswith("/") or not is_setting

        found = {below: self._short(prefix + below) for below in walk(top, skip)}
        self._walked.update(name for below, name in found.items() if below not in private)
        return list(found.values())

    def _short(self, name: str) -> str:
        """`../../studies/notes.md` is `../notes.md`, for a study in `studies/one`."""
        return self._project.name(self._project.path(name)) if name.startswith("../../") else name


def _as_before(
    earlier: Snapshot,
    plan: Plan,
    project: Project,
    names: set[str],
    since: set[str],
    packages: dict[str, str],
) -> set[str]:
    """Format 1 froze logs, and not the files in `since`. That alone must not make finished cells stale."""
    if plan.root != earlier.plan.root or names - since - earlier.files.keys():
        return names
    hasher = Hasher()
    for name, digest in earlier.files.items():
        path = packages.get(name) or project.path(name)
        is_dropped = name not in names and not kinds.is_left_by_a_run(name)
        if name != PLAN and (is_dropped or not Path(path).is_file() or hasher.file(path) != digest):
            return names
    return set(earlier.files)


def _identity(path: str) -> tuple[int, int]:
    found = os.stat(path)  # noqa: PTH116 (called for every file)
    return found.st_dev, found.st_ino


def _names_at(text: str, folder: Path) -> list[str]:
    name = name_of(text, folder)
    path = folder / name
    if not path.is_dir():
        return [name]
    ours = tuple(f"{(folder / part).resolve()}/" for part in ("record", "work", APPROVAL))
    real, prefix = path.resolve(), f"{name}/".removeprefix("./")
    found = [prefix + each for each in walk(path, lambda each: f"{real}/{each}/".startswith(ours))]
    is_above = not name.startswith("/") and folder.is_relative_to(real)
    return [os.path.relpath(folder / each, folder) for each in found] if is_above else found


def _named(plan: Plan, folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Files that a command or a parameter names, and folders that a parameter names."""
    in_params = {word for stage in plan.stages for word in words_of_params(plan, stage)}
    in_commands = {word for stage in plan.stages for word in words_of_command(plan, stage)}
    names = []
    for word in in_params | in_commands:
        with suppress(OSError, ValueError):  # a word can be too long, or too odd, to be a path
            path = folder / name_from(plan, word)
            is_data = word in in_params and path.is_dir() and not folder.is_relative_to(path.resolve())
            if (is_data or path.is_file()) and not environment_of(path, folder):
                names.append(name_of(name_from(plan, word), folder))
    for name in names:
        yield name, _names_at(name, folder)


def _declared(plan: Plan, folder: Path) -> Iterator[str]:
    """Files that the plan lists outright, and that must therefore exist."""
    listed = [("freeze", path) for path in plan.freeze]
    listed += [(f"sealed.{name}", path) for name, path in plan.sealed.items()]
    listed += [("approval.signers", plan.approval.signers)] if plan.approval else []
    listed += [("rehearsal.pilot", plan.rehearsal.pilot)] if plan.rehearsal and plan.rehearsal.pilot else []
    if plan.span and plan.span.settings.items:
        listed.append((f"stage.{plan.span.stage}.sequential.items", plan.span.settings.items))
    free = tuple(f"{name_of(path, folder)}/" for path in plan.unpinned)
    for key, path in listed:
        if not (folder / path).exists():
            raise InputError(f'{PLAN}, {key}: there is no file "{path}"')
        if key.startswith("sealed") and not path.endswith(".age"):
            raise InputError(f'{PLAN}, {key}: "{path}" is not sealed; run `antehoc seal` and name its output')
        if f"{name_of(path, folder)}/".startswith(free):
            raise InputError(f'{PLAN}, {key}: "{path}" is `unpinned` too; it can be only one')
        yield from (name for name in _names_at(path, folder) if not f"{name}/".startswith(free))
    for path in plan.unpinned:
        if any(each.is_relative_to(os.path.normpath(folder / path)) for each in (folder, folder / plan.root)):
            raise InputError(f'{PLAN}, unpinned: "{path}" holds the study; list only the files or data meant')


def _existing_results(plan: Plan, folder: Path) -> list[str]:
    patterns = [pattern for table in plan.results.values() for pattern in table.files]
    if not patterns:
        return []
    from antehoc.inputs.reading import match_files

    found = (name for path in match_files(patterns, folder) for name in _names_at(str(path), folder))
    return list(dict.fromkeys(found))


def _refuse_clear_seals(plan: Plan, folder: Path, hashes: dict[str, str]) -> None:
    sealed = {*plan.sealed.values(), *(name for name in hashes if name.endswith(".age") and is_inside(name))}
    for path in (folder / name for name in sorted(sealed)):
        listing = seals.fingerprints(path)
        known = set(listing.read_text().split()) - {hash_bytes(b"")} if listing.exists() else set()
        clear = [name for name, digest in hashes.items() if digest in known]
        if path.with_name(seals.clear_name(path)).exists() and is_inside(name_of(str(path), folder)):
            clear.insert(0, name_of(str(path.with_name(seals.clear_name(path))), folder))
        if clear:
            raise RefusedError(
                f"{clear[0]}: is the clear copy of the seal {path.name}, and any stage could read it; "
                "move it out of the study"
            )


def _items_copy(plan: Plan, folder: Path) -> dict[str, bytes]:
    """The audit needs a sequential stage's ids, to know which were due at each look."""
    if plan.span is None or (name := plan.span.settings.items) is None:
        return {}
    from antehoc.record.looks import Items
    from antehoc.record.unlinking import must_unlink

    if must_unlink(plan):
        raise InputError(
            "the record would hold a sealed set's labels look by look, which tells whose they are; "
            "judge a score for each item that does not give its label away",
            key=f"stage.{plan.span.stage}.sequential.items",
            source=PLAN,
        )
    Items(plan, folder / name)
    return {name_of(name, folder): (folder / name).read_bytes()}


def _check_uses(plan: Plan, hashes: dict[str, str]) -> None:
    for stage in plan.stages:
        for pattern in stage.uses or ():
            if not any(map(matcher([pattern], plan.root), hashes)):
                hint = suggest(pattern, hashes)
                raise InputError(
                    f'{PLAN}, stage.{stage.name}.uses: "{pattern}" matches no frozen file; {hint}'
                )
