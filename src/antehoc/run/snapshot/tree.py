"""The copy of a version's frozen files from which cells' working folders are made.

A file lies at the snapshot's root followed by its live path. Every relative path, `../lib` too, therefore
stays inside the snapshot, and one prefix turns either kind of path into the other.
"""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from antehoc.record import kinds
from antehoc.record.hashing import hash_bytes
from antehoc.record.ignoring import (
    environment_of,
    is_environment,
    is_litter,
    is_made_by_tools,
    own_output,
    walk,
)
from antehoc.record.interpreter import is_installed
from antehoc.record.project import Project
from antehoc.record.secrets import holds_only_credentials
from antehoc.record.snapshot import PACKAGE, words_of_command, words_of_params
from antehoc.record.store import Record
from antehoc.record.survey import omission
from antehoc.record.verifying import FrozenFileError, Verifier
from antehoc.run.snapshot.baseline import Baseline, stamp, stamp_of
from antehoc.run.snapshot.hook import sitecustomize as hook
from antehoc.run.snapshot.large import Copier

LARGEST_COPY = 64 * 2**20
MOST_BYTES = 2**30


@dataclass
class Tree:
    """Everything is named by its live path. The root folder is the empty text."""

    taken: int = field(default_factory=time.time_ns)
    names: dict[str, str] = field(default_factory=dict)
    """The frozen name of each file."""
    stamps: dict[str, str] = field(default_factory=dict)
    """Each live file, as it stood when it was found to be the frozen one."""
    copies: Baseline = field(default_factory=Baseline)
    links: dict[str, str] = field(default_factory=dict)
    """What working folders link to, with the target: something live, or the one copy of a large file."""
    in_place: Baseline = field(default_factory=Baseline)
    """The live files that cells reach without the snapshot's protection."""
    exposed: list[str] = field(default_factory=list)
    """Live modules that an absolute path leads to. The hook keeps Python from them, where it runs."""
    lent: list[str] = field(default_factory=list)
    """What cells may use though it is not frozen: environments, and what is `unpinned`."""
    omitted: list[str] = field(default_factory=list)
    """What cells are meant to run without."""


