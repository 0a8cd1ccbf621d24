"""Which files of a folder belong to a study, and which git would leave out."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from antehoc.errors import InputError

MAX_FILES = 1_000_000
_LITTER = {".git", ".gitignore", ".gitattributes", "__pycache__", ".DS_Store", "nohup.out"}
_LEFT_BY_EDITORS = re.compile(
    r"\.ipynb_checkpoints|\.idea|\.vscode|Thumbs\.db|desktop\.ini"
    r"|\..+\.sw[m-p]|.+~|#.+#|(\.#|\.~lock\.|~\$|\._).+"  # Vim, Emacs, office suites, macOS
)
_MARKS_OF_TOOLS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def is_left_by_editor(name: str) -> bool:
    """Whether an entry of a folder comes and goes as people merely open the files beside it.

    >>> [is_left_by_editor(name) for name in (".plan.toml.swp", "~$rows.xlsx", "plan.toml")]
    [True, True, False]
    """
    return bool(_LEFT_BY_EDITORS.fullmatch(name))


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of paths against `.gitignore` patterns."""
    try:
        return GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns).match_file
    except ValueError as error:
        raise InputError(f"plan.toml: {error}") from None


def git_ignored(folder: Path) -> Callable[[str], bool]:
    """A test for what git ignores below `folder`. A folder's name ends in a slash."""
    # In a folder that is ignored whole, or outside any repository, only its own rules say anything.
    if git(folder, "check-ignore", "-q", ".") is None:
        listed = git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        if listed is not None:
            return set(listed.split("\0")).__contains__

    @cache
    def rules(below: PurePosixPath) -> Callable[[str], bool]:
        own = folder / below / ".gitignore"
        return matcher(
            own.read_text(encoding="utf-8-sig", errors="replace").splitlines() if own.exists() else []
        )

    return lambda name: any(
        rules(above)(name.removeprefix(f"{above}/")) for above in PurePosixPath(name).parents
    )


def walk(folder: Path, skip: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """The files below a folder, less environments, caches and what `skip` says. Links are followed once."""
    visited, count = {folder.resolve()}, 0
    for root, folders, files in os.walk(folder, followlinks=True):
        prefix = "" if Path(root) == folder else f"{Path(root).relative_to(folder).as_posix()}/"
        wanted = [
            name
            for name in sorted(folders)
            if not _is_litter(name)
            and not skip(f"{prefix}{name}/")
            and not (Path(root, name).is_symlink() and skip(prefix + name))
            and not any(Path(root, name, mark).exists() for mark in _MARKS_OF_TOOLS)
        ]
        folders[:] = [name for name in wanted if not _leads_back(Path(root, name), visited)]
        if (count := count + len(files)) > MAX_FILES:
            raise InputError(f"{folder}: holds over {MAX_FILES:,} files; list its data under `ignore`")
        for name in sorted(files):
            if not _is_litter(name) and not skip(prefix + name) and Path(root, name).is_file():
                yield prefix + name


def git(folder: Path, *arguments: str) -> str | None:
    """What a git command prints, or None if it says no or there is no git."""
    if shutil.which("git") is None:
        return None
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout)


def _is_litter(name: str) -> bool:
    return name in _LITTER or is_left_by_editor(name)


def _leads_back(path: Path, visited: set[Path]) -> bool:
    if not path.is_symlink():
        return False
    target = path.resolve()
    if any(seen.is_relative_to(target) for seen in visited):
        return True
    visited.add(target)
    return False
