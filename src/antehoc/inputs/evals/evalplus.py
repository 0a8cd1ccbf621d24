"""The `eval_results.json` that EvalPlus writes for HumanEval+ and MBPP+."""

from typing import Any

import polars as pl

from antehoc.inputs.declared import Declared
from antehoc.inputs.ids import digest
from antehoc.inputs.reader import Reader, ResultFile, has_keys
from antehoc.inputs.source import EPOCH, TASK, Log, Source
from antehoc.inputs.tables.formats import JSON
from antehoc.inputs.tables.records import record_frame
from antehoc.plan.table import QUESTION_HASH

_PASSED = {"pass": True, "fail": False, "timeout": False, None: None}


def _recognises(file: ResultFile) -> bool:
    if not has_keys(file.document, "eval", "hash") or not isinstance(tasks := file.document["eval"], dict):
        return False
    samples = next(iter(tasks.values()), None)
    return isinstance(samples, list) and bool(samples) and has_keys(samples[0], "base_status")


def _read(file: ResultFile) -> Source:
    """A row for each sample of each task, so that the mean over a task's rows is its pass@1."""
    version = file.document["hash"]  # of the data set, whose releases differ in their tests
    records = (
        {"task_id": task, EPOCH: number, QUESTION_HASH: digest([version, task])} | _passed(sample)
        for task, samples in file.document["eval"].items()
        for number, sample in enumerate(samples, 1)
    )
    rows = record_frame(file.path, records)
    task = str(rows["task_id"][0]).partition("/")[0]
    unusable = {} if rows["plus_status"].count() else {"plus_status": "EvalPlus ran with --base-only"}
    rows = rows.select(pl.lit(task).alias(TASK), pl.all()).drop(list(unusable))
    metrics = tuple(name for name in ("base_status", "plus_status") if name not in unusable)
    declared = Declared(better=dict.fromkeys(metrics, "higher"))
    return Source(str(file.path), rows, Log("", task, "task_id", metrics, unusable), declared=declared)


def _passed(sample: dict[str, Any]) -> dict[str, bool | None]:
    """As in the figure that EvalPlus prints, a sample passes "plus" only if it passes the base tests too."""
    base, plus = _PASSED[sample["base_status"]], _PASSED[sample.get("plus_status")]
    return {"base_status": base, "plus_status": plus and base}


READER = Reader((JSON,), _read, _recognises, r".*eval_results\.json")
