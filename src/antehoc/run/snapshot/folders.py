"""Working folders: one for each cell that runs at a time, used again once it is as it was made.

A working folder has its own copies of the snapshot's files, so what a cell writes there is its alone.
In a large project the crowded subfolders are links to the snapshot, which bounds the cost of each cell.
"""

import json
import os
import shutil
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from antehoc.record.ignoring import is_environment
from antehoc.record.paths import StudyPaths
from antehoc.run.snapshot.baseline import Baseline
from antehoc.run.snapshot.tree import Tree, write_like

MOST_ENTRIES = 1000
MOST_BYTES = 128 * 2**20
SHARED = "frozen"
CLASHING = "cwd"
_MOVED = "moved.json"


def home(paths: StudyPaths) -> Path:
    return Path(os.path.realpath(paths.private)) / "snapshot"


class WorkingFolder:
    def __init__(self, root: Path) -> None:
        self.root = str(root)
        self._state, self._tenant = root.with_suffix(".json"), root.with_suffix(".cell")
        state = json.loads(self._state.read_bytes())
        self.start: str = state["start"]
        self._links: dict[str, str] = state["links"]
        self._baseline = Baseline(**state["baseline"])
        self._cell = self._tenant.read_text() if self._tenant.exists() else ""

    @classmethod
    def make(cls, root: Path, tree: Tree, start: str, shared: set[str]) -> "WorkingFolder":
        source, baseline, links = str(root.with_name(SHARED)), Baseline(), dict[str, str]()
        waiting = [""]
        while waiting:
            folder = waiting.pop()
            os.mkdir(f"{root}{folder}", 0o777 if folder else 0o700)
            baseline.folders[folder] = tree.copies.folders[folder]
            for path in (f"{folder}/{name}" for name in tree.copies.folders[folder]):
                if path in tree.links or path in shared:
                    links[path] = tree.links.get(path, source + path)
                    os.symlink(links[path], f"{root}{path}")
                elif path in tree.copies.folders:
                    waiting.append(path)
                else:
                    baseline.files[path] = _copy(source + path, f"{root}{path}")
        _save(root.with_suffix(".json"), start, links, baseline)
        return cls(root)

    @classmethod
    def all(cls, paths: StudyPaths) -> "list[WorkingFolder]":
        """Those that an earlier `run` left."""
        return [cls(state.with_suffix("")) for state in sorted(home(paths).glob("[0-9]*.json"))]

    @property
    def cell(self) -> str:
        """The cell that has it now."""
        return self._cell

    def lend(self, cell: str, out: Path, last_attempt: Path | None) -> None:
        """Hand it to a cell. One that resumes finds there what its last attempt wrote."""
        self._cell = cell
        self._tenant.write_text(cell)
        if last_attempt and (last_attempt / _MOVED).exists():
            for path, name in json.loads((last_attempt / _MOVED).read_bytes()).items():
                if os.path.lexists(out / name):
                    _move(str(out / name), self.root + path)

    def take_back(self, out: Path, attempt: Path) -> bool:
        """Move what the cell wrote to its `out`, and say whether the folder is fit for another cell."""
        changes = dict(self._baseline.changes(self.root))
        changes |= {
            path: "changed"
            for path in (self._links if len(self._links) <= MOST_ENTRIES else ())
            if os.path.lexists(self.root + path) and not os.path.islink(self.root + path)
        }
        taken = (
            {name.partition(".")[0] or name for name in os.listdir(out)} if changes and out.is_dir() else ()
        )
        moved = {}
        for path, change in changes.items():
            if change != "removed" and not is_environment(self.root + path):
                # `_up` stands for `..`.
                parts = [
                    "_up" if each == ".." else each for each in os.path.relpath(path, self.start).split("/")
                ]
                clashes = (parts[0].partition(".")[0] or parts[0]) in taken
                moved[path] = "/".join([CLASHING] * clashes + parts)
                _move(self.root + path, str(out / moved[path]))
        if moved:
            attempt.mkdir(parents=True, exist_ok=True)
            (attempt / _MOVED).write_text(json.dumps(moved))
        self._cell = ""
        self._tenant.unlink(missing_ok=True)
        return all(change == "added" for change in changes.values())

    def remove(self) -> None:
        self._state.unlink()
        shutil.rmtree(self.root)


def to_share(tree: Tree, kept: tuple[str, ...]) -> set[str]:
    """The files and folders that working folders link to: data before code, and crowded ones first.

    The folders in `kept`, and those above them, are never shared.
    """
    spine = {str(each).rstrip("/") for folder in kept for each in (Path(folder), *Path(folder).parents)}
    tops: dict[str, str] = {}
    entries, weights, code = Counter[str](), Counter[str](), set[str]()
    for folder, names in tree.copies.folders.items():  # a folder comes before those inside it
        for path in (f"{folder}/{name}" for name in names):
            top = tops[path] = tops[folder] if folder not in spine else path
            entries[top] += 1
            if path in tree.copies.files and path not in tree.links:
                weights[top] += int(tree.copies.files[path].split()[1])
            if path.endswith(".py") and path in tree.names:
                code.add(top)
    shared: set[str] = set()
    for amounts, most in ((weights, MOST_BYTES), (entries, MOST_ENTRIES)):
        candidates = amounts.keys() - spine - shared
        total = sum(amounts[top] for top in candidates)
        for top in sorted(candidates, key=lambda top: (top in code, -amounts[top], top)):
            if total > most:
                shared.add(top)
                total -= amounts[top]
    return shared


def _copy(source: str, target: str) -> str:
    with open(source, "rb", buffering=0) as file:
        return write_like(target, file.read(), os.fstat(file.fileno()))


def _move(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(source) and os.path.isdir(target) and not os.path.islink(source):
        for name in os.listdir(source):
            _move(f"{source}/{name}", f"{target}/{name}")
        os.rmdir(source)
    else:
        shutil.move(source, target)


def _save(path: Path, start: str, links: dict[str, str], baseline: Baseline) -> None:
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps({"start": start, "links": links, "baseline": asdict(baseline)}))
    draft.replace(path)
