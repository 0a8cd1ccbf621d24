"""The project around a study: its git repository, or else the study's own folder."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antehoc.errors import InputError
from antehoc.plan.plan import Plan
from antehoc.record.ignoring import git
from antehoc.record.paths import PLAN

_NEARBY = 3


@dataclass(frozen=True)
class Project:
    study: Path
    start: Path
    """Where cells start."""
    folder: Path
    """A cell may read only what is frozen of this folder."""
    is_repository: bool

    @classmethod
    def of(cls, plan: Plan, study: Path) -> Self:
        start = Path(os.path.normpath(study / plan.root))
        if Path(plan.root).is_absolute() or not start.is_dir():
            cause = f'"{plan.root}" is no path from the plan to a folder, such as "../.."'
            raise InputError(cause, key="root", source=PLAN)
        around = Path(os.path.commonpath([study, start]))
        up = git(around, "rev-parse", "--show-cdup")
        top = None if up is None else Path(os.path.normpath(around / up.strip()))
        # A repository of dotfiles, or one that ignores the study, is not the study's project.
        if top is None or (top != around and (top == Path.home() or git(around, "check-ignore", "."))):
            return cls(study, start, around, False)
        return cls(study, start, top, True)

    def holds(self, path: str | Path) -> bool:
        return f"{path}{os.sep}".startswith(f"{self.folder}{os.sep}")

    def path(self, name: str) -> str:
        """The live path for a frozen name, or for a path as the plan lists it."""
        return os.path.normpath(os.path.join(self.study, name))  # noqa: PTH118 (called for every file)

    def name(self, path: str | Path) -> str:
        """A live path as a plan would list it."""
        relative = os.path.relpath(path, self.study).replace(os.sep, "/")
        return relative if self.holds(path) or relative.count("../") <= _NEARBY else str(path)

    def commit(self) -> tuple[str, bool]:
        """Git's HEAD, if there is one, and whether tracked files differ from it. Records do not count."""
        head = self.is_repository and git(self.folder, "rev-parse", "--verify", "-q", "HEAD")
        if not head:
            return "", False
        record = f":(exclude,literal){os.path.relpath(self.study / 'record', self.folder)}"
        changed = git(self.folder, "--no-optional-locks", "status", "--porcelain", "-uno", "--", ".", record)
        return head.strip(), bool(changed)
