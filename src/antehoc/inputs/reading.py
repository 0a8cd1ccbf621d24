"""Result files as rows: one file, a folder's, or those that a plan's patterns match."""

from collections.abc import Collection, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.patterns import Match, match_files, matches, result_files
from antehoc.inputs.reader import read_source
from antehoc.inputs.source import Source, require_numbers, spelled_alike, stack
from antehoc.inputs.tables import find_column
from antehoc.inputs.tables.values import type_columns

__all__ = ["joined", "match_files", "read_files", "read_rows", "read_source", "read_sources"]


def read_rows(
    path: str | PathLike[str], *, ids: Collection[str] = (), numbers: Collection[str] = ()
) -> pl.DataFrame:
    """The per-item rows of one result file, or of all the result files in a folder.

    Args:
        path: A table (CSV, TSV, Excel, Parquet, JSON, JSON Lines), or an evaluation tool's log.
        ids: Columns to keep as they are written, besides those that are named like ids.
        numbers: Columns that must hold numbers wherever they occur.

    Columns that match `ids` or `numbers` but for case and punctuation take that spelling.
    """
    return joined(read_sources(Path(path), ids), ids, numbers)


def read_sources(path: Path, ids: Collection[str], numbers: Collection[str] = ()) -> list[Source]:
    """A file, or each result file in a folder."""
    files = result_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: there are no result files in this folder")
    return [read_source(file, ids, numbers) for file in files]


def read_files(
    patterns: str | Sequence[str],
    base: Path,
    *,
    ids: Collection[str] = (),
    numbers: Collection[str] = (),
    totals: Sequence[str] | None = None,
    allow_absent: bool = False,
) -> list[tuple[Match, Source]]:
    """Each file that a plan's patterns match, and its rows with its captures as columns.

    Every pattern must match something; with `allow_absent`, one is enough.
    """
    patterns = [patterns] if isinstance(patterns, str) else patterns
    matched = {pattern: matches(pattern, base) for pattern in patterns}
    absent = [pattern for pattern, found in matched.items() if not found]
    if absent and not (allow_absent and len(absent) < len(matched)):
        raise InputError(f"no file matches {listed(absent)}; put the results there, or correct the pattern")
    found = list({match.path: match for match in chain(*matched.values())}.values())
    captures = type_columns(pl.from_dicts([dict(m.captures) for m in found], infer_schema_length=None), ids)
    sources = (read_source(match.path, ids, numbers).under_totals(totals) for match in found)
    return [
        (match, _with_captures(source, match, captures.frame.slice(at, 1)))
        for at, (match, source) in enumerate(zip(found, sources, strict=True))
    ]


def _with_captures(source: Source, match: Match, typed: pl.DataFrame) -> Source:
    rows = source.rows
    for name, text in match.captures.items():
        own = find_column(name, rows.columns)
        # A tool's own name for a model or task gives way to the plan's.
        if own and not source.log and not _agrees(rows[own], typed[name]):
            raise InputError(
                f'{source.name}: its path gives {name} = "{text}", but its column "{own}" differs; '
                "give the capture another name"
            )
        rows = rows.with_columns(pl.lit(typed[name][0]).cast(typed[name].dtype).alias(own or name))
    return source.with_rows(rows)


def _agrees(column: pl.Series, captured: pl.Series) -> bool:
    values = stack([column.to_frame("value"), captured.to_frame("value")])["value"].unique()
    return values.cast(pl.String).str.normalize("NFC").n_unique() == 1


def joined(sources: Sequence[Source], ids: Collection[str], numbers: Collection[str]) -> pl.DataFrame:
    """One table, with the columns in `ids` and `numbers` spelled as they are there."""
    sources = spelled_alike(sources, [*ids, *numbers])
    for name in numbers:
        require_numbers(sources, name)
    return stack([source.rows for source in sources])
