"""Finding result files: in a folder, or by a pattern whose `{captures}` become columns."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from antehoc.errors import InputError
from antehoc.inputs.evals.harness import SAMPLES_NAME
from antehoc.inputs.tables.formats import is_hidden, is_sheet

_TOKEN = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|(?<![^/])\*\*/|\*+|\?)")
_INSPECT_NAME = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT.*\.json")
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
            files = result_files(path) if path.is_dir() else [path]
            found += [Match(file, match.groupdict()) for file in files if not file.is_relative_to(record)]
    return found


def result_files(folder: Path) -> list[Path]:
    """The files below a folder that may hold per-item results."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(name)]
        names = [name for name in names if not is_hidden(name)]
        # Beside a tool's logs, JSON files are its summaries and indexes.
        logs = {name for name in names if _INSPECT_NAME.fullmatch(name) or SAMPLES_NAME.fullmatch(name)}
        tables = {name for name in names if is_sheet(Path(name)) and not _is_companion(name, bool(logs))}
        found += [Path(parent, name) for name in logs | tables]
    return sorted(found)


def _is_companion(name: str, beside_logs: bool) -> bool:
    indexes = r"(logs|listing|eval-set|results_\d{4}-.*)\.json"
    return bool(_SETTINGS_NAME.fullmatch(name) or (beside_logs and re.fullmatch(indexes, name)))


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
