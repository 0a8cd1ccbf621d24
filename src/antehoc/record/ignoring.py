"""Which files of a folder belong to a study, and which git would leave out."""

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path

from antehoc.errors import InputError

MAX_FILES = 1_000_000
_LITTER = {".git", ".gitignore", ".gitattributes", "__pycache__", ".DS_Store", "nohup.out"}
_LEFT_BY_EDITORS = re.compile(
    r"\.ipynb_checkpoints|\.idea|\.vscode|Thumbs\.db|desktop\.ini"
    r"|\..+\.sw[m-p]|.+~|#.+#|(\.#|\.~lock\.|~\$|\._).+"  # Vim, Emacs, office suites, macOS
)
_MARKS_OF_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
_MARKS_OF_STUDIES = {"record": ("ledger.jsonl",), "work": (".antehoc",)}

_Rule = Callable[[str], bool | None]
"""Whether a line of a `.gitignore` ignores a path, brings it back, or says nothing of it."""


def is_left_by_editor(name: str) -> bool:
    """Whether an entry of a folder comes and goes as people merely open the files beside it.

    >>> [is_left_by_editor(name) for name in (".plan.toml.swp", "~$rows.xlsx", "plan.toml")]
    [True, True, False]
    """
    return bool(_LEFT_BY_EDITORS.fullmatch(name))


def is_litter(name: str) -> bool:
    """Whether an entry of a folder belongs to git, Python, the system or an editor."""
    return name in _LITTER or is_left_by_editor(name)


def is_environment(folder: str | Path) -> bool:
    """Whether a folder holds installed software, or says what is installed."""
    is_named = Path(folder).name in ("node_modules", ".pixi") or str(folder).endswith(".egg-info")
    return is_named or any(Path(folder, mark).exists() for mark in _MARKS_OF_ENVIRONMENTS)


def environment_of(path: Path, study: Path) -> Path | None:
    """The environment that a file such as `.venv/bin/python` belongs to, unless the study is in it too."""
    above = Path(os.path.normpath(path)).parents
    return next((each for each in above if not study.is_relative_to(each) and is_environment(each)), None)


def own_output() -> set[tuple[int, int]]:
    """The device and inode of the files, if any, to which this process prints."""
    found = []
    for descriptor in (1, 2):
        with suppress(OSError):
            found.append(os.fstat(descriptor))
    return {(each.st_dev, each.st_ino) for each in found if stat.S_ISREG(each.st_mode)}


def matcher(patterns: Iterable[str], root: str = ".") -> Callable[[str], bool]:
    """A test of paths against `.gitignore` patterns, which may also start from a second folder."""
    if not (lines := [pattern.removeprefix("./") for pattern in patterns]):
        return lambda _: False
    from pathspec import GitIgnoreSpec

    try:
        matches = GitIgnoreSpec.from_lines(lines).match_file
    except ValueError as error:
        raise InputError(f"plan.toml: {error}") from None
    prefix = f"{Path(root).as_posix()}/"
    return matches if prefix == "./" else lambda name: matches(name) or matches(name.removeprefix(prefix))


def git_ignored(folder: Path) -> Callable[[str], bool]:
    """A test for what git ignores below `folder`. A folder's name ends in a slash."""
    # In a folder that is ignored whole, or outside any repository, only its own rules say anything.
    if git(folder, "check-ignore", "-q", ".") is None:
        listed = git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        if listed is not None:
            return set(listed.split("\0")).__contains__

    @cache
    def rules(below: str) -> list[_Rule]:
        """Those that hold in a folder, the one that prevails first."""
        own = folder / below / ".gitignore"
        lines = own.read_text(encoding="utf-8-sig", errors="replace").splitlines() if own.exists() else []
        patterns = [line.rstrip() for line in reversed(lines) if line.strip() and not line.startswith("#")]
        return [_rule(len(below), pattern) for pattern in patterns] + (rules(_above(below)) if below else [])

    def is_ignored(name: str) -> bool:
        answers = (decide(name) for decide in rules(_above(name)))
        return next((answer for answer in answers if answer is not None), False)

    return is_ignored


def walk(folder: Path, skip: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """The files below a folder, less environments, caches, other studies' records and what `skip` says.

    Links are followed once.
    """
    visited, count, waiting = {folder.resolve()}, 0, [""] * folder.is_dir()
    while waiting:
        prefix, folders = waiting.pop(), []
        entries = (
            sorted(os.scandir(folder / prefix), key=attrgetter("name")) if _can_list(folder / prefix) else []
        )
        if (count := count + len(entries)) > MAX_FILES:
            raise InputError(f"{folder}: holds over {MAX_FILES:,} files; list its data under `unpinned`")
        for entry in entries:
            name = prefix + entry.name
            if is_litter(entry.name):
                continue
            if entry.is_file():
                if not skip(name):
                    yield name
            elif entry.is_dir() and not is_made_by_tools(entry.path):
                is_skipped = skip(f"{name}/") or (entry.is_symlink() and skip(name))
                if not is_skipped and not _leads_back(Path(entry), visited):
                    folders.append(f"{name}/")
        waiting += reversed(folders)


def is_made_by_tools(folder: str) -> bool:
    """An environment, a cache, or a study's `record/` or `work/`."""
    marks = ["CACHEDIR.TAG", *_MARKS_OF_STUDIES.get(Path(folder).name, ())]
    return is_environment(folder) or any(Path(folder, mark).exists() for mark in marks)


def git(folder: Path, *arguments: str) -> str | None:
    """What a git command prints, or None if it says no or there is no git."""
    if shutil.which("git") is None:
        return None
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout)


def _can_list(folder: Path) -> bool:
    return os.access(folder, os.R_OK)


def _above(name: str) -> str:
    return name[: name.rstrip("/").rfind("/") + 1]


def _rule(start: int, line: str) -> _Rule:
    """Git tests a pattern on one entry at a time, where `pathspec` would match all that is below it too."""
    pattern = line.removeprefix("!").rstrip("/")
    is_anchored, is_deep = "/" in pattern, "**" in pattern
    matches, depth = matcher([f"/{pattern.removeprefix('/')}"]), pattern.removeprefix("/").count("/")

    def decide(name: str) -> bool | None:
        path = name[start:].rstrip("/")
        path = path if is_anchored else path.rpartition("/")[2]
        applies = (name.endswith("/") or not line.endswith("/")) and (is_deep or path.count("/") == depth)
        return not line.startswith("!") if applies and matches(path) else None

    return decide


def _leads_back(path: Path, visited: set[Path]) -> bool:
    if not path.is_symlink():
        return False
    target = path.resolve()
    if any(seen.is_relative_to(target) for seen in visited):
        return True
    visited.add(target)
    return False
