"""Finding result files: in a folder, or by a pattern whose `{captures}` become columns."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from antehoc.errors import InputError
from antehoc.inputs.evals.inspect_retries import retried
from antehoc.inputs.reader import has_reader, is_named_like_a_log
from antehoc.inputs.tables.formats import is_hidden
from antehoc.inputs.tables.parquet import shards_in

_TOKEN = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|(?<![^/])\*\*/|\*+|\?)")
_INDEX_NAME = re.compile(r"(logs|listing|eval-set|results_\d{4}-.*)\.json")
_SETTINGS_NAME = re.compile(
    r"(.*[_.-])?(config|args|h?params|settings|meta(data)?|manifest)\.json", re.IGNORECASE
)


@dataclass(frozen=True)
class Match:
    path: Path
    captures: Mapping[str, str]


def match_files(patterns: str | Sequence[str], base: Path) -> list[Path]:
    """The files that exist now and match, each once, in a fixed order."""
    patterns = [patterns] if isinstance(patterns, str) else patterns
    return list(dict.fromkeys(match.path for pattern in patterns for match in matches(pattern, base)))


def matches(pattern: str, base: Path) -> list[Match]:
    """`*` and `{name}` stay within one folder, `**/` spans any number, and a folder stands for its files."""
    wildcard, expression = _translate(pattern.rstrip("/"))
    record = base / "record"  # a study's own tables are never among its results
    found = []
    for name in sorted(set(glob.glob(wildcard, root_dir=base, recursive=True))):  # noqa: PTH207
        path = base / name
        if (match := expression.fullmatch(name.replace(os.sep, "/"))) and not is_hidden(path.name):
            for each in _files_below(path) if path.is_dir() else [path]:
                files = shards_in(each) if each.is_dir() else {each: {}}
                found += [Match(file, values | match.groupdict()) for file, values in files.items()]
    found = [match for match in found if not match.path.is_relative_to(record)]
    left_out = retried(match.path for match in found)
    return [match for match in found if match.path not in left_out]


def result_files(folder: Path) -> list[Path]:
    """The files and Parquet data sets below a folder that may hold per-item results, less retried runs."""
    found = _files_below(folder)
    left_out = retried(found)
    return [file for file in found if file not in left_out]


def _files_below(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        if shards_in(Path(parent)):
            found.append(Path(parent))
            folders.clear()
            continue
        folders[:] = [name for name in folders if not is_hidden(name)]
        files = [Path(parent, name) for name in names if not is_hidden(name)]
        files = [file for file in files if has_reader(file) and not _SETTINGS_NAME.fullmatch(file.name)]
        # Beside a tool's logs, these are its summaries and indexes.
        indexes = {file for file in files if _INDEX_NAME.fullmatch(file.name)}
        if indexes and any(map(is_named_like_a_log, files)):
            files = [file for file in files if file not in indexes]
        found += files
    return sorted(found)


def _translate(pattern: str) -> tuple[str, re.Pattern[str]]:
    """A glob that finds the files, and a regular expression that reads the captures from their paths."""
    wildcard, expression, captured = "", "", set()
    for position, part in enumerate(_TOKEN.split(re.sub("//+", "/", pattern))):
        if position % 2 == 0 or part in ("{{", "}}"):
            literal = part[0] if position % 2 else part
            wildcard, expression = wildcard + glob.escape(literal), expression + re.escape(literal)
        elif part == "**/":
            wildcard, expression = wildcard + part, expression + "(?:[^/]+/)*"
        elif part == "?":
            wildcard, expression = wildcard + part, expression + "[^/]"
        elif part.startswith("*"):
            wildcard, expression = wildcard.removesuffix("*") + "*", expression + "[^/]*"
        elif (name := part[1:-1]).isidentifier():
            wildcard += "?*"
            expression += f"(?P={name})" if name in captured else f"(?P<{name}>[^/]+)"
            captured.add(name)
        else:
            raise InputError(f'the pattern "{pattern}" has {part}; a capture is one name, such as {{arm}}')
    return wildcard, re.compile(expression)
