"""The per-item files that lm-evaluation-harness writes with `--log_samples`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.source import FILTER, MODEL, TASK, Log, NotResultsError, Source
from antehoc.inputs.tables.records import from_records
from antehoc.plan.table import QUESTION_HASH

_STAMP = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
SAMPLES_NAME = re.compile(rf"samples_(?P<task>.+)_{_STAMP}\.jsonl(?:\.gz)?")

# "bypass" is the placeholder that --predict_only logs.
_NOT_METRICS = re.compile(r"model|task|doc(_id)?|target|arguments|(filtered_)?resps|filter|.*_hash|bypass")
_WHOLE_SET = "the harness computes it over the whole task, so an item has no score of its own"
_PERPLEXITY = 'what the harness logs under that name is each item\'s log-likelihood; use "loglikelihood"'


def is_harness_sample(record: Any) -> bool:
    return isinstance(record, dict) and {"doc_id", "filtered_resps"} <= record.keys()


def is_harness_summary(document: Any) -> bool:
    return isinstance(document, dict) and {"results", "n-shot"} <= document.keys()


def read_harness_samples(path: Path, samples: Iterable[Any]) -> Source:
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
    named = SAMPLES_NAME.fullmatch(path.name)
    model, task = path.resolve().parent.name, named["task"] if named else ""
    rows = scores.select(
        pl.lit(model).alias(MODEL), pl.lit(task or None, pl.String).alias(TASK), pl.exclude(list(unusable))
    )
    return Source(str(path), rows, Log(model, task, "doc_id", tuple(metrics), unusable))


def _row(path: Path, sample: Any, unusable: dict[str, str]) -> dict[str, Any]:
    """One sample's scores. Metrics that are not one number an item are entered in `unusable`."""
    if not is_harness_sample(sample):
        raise InputError(f"{path}: some lines are lm-evaluation-harness samples and some are not")
    # Early releases name neither the filter nor the metrics.
    row = {
        "doc_id": sample["doc_id"],
        FILTER: sample.get("filter", "none"),
        QUESTION_HASH: sample.get("doc_hash"),
    }
    listed_metrics = sample.get("metrics")
    for name in listed_metrics if isinstance(listed_metrics, list) else sample:
        if _NOT_METRICS.fullmatch(name := str(name)):
            continue
        if isinstance(value := sample.get(name), list | dict):
            unusable[name] = _WHOLE_SET
        else:
            row[name] = value
    return row
