"""Inspect's `.eval` and `.json` logs. Scores come from the samples, and must give the header's totals."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from antehoc.errors import InputError, listed
from antehoc.inputs.declared import Declared, why_unfinished
from antehoc.inputs.evals.inspect_header import (
    MEAN,
    Reported,
    early_stopping,
    planned_samples,
    reducers,
    reported,
)
from antehoc.inputs.evals.inspect_samples import (
    GRADES,
    Json,
    as_number,
    is_cut_short,
    sample_row,
    sample_scores,
)
from antehoc.inputs.evals.inspect_scores import ScoreColumns
from antehoc.inputs.reader import Reader, ResultFile
from antehoc.inputs.source import MODEL, TASK, Log, NotResultsError, Source, UnscoredRunError
from antehoc.inputs.tables.documents import parse_document
from antehoc.inputs.tables.formats import JSON
from antehoc.inputs.tables.limits import Archive
from antehoc.inputs.tables.records import record_frame

ARCHIVE = ".eval"
_QUESTION_KEYS = ("input", "choices", "target")
_TRANSCRIPT = b'"messages":'  # follows the question in a sample's file


def is_inspect_log(document: Any) -> bool:
    return (
        isinstance(document, dict) and isinstance(document.get("eval"), dict) and "task" in document["eval"]
    )


def _recognises(file: ResultFile) -> bool:
    return file.suffix == ARCHIVE or is_inspect_log(file.document)


def _read(file: ResultFile) -> Source:
    if file.suffix == ARCHIVE:
        return _read_archive(file.path)
    return read_inspect_log(str(file.path), file.document)


def _read_archive(path: Path) -> Source:
    with Archive(path) as archive:
        header = archive_header(path, archive)
        # Summaries spare us the transcripts, but an unfinished log lacks some, and none marks invalidation.
        samples: Iterable[Json]
        if "summaries.json" in archive.names and not header.get("invalidated"):
            samples = _with_whole_questions(archive, _member(path, archive, "summaries.json"))
        else:
            samples = (_member(path, archive, n) for n in archive.names if re.match(r"samples/.*\.json$", n))
        if reducers(header) != [MEAN] and "reductions.json" in archive.names:
            header["reductions"] = _member(path, archive, "reductions.json")
        return read_inspect_log(str(path), header | {"samples": samples})


def archive_header(path: Path, archive: Archive) -> Json:
    headers = [name for name in ("header.json", "_journal/start.json") if name in archive.names]
    if not headers or not is_inspect_log(header := _member(path, archive, headers[0])):
        raise InputError(f"{path}: the archive has no header, so it is not an Inspect log")
    return header


def _member(path: Path, archive: Archive, name: str) -> Any:
    return parse_document(path / name, archive.read(name))


def _with_whole_questions(archive: Archive, summaries: list[Json]) -> Iterator[Json]:
    """A summary cuts long texts short, and early releases left out its choices."""
    names = set(archive.names)
    questions: dict[str, Json] = {}

    def question(summary: Json) -> Json:
        item, name = str(summary["id"]), f"samples/{summary['id']}_epoch_{summary['epoch']}.json"
        if item not in questions and name in names:
            opening = from_json(archive.read(name, until=_TRANSCRIPT), allow_partial=True)
            sample = (
                opening if "target" in opening and "messages" in opening else from_json(archive.read(name))
            )
            questions[item] = {key: sample.get(key) for key in _QUESTION_KEYS}
        return questions.get(item, {})

    lack_choices = any(question(first).get("choices") and not first.get("choices") for first in summaries[:1])
    return (each | question(each) if lack_choices or is_cut_short(each) else each for each in summaries)


def read_inspect_log(name: str, document: Json) -> Source:
    # A sample that was run again is logged again, and its last entry counts.
    entries = {
        (str(s["id"]), int(s["epoch"])): (sample_row(s), sample_scores(s))
        for s in document.get("samples") or ()
    }
    given = [values for _, values in entries.values()]
    scores = record_frame(name, ({key: as_number(value) for key, value in each.items()} for each in given))
    texts = {column.name: _first_text(column) for column in scores if column.dtype == pl.String}
    numbers = [column for column in scores if column.name not in texts and column.count()]
    status = document.get("status", "started")
    model, task = str(document["eval"]["model"]), str(document["eval"]["task"])
    if not numbers:
        found = f"its scores are not numbers ({listed(texts.values())})" if texts else "none has a score"
        fix = (
            "score it with `inspect score`, or run it again"
            if entries
            else "run it again, and log its samples"
        )
        problem = f'{name}: the log (status "{status}") has {len(entries):,} samples and {found}; {fix}'
        if status == "success":
            raise NotResultsError(problem)
        ended = Declared(status, unfinished=f'its status is "{status}" and it has no score')
        run = Source(
            name, pl.DataFrame({MODEL: [model], TASK: [task]}), Log(model, task, "id", ()), declared=ended
        )
        raise UnscoredRunError(problem, run)
    planned = planned_samples(document)
    stopping = early_stopping(document)
    found_or_skipped = len(entries) + (len(stopping["early_stops"]) if stopping else 0)
    unfinished = why_unfinished(found_or_skipped, planned, None if status == "success" else status)
    # The header of an edited log still counts the samples that were invalidated since.
    metrics = ScoreColumns(
        document, [item for item, _ in entries], not (unfinished or document.get("invalidated"))
    )
    metrics.unusable |= {
        key: f'it has the value "{text}", which is not a number' for key, text in texts.items()
    }
    said = reported(document)
    for column in numbers:
        graded = all(str(each.get(column.name, "C")) in (*GRADES, "nan", "None") for each in given)
        metrics.add(column, said.get(column.name, Reported()), "higher" if graded else None)
    rows = record_frame(name, (row for row, _ in entries.values()))
    rows = rows.select(pl.lit(model).alias(MODEL), pl.lit(task).alias(TASK), pl.all()).hstack(metrics.columns)
    shown = tuple(column.name for column in numbers if column.name in rows.columns)
    declared = Declared(
        status, planned, unfinished, metrics.better, metrics.cluster, metrics.reducer, metrics.totals
    )
    invalidated = f"{Path(name).name} has invalidated samples, whose scores count as missing."
    notes = (invalidated,) if document.get("invalidated") else ()
    log = Log(model, task, "id", shown, metrics.unusable, stopping and (stopping.get("metadata") or {}))
    return Source(name, rows, log, notes, declared=declared)


def _first_text(column: pl.Series) -> str:
    return column.filter(column.cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]


READER = Reader((ARCHIVE, JSON), _read, _recognises, r".*\.eval|\d{4}-\d\d-\d\dT.*\.json")
