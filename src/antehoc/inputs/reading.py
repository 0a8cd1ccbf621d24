"""Any result file as rows: a table, an Inspect log, or lm-evaluation-harness samples."""

import gc
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.evals.harness import is_harness_sample, is_harness_summary, read_harness_samples
from antehoc.inputs.evals.inspect_logs import is_inspect_log, read_eval_archive, read_inspect_log
from antehoc.inputs.patterns import Match, match_files, matches, result_files
from antehoc.inputs.source import NotResultsError, Source, require_numbers, spelled_alike, stack
from antehoc.inputs.tables import Sheet, find_column, load_sheet, read_json_lines
from antehoc.inputs.tables.documents import parse_document
from antehoc.inputs.tables.formats import JSON_LINES, document_sheet, format_of
from antehoc.inputs.tables.limits import read_bytes
from antehoc.inputs.tables.names import plain
from antehoc.inputs.tables.records import from_records
from antehoc.inputs.tables.values import type_cells

__all__ = ["joined", "match_files", "read_files", "read_rows", "read_source", "read_sources"]

_TOTALS = r"(.*_)?(acc|accuracy|loss|f1|bleu|perplexity|stderr|exact_match)|n|n_samples|num_samples|total"


def read_rows(
    path: str | PathLike[str], *, ids: Collection[str] = (), numbers: Collection[str] = ()
) -> pl.DataFrame:
    """The per-item rows of one result file, or of all the result files in a folder.

    Args:
        path: A table (CSV, TSV, Excel, Parquet, JSON, JSON Lines), an Inspect log, or harness samples.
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
    captures = type_cells(pl.from_dicts([dict(m.captures) for m in found], infer_schema_length=None), ids)
    return [
        (match, _with_captures(read_source(match.path, ids, numbers), match, captures.frame.slice(at, 1)))
        for at, match in enumerate(found)
    ]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, yet looking for them takes two thirds of the time on a large log."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def read_source(path: Path, ids: Collection[str] = (), numbers: Collection[str] = ()) -> Source:
    """One file, by its suffix and then by what it holds. A run's figures that name `numbers` are a row."""
    suffix = format_of(path)
    if suffix == ".eval":
        return read_eval_archive(path)
    if suffix == ".json":
        return _read_document(path, ids, numbers)
    if suffix not in JSON_LINES:
        return Source.of(str(path), load_sheet(path, ids))
    lines = read_json_lines(path)
    first: object = next(lines, {})
    if is_harness_sample(first):
        return read_harness_samples(path, chain([first], lines))
    return Source.of(str(path), from_records(path, chain([first], lines), ids))


def _read_document(path: Path, ids: Collection[str], numbers: Collection[str]) -> Source:
    content = read_bytes(path)
    document = parse_document(path, content)
    if is_inspect_log(document):
        return read_inspect_log(path, document)
    if isinstance(document, list) and document and is_harness_sample(document[0]):
        return read_harness_samples(path, document)
    if is_harness_summary(document):
        raise NotResultsError(
            f"{path}: this holds only totals; give the samples_*.jsonl files that --log_samples writes"
        )
    if _is_one_row(document, numbers):
        return Source.of(str(path), from_records(path, [document], ids))
    sheet = document_sheet(path, content, document, ids)
    if _holds_totals(sheet):
        raise NotResultsError(
            f"{path}: this holds totals ({listed(sheet.frame['id'])}); a comparison needs each item's score"
        )
    return Source.of(str(path), sheet)


def _is_one_row(document: object, numbers: Collection[str]) -> bool:
    """Whether this is a run's figures, as in `metrics.json`: it names a wanted score, and gives one value.

    >>> _is_one_row({"test": {"acc": 0.8}}, ["test.acc"]), _is_one_row({"q1": {"acc": 1}}, ["acc"])
    (True, False)
    """
    if not isinstance(document, dict) or not numbers:
        return False
    singles = [str(key) for key, value in document.items() if not isinstance(value, dict | list)]
    return any(find_column(name, singles) for name in numbers) or any(
        _is_one_row(document.get(outer), [inner])
        for outer, _, inner in (n.partition(".") for n in numbers)
        if inner
    )


def _holds_totals(sheet: Sheet) -> bool:
    """`{"accuracy": 0.8, "n": 100}` has the shape of `{id: score}`."""
    if not sheet.bare or "id" not in sheet.frame.columns or sheet.frame.height > 30:
        return False
    return pl.Series([plain(str(key)) for key in sheet.frame["id"]]).str.contains(f"^({_TOTALS})$").any()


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
    return stack([column.to_frame("value"), captured.to_frame("value")]).n_unique() == 1


def joined(sources: Sequence[Source], ids: Collection[str], numbers: Collection[str]) -> pl.DataFrame:
    """One table, with the columns in `ids` and `numbers` spelled as they are there."""
    sources = spelled_alike(sources, [*ids, *numbers])
    for name in numbers:
        require_numbers(sources, name)
    return stack([source.rows for source in sources])
