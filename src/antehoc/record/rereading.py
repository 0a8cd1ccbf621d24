"""Make a recorded table again from the result files that are still there. No path out is followed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from antehoc.errors import InputError, MissingExtraError
from antehoc.metrics.calls import metric_calls
from antehoc.plan.table import QUESTION_HASH
from antehoc.record import evidence
from antehoc.record.literal import is_literal_copy
from antehoc.record.snapshot import is_inside, name_of
from antehoc.record.store import Record

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Reread:
    compared: bool
    """Whether the table was set against every file that it came from."""
    difference: str = ""


def is_here(path: Path) -> bool:
    """Whether a path leads through no link."""
    return "\0" not in str(path) and os.path.realpath(path) == str(path)


def result_files(record: Record, patterns: Iterable[str]) -> list[str]:
    """The files in the study's folder that these patterns match now."""
    from antehoc.inputs.patterns import match_files

    home = record.paths.home.resolve()
    found = match_files(list(filter(is_inside, patterns)), home)
    return [name_of(str(path), home) for path in found]


def reread(record: Record, name: str, is_older: bool = False) -> Reread:
    """Compare a table with its files. Those that are absent may hold more rows, and new ones may add some.

    A table of an older format is not held to today's hash of a question.
    """
    history, home = record.history, record.paths.home.resolve()
    table, work = history.plan.results[name], home / record.paths.work.name
    if table.files:
        read, present = history.tables[name].sources.keys(), result_files(record, table.files)
        places = [home / each for each in present]
        some_absent = not all(is_inside(each) and (home / each).is_file() for each in read)
        some_new = bool(set(present) - read - history.version.snapshot.files.keys())
    else:
        cells = [each for stage in table.stages for each in history.done(stage)]
        places, some_absent, some_new = [work / each.cell for each in cells], False, False
        outputs = [work / each.cell / output for each in cells for output in each.named_outputs()]
    is_ours = all(map(is_inside, table.files))
    if not (places and is_ours and all(is_here(place) and place.exists() for place in places)):
        return Reread(compared=not (places or table.files))
    if table.stages and _is_plain_copy(record, name, work):
        return Reread(compared=True)
    from antehoc.record.collecting import rebuild
    from antehoc.record.unlinking import must_unlink

    try:
        rebuilt = rebuild(record, name, home, work)
    except MissingExtraError:
        return Reread(False)
    except InputError as error:
        is_partial = some_absent or some_new if table.files else not all(map(os.path.lexists, outputs))
        return Reread(False) if is_partial else Reread(True, f"its result files are refused: {error}")
    calls = [
        call for each in history.plan.contrasts_on(name) for call in metric_calls(history.plan.formula(each))
    ]
    is_unlinked = must_unlink(history.plan)
    if (is_older and is_unlinked) or ((some_absent or some_new) and (calls or is_unlinked)):
        return Reread(False)  # ranks, classes and new ids are numbered across all the files
    rebuilt = rebuilt.drop((call.signature for call in calls), strict=False)  # it has the library's version
    ours, theirs = _comparable(evidence.tables(record, [name]).get(name), rebuilt, is_older)
    if some_absent or some_new:
        is_same = (some_new or _is_among(theirs, ours)) and (some_absent or _is_among(ours, theirs))
    else:
        is_same = ours.equals(theirs)
    return Reread(not some_absent, "" if is_same else "its result files give other rows")


def _is_plain_copy(record: Record, name: str, work: Path) -> bool:
    """Whether the table is just what its cells wrote as CSV or JSON lines, and needed no preparing."""
    from antehoc.record.rechecking import check_recorded

    history, files = record.history, []
    table = history.plan.results[name]
    for cell in (cell for stage in table.stages for cell in history.cells(stage)):
        named = [each for each in history.complete[cell.name].outputs if each.startswith(table.rows)]
        if named not in ([f"{table.rows}.csv"], [f"{table.rows}.jsonl"]):
            return False
        files.append((cell, work / cell.name / named[0]))
    recorded = evidence.tables(record, [name]).get(name)
    if (
        recorded is None
        or any(path.is_symlink() for _, path in files)
        or not is_literal_copy(recorded, files)
    ):
        return False
    try:
        check_recorded(history.plan, name, recorded)
    except InputError:
        return False
    return True


def _comparable(
    recorded: "pl.DataFrame | None", rebuilt: "pl.DataFrame", is_older: bool
) -> "tuple[pl.DataFrame, pl.DataFrame]":
    """Both tables as the record would give them back, with the columns that both have."""
    import polars as pl

    from antehoc.record.tables import as_stored

    if recorded is None or rebuilt.is_empty():
        return pl.DataFrame() if recorded is None else recorded, rebuilt if rebuilt.height else pl.DataFrame()
    shared = [
        each for each in recorded.columns if each in rebuilt and not (is_older and each == QUESTION_HASH)
    ]
    both = pl.concat([recorded[shared], as_stored(rebuilt[shared])], how="vertical_relaxed")
    ours, theirs = both[: recorded.height], both[recorded.height :]
    return (ours.sort(shared), theirs.sort(shared)) if is_older else (ours, theirs)


def _is_among(some: "pl.DataFrame", others: "pl.DataFrame") -> bool:
    if some.is_empty() or others.is_empty():
        return some.is_empty()
    return some.join(others, on=some.columns, how="anti", nulls_equal=True).is_empty()
