"""What the hook noticed in a cell, and how to tell its user."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antehoc.errors import RefusedError
from antehoc.record.interpreter import Environment
from antehoc.record.kinds import is_front_page
from antehoc.record.project import Project
from antehoc.run.snapshot.hook.sitecustomize import parse

REPORT = "reads"
_PATH_LIKE = re.compile(r"[^\s'\"`‘’“”:,;=()\[\]<>]+")


class UnfrozenError(RefusedError):
    """A cell needs something of the project that was not frozen."""

    def __init__(self, summary: str, remedy: str) -> None:
        self.summary = summary
        super().__init__(f"{summary}. {remedy}")


@dataclass(frozen=True)
class Reads:
    noted: dict[str, list[str]]

    @classmethod
    def of(cls, attempt: Path) -> Self:
        report = attempt / REPORT
        return cls(parse(report.read_bytes()) if report.exists() else {})

    @property
    def live(self) -> list[str]:
        """The frozen files that it opened by their live paths."""
        return self.noted.get("read", [])

    @property
    def lost(self) -> list[str]:
        """What the snapshot has, and it sought in vain by a live path."""
        return self.noted.get("lost", [])

    @property
    def left_readme_unread(self) -> bool:
        """Whether the hook ran, and saw no README, licence or the like opened."""
        return bool(self.pythons) and not any(map(is_front_page, self.noted.get("front", ())))

    @property
    def pythons(self) -> tuple[str, ...]:
        """Each one's version and packages, in the order that they started. None, if the hook never ran."""
        return tuple(dict.fromkeys(self.noted.get("python", ())))

    def require_frozen(self, project: Project) -> None:
        for path in self.noted.get("shared", ()):
            raise written_in_shared(path, project)
        for kind in ("unfrozen", "absent"):
            for path in self.noted.get(kind, ()):
                name = project.name(_package_around(path))
                without = f", or `{_line('ignore', name)}` to run without it" if kind == "absent" else ""
                raise UnfrozenError(
                    f"it needs {project.name(path)}, which is not frozen", _remedy(name, without)
                )


def environment(noted: str) -> Environment:
    """One of a cell's `pythons`.

    >>> environment("3.12.1 Lab-0.2 numpy-2.1 lab-0.1").packages
    {'lab': '0.2', 'numpy': '2.1'}
    """
    python, *packages = noted.split()
    versions = dict(each.lower().rpartition("-")[::2] for each in reversed(packages))
    return Environment(python, dict(sorted(versions.items())), {})


def written_in_shared(path: str, project: Project) -> UnfrozenError:
    name = project.name(path)
    return UnfrozenError(
        f"{name} was written among frozen files that all cells share",
        f"Write it in {{out}}, or add `{_line('unpinned', name)}` to the plan.",
    )


def hint(log: str, project: Project, root: str) -> str:
    """For a cell that failed unseen by the hook: a path in its last words that only the live project has."""
    for word in reversed(_PATH_LIKE.findall(log)):
        path = os.path.normpath(project.start / word.rstrip(".").removeprefix(root))
        is_relative = not word.startswith("/") or word.startswith(root)
        if is_relative and os.path.lexists(path) and not os.path.lexists(root + path):
            name = project.name(path)
            return f"Cells see only frozen files, and {name} is not one. {_remedy(name)}"
    return ""


def _remedy(name: str, alternative: str = "") -> str:
    return (
        f"Add `{_line('freeze', name)}` at the top of the plan{alternative}. "
        f"If it cannot affect a result, `{_line('unpinned', name)}` lends it as it is."
    )


def _line(key: str, name: str) -> str:
    return f"{key} = [{json.dumps(name, ensure_ascii=False)}]"


def _package_around(path: str) -> str:
    """A module is of little use without the rest of its package."""
    found = Path(path)
    while path.endswith(".py") and (found.parent / "__init__.py").exists() and found != found.parent:
        found = found.parent
    return str(found)
