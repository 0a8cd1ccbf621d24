"""Find what freezing a study folder would cover, and what it would copy."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from antehoc.errors import InputError, RefusedError, suggest
from antehoc.plan.plan import Plan
from antehoc.plan.reading import read_plan
from antehoc.progress import track
from antehoc.record import seals
from antehoc.record.hashing import Hasher, hash_bytes
from antehoc.record.ignoring import git_ignored, matcher, walk
from antehoc.record.interpreter import locate, package_of
from antehoc.record.paths import APPROVAL, PLAN, StudyPaths
from antehoc.record.secrets import is_secret_file, token_line
from antehoc.record.snapshot import PACKAGE, Snapshot, is_inside, name_of, words_of_command, words_of_params

MAX_COPY = 2**20
MAX_COPIES = 16 * 2**20


@dataclass(frozen=True)
class Survey:
    snapshot: Snapshot
    copies: dict[str, bytes]
    """The small files, which go into the record."""
    results: tuple[str, ...]
    """Result files that exist already."""
    ignored: tuple[str, ...]
    """The files and folders that were passed over only because git ignores them."""


def survey(study_paths: StudyPaths) -> Survey:
    """Read the plan and hash its files, refusing whatever must not be frozen."""
    folder = study_paths.folder
    plan = read_plan(study_paths.plan)
    excluded = _exclusions(plan, folder)
    own, ignored = _own_files(folder, lambda name: excluded(name, False))
    own[PLAN] = study_paths.plan
    results = _existing_results(plan, folder)
    # A pattern under `ignore` does not free a file that the plan names outright; only its exact name does.
    named = dict(_named(plan, folder))
    outright = {name_of(word, folder) for word in named} - set(map(name_of, plan.ignore))
    reached = {name: path for files in named.values() for name, path in files.items()} | dict(
        _sources(plan, folder)
    )
    paths = {name: path for name, path in reached.items() if not excluded(name, name in outright)} | own
    paths |= _declared(plan, folder) | results

    # Results can hold prompts and answers, and a seal is for its owner to publish.
    private = {*results, *(name_of(path, folder) for path in plan.sealed.values())}
    copies = _copies({name: path for name, path in own.items() if name not in private}, folder)
    hasher = Hasher()
    hashes = {
        name: hash_bytes(copies[name]) if name in copies else hasher.file(path)
        for name, path in track(paths.items(), "Hashing")
    }
    _refuse_leaks(plan, folder, copies, hashes)
    _check_uses(plan, hashes)
    return Survey(Snapshot.of(plan, hashes), copies, tuple(results), tuple(ignored))


def _own_files(folder: Path, excluded: Callable[[str], bool]) -> tuple[dict[str, Path], list[str]]:
    """The files that are frozen for being in the folder, and the names that git ruled out."""
    is_ignored, ignored = git_ignored(folder), list[str]()

    def skip(name: str) -> bool:
        if excluded(name):
            return True
        if by_git := is_ignored(name):
            ignored.append(name)
        return by_git

    return {name: folder / name for name in walk(folder, skip)}, ignored


def _exclusions(plan: Plan, folder: Path) -> Callable[[str, bool], bool]:
    """A test for what is never frozen merely for being in the folder, or for being mentioned."""
    listed = matcher(plan.ignore)
    pool = plan.budget.pool
    pooled = {name_of(pool.file + end, folder) for end in ("", ".spent", ".lock")} if pool else set()

    def excluded(name: str, is_named: bool) -> bool:
        ours = name.partition("/")[0] in ("record", "work", APPROVAL, "report.html", "report.md")
        return ours or name in pooled or is_secret_file(name) or (listed(name) and not is_named)

    return excluded


def _files_at(text: str, folder: Path) -> dict[str, Path]:
    name = name_of(text, folder)
    path = folder / name
    if not path.is_dir():
        return {name: path}
    below = {name_of(f"{name}/{each}"): path / each for each in walk(path)}
    ours = [(folder / part).resolve() for part in ("record", "work", APPROVAL)]
    return {
        name: path
        for name, path in below.items()
        if not is_secret_file(name) and not any(map(path.resolve().is_relative_to, ours))
    }


def _named(plan: Plan, folder: Path) -> Iterator[tuple[str, dict[str, Path]]]:
    """Files that a command or a parameter names, and folders that a parameter names."""
    in_params = {word for stage in plan.stages for word in words_of_params(plan, stage)}
    in_commands = {word for stage in plan.stages for word in words_of_command(plan, stage)}
    names = []
    for word in in_params | in_commands:
        with suppress(OSError, ValueError):  # a word can be too long, or too odd, to be a path
            path = (folder / word).resolve()
            is_data = word in in_params and path.is_dir() and not folder.is_relative_to(path)
            if is_data or path.is_file():
                names.append(word)
    for word in names:
        yield word, _files_at(word, folder)


def _sources(plan: Plan, folder: Path) -> Iterator[tuple[str, Path]]:
    wanted = {package_of(stage.call): f"stage.{stage.name}.call" for stage in plan.stages if stage.call}
    for package, key in (dict.fromkeys(plan.freeze_packages, "freeze_packages") | wanted).items():
        root = locate(package, plan, folder)
        if root is None:
            nearby = [path.stem for path in folder.glob("*.py")]
            hint = suggest(package, nearby) if nearby else "put it in the study folder or install it"
            raise InputError(f'{PLAN}, {key}: there is no module "{package}"; {hint}')
        if root.is_relative_to(folder) and "site-packages" not in root.parts:
            yield from _files_at(str(root), folder).items()
        elif root.is_dir():
            yield from (
                (f"{PACKAGE}{package}/{name}", root / name) for name in walk(root) if name.endswith(".py")
            )
        else:
            yield f"{PACKAGE}{package}/", root


def _declared(plan: Plan, folder: Path) -> dict[str, Path]:
    """Files that the plan lists outright, and that must therefore exist."""
    listed = [("freeze", path) for path in plan.freeze]
    listed += [(f"sealed.{name}", path) for name, path in plan.sealed.items()]
    listed += [("approval.signers", plan.approval.signers)] if plan.approval else []
    listed += [("rehearsal.pilot", plan.rehearsal.pilot)] if plan.rehearsal and plan.rehearsal.pilot else []
    paths: dict[str, Path] = {}
    for key, path in listed:
        if not (folder / path).exists():
            raise InputError(f'{PLAN}, {key}: there is no file "{path}"')
        if key.startswith("sealed") and not path.endswith(".age"):
            raise InputError(f'{PLAN}, {key}: "{path}" is not sealed; run `antehoc seal` and name its output')
        if key == "freeze" and is_secret_file(path):
            raise InputError(f'{PLAN}, {key}: "{path}" looks like a key file, and those are never frozen')
        paths |= _files_at(path, folder)
    return paths


def _existing_results(plan: Plan, folder: Path) -> dict[str, Path]:
    patterns = [pattern for table in plan.results.values() for pattern in table.files]
    if not patterns:
        return {}
    from antehoc.inputs.reading import match_files

    found = (_files_at(str(path), folder) for path in match_files(patterns, folder))
    return {name: path for files in found for name, path in files.items()}


def _copies(paths: dict[str, Path], folder: Path) -> dict[str, bytes]:
    sizes = {name: path.stat().st_size for name, path in paths.items()}
    copies, room = {PLAN: paths[PLAN].read_bytes()}, MAX_COPIES
    for name in sorted(paths, key=lambda name: (sizes[name], name)):
        if sizes[name] <= min(MAX_COPY, room) and paths[name].resolve() == folder.resolve() / name:
            copies[name] = paths[name].read_bytes()
            room -= sizes[name]
    return dict(sorted(copies.items()))


def _refuse_leaks(plan: Plan, folder: Path, copies: dict[str, bytes], hashes: dict[str, str]) -> None:
    for name, content in copies.items():
        if line := token_line(content):
            raise RefusedError(
                f"{name}, line {line}: holds an access token or key, and records get published; "
                "move it to .env or the environment, or list the file under `ignore`"
            )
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


def _check_uses(plan: Plan, hashes: dict[str, str]) -> None:
    for stage in plan.stages:
        for pattern in stage.uses or ():
            if not any(map(matcher([pattern]), hashes)):
                hint = suggest(pattern, hashes)
                raise InputError(
                    f'{PLAN}, stage.{stage.name}.uses: "{pattern}" matches no frozen file; {hint}'
                )
