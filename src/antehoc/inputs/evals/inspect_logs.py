"""Inspect's `.eval` and `.json` logs. Scores come from the samples, never from the header."""

import hashlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.source import EPOCH, MODEL, TASK, Log, NotResultsError, Source
from antehoc.inputs.tables.documents import parse_document
from antehoc.inputs.tables.limits import Archive
from antehoc.inputs.tables.records import record_frame
from antehoc.plan.table import QUESTION_HASH

Json = dict[str, Any]

# As `inspect_ai.scorer.value_to_float`, except that what it cannot read is no score rather than 0.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_KEPT_INPUT = 5120  # characters of each text that a sample's summary keeps
_OWN_COLUMNS = (MODEL, TASK, "id", EPOCH, QUESTION_HASH, "total_time", "total_tokens")


def is_inspect_log(document: Any) -> bool:
    return (
        isinstance(document, dict) and isinstance(document.get("eval"), dict) and "task" in document["eval"]
    )


def read_eval_archive(path: Path) -> Source:
    with Archive(path) as archive:

        def member(name: str) -> Any:
            return parse_document(path / name, archive.read(name))

        headers = [name for name in ("header.json", "_journal/start.json") if name in archive.names]
        if not headers or not is_inspect_log(header := member(headers[0])):
            raise InputError(f"{path}: the archive has no header, so it is not an Inspect log")
        # Summaries spare us the transcripts, but an unfinished log lacks some, and none marks invalidation.
        if "summaries.json" in archive.names and not header.get("invalidated"):
            samples = member("summaries.json")
        else:
            samples = (member(name) for name in archive.names if re.match(r"samples/.*\.json$", name))
        return read_inspect_log(path, header | {"samples": samples})


def read_inspect_log(path: Path, document: Json) -> Source:
    try:
        return _source(path, document)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{path}: not laid out as an Inspect log is ({type(error).__name__}: {error}); "
            "rewrite it with `inspect log convert`"
        ) from None


def _source(path: Path, document: Json) -> Source:
    # A sample that was run again is logged again, and its last entry counts.
    entries = {
        (str(s["id"]), int(s["epoch"])): (_row(s), dict(_scores(s))) for s in document.get("samples") or ()
    }
    scores = record_frame(path, (scores for _, scores in entries.values()))
    texts = {column.name: _first_text(column) for column in scores if column.dtype == pl.String}
    metrics = [column.name for column in scores if column.name not in texts and column.count()]
    status = document.get("status", "started")
    if not metrics:
        found = f"its scores are not numbers ({listed(texts.values())})" if texts else "none has a score"
        raise NotResultsError(
            f'{path}: the log (status "{status}") has {len(entries):,} samples and {found}; '
            "score it with `inspect score`, or run it again"
        )
    model, task = str(document["eval"]["model"]), str(document["eval"]["task"])
    rows = record_frame(path, (row for row, _ in entries.values()))
    rows = rows.select(pl.lit(model).alias(MODEL), pl.lit(task).alias(TASK), pl.all()).hstack(scores[metrics])
    unusable = {name: f'it has the value "{text}", which is not a number' for name, text in texts.items()}
    return Source(str(path), rows, Log(model, task, "id", tuple(metrics), unusable), _notes(path, document))


def _row(sample: Json) -> Json:
    usage = (sample.get("model_usage") or {}).values()
    metadata = (sample.get("metadata") or {}).items()
    return {
        "id": sample["id"],
        EPOCH: int(sample["epoch"]),
        QUESTION_HASH: _question_hash(sample.get("input")),
        "total_time": sample.get("total_time"),
        "total_tokens": sum(used.get("total_tokens", 0) for used in usage) if usage else None,
        "metadata": {key: value for key, value in metadata if not isinstance(value, dict | list)},
    }


def _scores(sample: Json) -> Iterator[tuple[str, float | str | None]]:
    if sample.get("invalidation"):
        return
    scores = sample.get("scores") or ({"score": sample["score"]} if sample.get("score") else {})
    for scorer, score in scores.items():
        value = score.get("value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{key}", _number(part)) for key, part in value.items())
        else:
            yield f"{scorer}.score" if scorer in _OWN_COLUMNS else scorer, _number(value)


def _number(value: Any) -> float | str | None:
    """A score as a number; None if there is none (NaN is Inspect's "unscored"); text if it is neither."""
    if value is None:
        return None
    text = str(value)
    try:
        number = _GRADES.get(text, _WORDS.get(text.lower()))
        number = float(text) if number is None else number
    except ValueError:
        return text[:40]
    return None if math.isnan(number) else number


def _first_text(column: pl.Series) -> str:
    return column.filter(column.cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]


def _question_hash(given: Any) -> str | None:
    """The same for a sample and its summary. System prompts are a way of asking, not the question."""
    if not given:
        return None
    contents = [given] if isinstance(given, str) else [m["content"] for m in given if m["role"] != "system"]
    parts = [part for content in contents for part in ([content] if isinstance(content, str) else content)]
    texts = (p if isinstance(p, str) else p.get("text") or f"({p['type'].capitalize()})" for p in parts)
    return hashlib.sha256("\n".join(text[:_KEPT_INPUT] for text in texts).encode()).hexdigest()[:16]


def _notes(path: Path, document: Json) -> tuple[str, ...]:
    notes = []
    if (status := document.get("status", "started")) != "success":
        notes.append(f'{path.name} has status "{status}", so it may lack the slowest or hardest samples.')
    if document.get("invalidated"):
        notes.append(f"{path.name} has invalidated samples, whose scores count as missing.")
    reducers = (document["eval"].get("config") or {}).get("epochs_reducer") or []
    if others := [name for name in reducers if name != "mean"]:
        notes.append(f"{path.name} reduces epochs by {listed(others)}; here they are averaged.")
    return tuple(notes)
