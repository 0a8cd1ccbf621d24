"""Where the cells of one `run` start, and what is checked when each of them ends."""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterable
from functools import cached_property
from glob import escape
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from antehoc.record.interpreter import ANTEHOC, describe, is_installed, pythons_of
from antehoc.record.kinds import FRONT_PAGES
from antehoc.record.project import Project
from antehoc.record.store import Record
from antehoc.record.verifying import FrozenFileError, Verifier
from antehoc.run.snapshot import reads, uv
from antehoc.run.snapshot.baseline import Baseline, stamp_of
from antehoc.run.snapshot.folders import SHARED, WorkingFolder, home, to_share
from antehoc.run.snapshot.hook import sitecustomize as hook
from antehoc.run.snapshot.reads import Reads, UnfrozenError
from antehoc.run.snapshot.tree import Builder, Tree

_TREE = "tree"
_CACHES = (
    *("HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "HF_MODULES_CACHE", "TORCH_HOME", "TMPDIR"),
    *(
        "TORCHINDUCTOR_CACHE_DIR",
        "TRITON_CACHE_DIR",
        "TORCH_EXTENSIONS_DIR",
        "XDG_CACHE_HOME",
        "UV_CACHE_DIR",
    ),
)


class Site(Protocol):
    def enter(self, cell: str, last_attempt: Path | None) -> Path:
        """The folder in which a cell starts."""

    def translate(self, cell: str, value: Any) -> Any:
        """An argument or parameter, with any absolute path into the project led to the cell's own copy."""

    def environment(self, cell: str, attempt: Path, added: dict[str, str]) -> dict[str, str | None]:
        """A stage's own variables, and those that its cell needs to run here."""

    def leave(self, cell: str, attempt: Path, seconds: float) -> None:
        """Take back the folder. Raises if anything unfrozen can have reached the cell."""

    def frozen(self, name: str) -> Path:
        """Where antehoc itself may read a frozen file while cells run."""

    def hint(self, log: str) -> str:
        """What a failed cell may have missed."""

    def late_change(self) -> str:
        """A change that can have reached cells which were too short to be checked one by one."""


class Snapshot:
    def __init__(self, record: Record, verifier: Verifier) -> None:
        self._record, self._verifier, history = record, verifier, record.history
        self._project = Project.of(history.plan, record.paths.folder)
        self._home = home(record.paths)
        self._shared = str(self._home / SHARED)
        if history.running and (self._home / _TREE).exists():  # jobs on a cluster are using it
            stored = json.loads((self._home / _TREE).read_bytes())
            self._tree = Tree(**stored | {key: Baseline(**stored[key]) for key in ("copies", "in_place")})
        else:
            self._tree = self._build()
        self._folders = WorkingFolder.all(record.paths)
        self._to_share = to_share(self._tree, (str(self._project.start), str(self._project.study)))
        self._shares_copies = bool(self._to_share or self._tree.links.keys() & self._tree.copies.files)
        self._fault: FrozenFileError | UnfrozenError | None = None
        self._unchecked: list[Baseline] = []
        self._checked_at = time.monotonic()

    def enter(self, cell: str, last_attempt: Path | None) -> Path:
        folder = self._folder_of(cell)
        if folder is None:
            folder = self._folder_of("") or self._make_folder()
            folder.lend(cell, self._record.paths.work / cell, last_attempt)
        return Path(folder.root + folder.start)

    def translate(self, cell: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.translate(cell, part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.translate(cell, part) for part in value]
        if not isinstance(value, str) or str(self._project.folder) not in value:
            return value
        folder, tree = self._folder_of(cell), self._tree
        assert folder
        option, equals, rest = ("", "", value) if value.startswith("/") else value.partition("=")
        paths = [
            folder.root + each
            if self._project.holds(path := os.path.normpath(each))
            and (path in tree.names or tree.copies.folders.get(path))
            else each
            for each in rest.split(os.pathsep)
        ]
        return option + equals + os.pathsep.join(paths)

    def environment(self, cell: str, attempt: Path, added: dict[str, str]) -> dict[str, str | None]:
        folder = self._folder_of(cell)
        assert folder
        env = self.translate(cell, self._inherited | added)
        search = env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
        return env | {
            "PYTHONPATH": os.pathsep.join(filter(None, [os.path.dirname(hook.__file__), search])),
            "PYTHONPYCACHEPREFIX": None,  # it would hide from the hook which module is read
            "PWD": folder.root + folder.start,
            hook.FOLDER: folder.root,
            hook.REPORT: str(attempt / reads.REPORT),
        }

    def leave(self, cell: str, attempt: Path, seconds: float) -> None:
        if (folder := self._folder_of(cell)) and not folder.take_back(
            self._record.paths.work / cell, attempt
        ):
            self._folders.remove(folder)
            folder.remove()
        noticed = Reads.of(attempt)
        noticed.require_frozen(self._project)
        stamps = self._tree.stamps
        below = tuple(f"{path}/" for path in noticed.lost)
        lost = [path for path in stamps if f"{path}/".startswith(below)] if below else []
        self._compare(Baseline({path: stamps[path] for path in (*noticed.live, *lost) if path in stamps}))
        watched = [self._tree.in_place, *[self._tree.copies] * self._shares_copies]
        watched += [] if noticed.pythons else [self._editable]
        seconds = max(seconds, time.monotonic() - self._checked_at)
        for baseline in watched:
            others = [each for each in self._unchecked if each is not baseline]
            if not self._fault and not baseline.is_cheap_beside(seconds):
                self._unchecked = [*others, baseline]
            elif not self._fault:
                self._fault = self._fault_in(baseline)
                if not self._fault and len(others) < len(self._unchecked):
                    self._unchecked, self._checked_at = others, time.monotonic()
        if self._fault:
            raise self._fault

    def frozen(self, name: str) -> Path:
        return Path(self._shared + self._project.path(name))

    def hint(self, log: str) -> str:
        for folder in self._folders:
            log = log.replace(f"{folder.root}/", f"{self._shared}/")
        return reads.hint(log, self._project, self._shared)

    def late_change(self) -> str:
        unchecked, self._unchecked = self._unchecked, []
        faults = (self._fault or self._fault_in(baseline) for baseline in unchecked)
        return next((fault.summary for fault in faults if fault), "")

    def _build(self) -> Tree:
        history, paths = self._record.history, self._record.paths
        clear_away(self._record)
        names = {name.rpartition("/")[2] for name in history.version.snapshot.files}
        due = (stage for stage in history.plan.stages if not history.is_settled(stage.name))
        uv.sync(due, self._project.start, "uv.lock" in names)
        self._home.mkdir()
        tree = Builder(self._record, self._verifier, self._project, self._shared).build()
        free = [paths.work, paths.record, ANTEHOC, *tree.lent, *filter(None, map(os.environ.get, _CACHES))]
        bounds: dict[str, Iterable[object]] = {
            "shared": [self._shared],
            "start": [self._project.start],
            "taken": [tree.taken],
            "project": [f"{self._project.folder}/"],
            "free": free,
            "front": FRONT_PAGES,
            "omitted": [f"{path}/" for path in tree.omitted],
        }
        entries = "".join(f"{kind} {value}\0" for kind, values in bounds.items() for value in values)
        (self._home / hook.BOUNDS).write_bytes(os.fsencode(entries))
        (self._home / _TREE).write_text(json.dumps(vars(tree), default=vars))
        return tree

    def _make_folder(self) -> WorkingFolder:
        root = next(path for path in (self._home / str(number) for number in count(1)) if not path.exists())
        self._folders.append(WorkingFolder.make(root, self._tree, str(self._project.start), self._to_share))
        return self._folders[-1]

    def _folder_of(self, cell: str) -> WorkingFolder | None:
        return next((folder for folder in self._folders if folder.cell == cell), None)

    @cached_property
    def _inherited(self) -> dict[str, str]:
        """The variables that a cell cannot take as they are."""
        changed = {name: value for name, value in os.environ.items() if str(self._project.folder) in value}
        has_own = "UV_PROJECT_ENVIRONMENT" in os.environ or any(
            each.endswith("/.venv") for each in self._tree.lent
        )
        is_synced = has_own or any(stage.uses_uv for stage in self._record.history.plan.stages)
        return changed | ({"UV_NO_SYNC": "1"} if is_synced else {})

    @cached_property
    def _editable(self) -> Baseline:
        """The live modules and package data that a Python without the hook, as `python -I`, would read."""
        tree = self._tree
        sources = [path for path in tree.copies.files if path.endswith(".py")]
        installs = (describe(python).editable for python in (pythons_of(self._project) if sources else ()))
        roots = tuple(f"{root}/" for each in installs for root in each.values())
        modules = [path for path in sources if path.startswith(roots)]
        packages = tuple(
            each.removesuffix("__init__.py") for each in modules if each.endswith("/__init__.py")
        )
        data = [path for path in tree.copies.files if path.startswith(packages) and path in tree.stamps]
        return Baseline({path: tree.stamps[path] for path in (*tree.exposed, *modules, *data)})

    def _compare(self, baseline: Baseline) -> None:
        if fault := self._fault_in(baseline):
            raise fault

    def _fault_in(self, baseline: Baseline) -> FrozenFileError | UnfrozenError | None:
        if baseline is self._tree.copies:
            written, paths = dict(baseline.changes(self._shared)), self._record.paths
            for path in written:
                paths.set_aside(Path(f"{paths.private / self._home.name / SHARED}{path}"))
            return next((reads.written_in_shared(path, self._project) for path in written), None)
        for path, change in baseline.changes():
            if not (change == "changed" and self._only_touched(path, baseline)):
                return FrozenFileError(self._tree.names.get(path) or self._project.name(path), change)
        return None

    def _only_touched(self, path: str, baseline: Baseline) -> bool:
        """`chmod` and a backup's hard link move only ctime. An edit that was undone moves mtime too."""
        now, name = stamp_of(path), self._tree.names[path]
        is_same = now.split()[:3] == baseline.files[path].split()[:3] and self._verifier.is_frozen(name)
        if is_same:
            baseline.files[path] = self._tree.stamps[path] = now
        return is_same


class InPlace:
    """The study's own folder, for a version frozen in format 1, which may count on unfrozen files."""

    def __init__(self, record: Record, verifier: Verifier) -> None:
        self._folder, self._verifier = record.paths.folder, verifier
        verifier.require_frozen_files()
        _drop_bytecode(Path(verifier.path(name)) for name in record.history.version.snapshot.files)

    def enter(self, cell: str, last_attempt: Path | None) -> Path:
        return self._folder

    def translate(self, cell: str, value: Any) -> Any:
        return value

    def environment(self, cell: str, attempt: Path, added: dict[str, str]) -> dict[str, str | None]:
        return dict(added)

    def leave(self, cell: str, attempt: Path, seconds: float) -> None:
        self._verifier.require_frozen_files()

    def frozen(self, name: str) -> Path:
        return self._folder / name

    def hint(self, log: str) -> str:
        return ""

    def late_change(self) -> str:
        return ""


def prepare(record: Record, verifier: Verifier) -> Site:
    """Verify the frozen files, and make a place for cells to run in."""
    has_snapshot = record.history.format > 1 and record.history.plan.stages
    return Snapshot(record, verifier) if has_snapshot else InPlace(record, verifier)


def clear_away(record: Record, sparing: Collection[str] = ()) -> None:
    """Remove the snapshot, unless cells still use it. What other cells wrote goes to their own folders."""
    paths = record.paths
    for folder in WorkingFolder.all(paths):
        if (cell := folder.cell) and cell not in sparing:
            folder.take_back(paths.work / cell, paths.attempt(cell, record.history.attempts[cell]))
            folder.remove()
    if not sparing:
        shutil.rmtree(home(paths), ignore_errors=True)


def _drop_bytecode(sources: Iterable[Path]) -> None:
    """Python trusts cached bytecode by size and time alone, so it could run what was not frozen."""
    for source in sources:
        if source.suffix == ".py" and not is_installed(str(source)):
            for cached in source.parent.glob(f"__pycache__/{escape(source.stem)}.*.pyc"):
                cached.unlink()