class Builder:
    def __init__(self, record: Record, verifier: Verifier, project: Project, root: str) -> None:
        self._record, self._verifier, self._project, self._root = record, verifier, project, root
        self._plan, self._tree = record.history.plan, Tree()
        self._mention = re.compile(re.escape(os.fsencode(project.folder)) + rb"[^\s\"'`,;:$*{}()\[\]]*")
        self._mentioned: set[str] = set()
        self._sets_python_path = any("PYTHONPATH" in (stage.run or "") for stage in self._plan.stages)

    def build(self) -> Tree:
        """Copy the frozen files, each checked against its hash as it is read."""
        tree, room, files = self._tree, MOST_BYTES, self._record.history.version.snapshot.files
        self._make_folder(str(self._project.start))
        self._make_folder(str(self._project.study))
        output, copier = own_output(), Copier(Path(self._root))
        for found, name, path in sorted(self._found(), key=lambda each: each[0].st_size):
            in_environment = name.startswith(PACKAGE) and is_installed(path)
            is_outside = name.startswith("/") and not name.endswith(".py")
            if (found.st_dev, found.st_ino) in output or path in tree.names:
                continue
            tree.names[path], tree.stamps[path] = name, stamp(found)
            if in_environment or is_outside:
                self._leave_in_place(name, path, is_linked=not in_environment)
            elif found.st_size <= min(LARGEST_COPY, room):
                self._copy(name, path, found, files[name])
                room -= found.st_size
            elif not self._copy_large(name, path, found, copier):
                self._leave_in_place(name, path, is_linked=True)
        self._fill_in()
        if self._sets_python_path:
            self._spread_hook()
        self._watch_absolute_paths()
        return tree

    def _found(self) -> Iterator[tuple[os.stat_result, str, str]]:
        for name in self._record.history.version.snapshot.files:
            path = self._verifier.path(name)
            try:
                yield os.stat(path), name, path
            except OSError:
                self._verifier.require(name)

    def _copy(self, name: str, path: str, found: os.stat_result, digest: str) -> None:
        with open(path, "rb", buffering=0) as file:
            content = file.read()
        if hash_bytes(content) != digest:
            self._verifier.require(name)
            if (held := self._record.copy_of(name)) is None:
                raise FrozenFileError(name, "changed")
            content, self._tree.stamps[path] = self._record.read(held), ""
        if kinds.is_code_or_settings(name):
            self._mentioned.update(map(os.fsdecode, self._mention.findall(content)))
            self._sets_python_path |= b"PYTHONPATH" in content
        self._write(path, content, found)

    def _copy_large(self, name: str, path: str, found: os.stat_result, copier: Copier) -> bool:
        copy = self._root + path
        self._make_folder(path.rpartition("/")[0])
        if not copier.copy(path, copy, found):
            return False
        if self._verifier.hasher.file(copy) != self._record.history.version.snapshot.files[name]:
            os.unlink(copy)
            return False
        self._enter(path)
        self._tree.copies.files[path], self._tree.links[path] = stamp_of(copy), copy
        return True

    def _leave_in_place(self, name: str, path: str, is_linked: bool) -> None:
        self._verifier.require(name)
        self._tree.in_place.files[path] = self._tree.stamps[path]
        if is_linked:
            self._link(path, path)

    def _write(self, path: str, content: bytes, original: os.stat_result) -> None:
        self._enter(path)
        self._tree.copies.files[path] = write_like(self._root + path, content, original)

    def _link(self, path: str, target: str) -> None:
        self._enter(path)
        os.symlink(target, self._root + path)
        self._tree.links[path] = target

    def _enter(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        self._make_folder(folder)
        self._tree.copies.folders[folder].append(name)

    def _make_folder(self, folder: str) -> None:
        if folder not in self._tree.copies.folders:
            if folder:
                self._enter(folder)
            os.mkdir(self._root + folder, 0o700 if not folder else 0o777)
            self._tree.copies.folders[folder] = []

    def _fill_in(self) -> None:
        """Add what a program needs around the frozen files, and find what it is meant to miss."""
        tree, project = self._tree, self._project
        for text in self._plan.unpinned:
            path = project.path(text)
            if text.endswith("/"):
                os.makedirs(path, exist_ok=True)
            self._lend(path)
        for word in {word for stage in self._plan.stages for word in words_of_command(self._plan, stage)}:
            is_path = "/" in word[1:] and not word.startswith("/") and os.path.isfile(project.start / word)
            if is_path and (environment := environment_of(project.start / word, project.study)):
                self._lend(str(environment))
        is_omitted = omission(self._plan)
        for folder, names in list(tree.copies.folders.items()):
            for name in set(os.listdir(folder) if project.holds(folder) else ()) - set(names):
                path = f"{folder}/{name}"
                is_folder = os.path.isdir(path)
                if name == ".git":
                    self._point_to_git(path)
                elif name in (".gitignore", ".gitattributes") and not is_folder:
                    self._write(path, Path(path).read_bytes(), os.stat(path))
                elif is_folder and is_environment(path):
                    self._lend(path)
                elif is_litter(name) or (is_folder and is_made_by_tools(path)):
                    tree.omitted.append(path)
                    continue
                elif is_omitted(project.name(path) + "/" * is_folder, False):
                    tree.omitted.append(path)
                elif holds_only_credentials(path):
                    self._write(path, Path(path).read_bytes(), os.stat(path))
                # A script often takes `logs/` for granted.
                is_beside = folder in (str(project.start), str(project.study)) and not name.startswith(".")
                if is_folder and is_beside and path not in tree.links:
                    self._make_folder(path)
        tree.omitted += map(project.path, self._plan.ignore)

    def _spread_hook(self) -> None:
        """A script that says `PYTHONPATH=src` drops the hook's folder, so `src` must have the hook too."""
        tree = self._tree
        sources = {os.path.dirname(path) for path in tree.copies.files if path.endswith(".py")}
        above = {str(each) for folder in sources for each in (Path(folder), *Path(folder).parents)}
        for folder in sorted(filter(self._project.holds, above)):
            if {"__init__.py", "sitecustomize.py", "sitecustomize"}.isdisjoint(tree.copies.folders[folder]):
                self._link(f"{folder}/sitecustomize.py", hook.__file__)

    def _lend(self, path: str) -> None:
        if not any(f"{path}/".startswith(f"{each}/") for each in self._tree.lent):
            self._tree.lent.append(path)
            if not os.path.lexists(self._root + path):
                self._link(path, path)

    def _point_to_git(self, path: str) -> None:
        """Git, and whatever looks for `.git`, then take the snapshot for the top of the repository."""
        if os.path.isfile(f"{path}/HEAD"):
            self._write(path, os.fsencode(f"gitdir: {path}\n"), os.stat(f"{path}/HEAD"))
        else:
            self._link(path, path)

    def _watch_absolute_paths(self) -> None:
        """An absolute path leads past the snapshot, and native code can follow it unseen."""
        tree = self._tree
        words = {word for stage in self._plan.stages for word in words_of_params(self._plan, stage)}
        listed = {os.path.normpath(word) for word in (*words, *self._plan.freeze) if word.startswith("/")}
        outside = {path for path in listed if not self._project.holds(path)}
        reached = {path.rstrip("/.") for path in self._mentioned if self._project.holds(path)} | outside
        if not reached:
            return
        below = tuple(f"{path}/" for path in reached)
        for path, name in tree.names.items():
            if not f"{path}/".startswith(below) or kinds.is_front_page(name):
                continue
            if path.endswith(".py"):
                tree.exposed.append(path)
            else:
                tree.in_place.files[path] = tree.stamps[path]
        # The project's own folder gains files all the time; a folder of data must not.
        above = f"{self._project.start}/", f"{self._project.study}/"
        for top in reached & tree.copies.folders.keys():
            if not any(each.startswith(f"{top}/") for each in above):
                self._watch_for_additions(top)

    def _watch_for_additions(self, top: str) -> None:
        tree = self._tree
        if not self._project.holds(top):
            is_omitted = omission(self._plan)
            for path in (f"{top}/{name}" for name in walk(Path(top))):
                if path not in tree.names and not is_omitted(path, False):
                    raise FrozenFileError(path, "added")
        for folder in tree.copies.folders:
            if f"{folder}/".startswith(f"{top}/") and stamp_of(folder):
                tree.in_place.folders[folder] = os.listdir(folder)


def write_like(path: str, content: bytes, original: os.stat_result) -> str:
    """Write a new file with another's mode and times, and give its stamp."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, original.st_mode & 0o777)
    with open(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        os.utime(descriptor, ns=(original.st_atime_ns, original.st_mtime_ns))
        return stamp(os.fstat(descriptor))
