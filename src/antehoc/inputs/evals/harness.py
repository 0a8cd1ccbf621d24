"""The per-item files that lm-evaluation-harness writes with `--log_samples`."""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.declared import Better, Declared, is_total, not_the_total, plain_mean, why_unfinished
from antehoc.inputs.reader import Reader, ResultFile, has_keys, laid_out
from antehoc.inputs.source import FILTER, MODEL, TASK, Log, NotResultsError, Source
from antehoc.inputs.tables.documents import read_json
from antehoc.inputs.tables.formats import JSON, JSON_LINES
from antehoc.inputs.tables.records import from_records
from antehoc.plan.table import QUESTION_HASH

_STAMP = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
_SAMPLES_NAME = re.compile(rf"samples_(?P<task>.+)_(?P<stamp>{_STAMP})\.jsonl(?:\.gz)?")

# People strip the responses to share a file.
_SAMPLE_KEYS = ({"doc_id", "filtered_resps"}, {"doc_id", "doc_hash", "filter", "metrics"})
# "bypass" is the placeholder that --predict_only logs.
_NOT_METRICS = re.compile(r"model|task|doc(_id)?|target|arguments|(filtered_)?resps|filter|.*_hash|bypass")
_WHOLE_SET = "the harness computes it over the whole task, so an item has no score of its own"
_PERPLEXITY = 'what the harness logs under that name is each item\'s log-likelihood; use "loglikelihood"'


def _is_sample(record: Any) -> bool:
    return any(has_keys(record, *keys) for keys in _SAMPLE_KEYS)


def _is_summary(document: Any) -> bool:
    return any(has_keys(document, "results", key) for key in ("n-shot", "n-samples", "higher_is_better"))


def _recognises(file: ResultFile) -> bool:
    return _is_sample(file.first_record) or (file.suffix == JSON and _is_summary(file.document))


def _read(file: ResultFile) -> Source:
    if file.first_record is None:
        raise NotResultsError(
            f"{file.path}: this holds only totals; give the samples_*.jsonl files that --log_samples writes"
        )
    return _read_samples(file.path, file.records())


def _read_samples(path: Path, samples: Iterable[Any]) -> Source:
    """The task is named only by the file, and the model by its folder."""
    unusable: dict[str, str] = {}
    scores = from_records(path, (_row(path, sample, unusable) for sample in samples)).frame
    if "perplexity" in scores.columns:
        scores = scores.rename({"perplexity": "loglikelihood"}, strict=False)
        unusable["perplexity"] = _PERPLEXITY
    metrics = [name for name in scores.columns if name not in ("doc_id", FILTER, QUESTION_HASH, *unusable)]
    if not metrics:
        raise NotResultsError(
            f"{path}: no metric has a score for each item ({listed(unusable) or 'there are none'}); "
            "run the task with one that does, such as acc or exact_match"
        )
    named = _SAMPLES_NAME.fullmatch(path.name)
    model, task = path.resolve().parent.name, named["task"] if named else ""
    rows = scores.select(
        pl.lit(model).alias(MODEL), pl.lit(task or None, pl.String).alias(TASK), pl.exclude(list(unusable))
    )
    source = Source(str(path), rows, Log(model, task, "doc_id", tuple(metrics), unusable))
    # One run's files share a time stamp. The summary is results_STAMP.json unless --output_path names it.
    for file in sorted(path.parent.glob(f"*_{named['stamp']}.json")) if named else ():
        if _is_summary(summary := read_json(file)):
            return _as_summarised(source, file, summary)
    return source


def _as_summarised(source: Source, file: Path, summary: dict[str, Any]) -> Source:
    """The source with what the summary declares, less the metrics that do not give its totals."""
    assert source.log
    rows, log = source.rows, source.log
    with laid_out(file, "harness"):
        results = summary["results"].get(log.task, {})
        planned = results.get("sample_len") or summary.get("n-samples", {}).get(log.task, {}).get("effective")
        directions = dict(summary.get("higher_is_better", {}).get(log.task) or {})
        totals = {key: float(total) for key, total in results.items() if _is_figure(key, total)}
        found = rows.group_by(FILTER).len().select(pl.col("len").min()).item()
        unfinished = why_unfinished(found, planned)
    if directions.pop("perplexity", None) is not None:
        directions["loglikelihood"] = True
    numbers = [name for name in log.metrics if rows[name].dtype != pl.String]
    means = rows.group_by(FILTER, maintain_order=True).agg(
        pl.col(numbers).cast(pl.Float64).fill_nan(None).mean()
    )
    checked = [
        (name, mean, total)
        for row in means.iter_rows(named=True)
        for name in numbers
        if (mean := row[name]) is not None and (total := totals.get(f"{name},{row[FILTER]}")) is not None
    ]
    amiss = {
        name: not_the_total(name, mean, total) for name, mean, total in checked if not is_total(total, mean)
    }
    if checked and not amiss and "sample_len" not in results:
        unfinished = None  # such releases count the whole task as planned when --samples chose a part
    if unfinished:
        amiss = {}
    renamed = {name: plain_mean(name) for name in amiss}
    better: dict[str, Better] = {
        renamed.get(name, name): "higher" if higher else "lower"
        for name, higher in directions.items()
        if isinstance(higher, bool)
    }
    return replace(
        source,
        rows=rows.rename(renamed),
        log=replace(
            log, metrics=tuple(m for m in log.metrics if m not in amiss), unusable={**log.unusable, **amiss}
        ),
        declared=Declared(
            planned=planned, unfinished=unfinished, better=better, totals=totals, files=(file,)
        ),
    )


def _is_figure(key: str, total: Any) -> bool:
    """Totals are keyed "metric,filter"."""
    return "," in key and "_stderr," not in key and isinstance(total, int | float) and math.isfinite(total)


def _row(path: Path, sample: Any, unusable: dict[str, str]) -> dict[str, Any]:
    """One sample's scores. Metrics that are not one number an item are entered in `unusable`."""
    if not _is_sample(sample):
        raise InputError(f"{path}: some lines are lm-evaluation-harness samples and some are not")
    # Early releases name neither the filter nor the metrics.
    row = {
        "doc_id": sample["doc_id"],
        FILTER: sample.get("filter", "none"),
        QUESTION_HASH: sample.get("doc_hash") or _doc_hash(sample.get("doc")),
    }
    listed_metrics = sample.get("metrics")
    for name in listed_metrics if isinstance(listed_metrics, list) else sample:
        if _NOT_METRICS.fullmatch(name := str(name)) or name not in sample:
            continue
        if isinstance(value := sample[name], list | dict):
            unusable[name] = _WHOLE_SET
        else:
            row[name] = value
    return row


def _doc_hash(doc: Any) -> str | None:
    """As later releases compute it. The document holds the question, its choices and its answer."""
    return hashlib.sha256(json.dumps(doc, indent=2, ensure_ascii=False).encode()).hexdigest() if doc else None


READER = Reader((*JSON_LINES, JSON), _read, _recognises, _SAMPLES_NAME.pattern)
