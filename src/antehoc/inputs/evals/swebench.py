"""The report, `MODEL.RUN_ID.json`, that SWE-bench writes at the end of an evaluation."""

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.declared import Declared, why_unfinished
from antehoc.inputs.reader import Reader, ResultFile, has_keys
from antehoc.inputs.source import TASK, Log, Source
from antehoc.inputs.tables.formats import JSON

_TASK = "swebench"
# The report lists an instance whose environment broke as unresolved too, so the later outcome counts.
# It counts the last three as failures. They say nothing about the patch, so here they have no score.
_RESOLVED = {
    "resolved": True,
    "unresolved": False,
    "empty_patch": False,
    "incomplete": None,
    "error": None,
    "infra_failure": None,
}


def _recognises(file: ResultFile) -> bool:
    return has_keys(file.document, "total_instances", "resolved_ids", "unresolved_ids")


def _read(file: ResultFile) -> Source:
    report = file.document
    outcomes = {str(item): outcome for outcome in _RESOLVED for item in report.get(f"{outcome}_ids", ())}
    found = sum(outcome == "resolved" for outcome in outcomes.values())
    if (counted := int(report.get("resolved_instances", found))) != found:
        raise InputError(
            f"{file.path}: it counts {counted} resolved instances, but lists {found}; write the report again"
        )
    rows = pl.DataFrame(
        [(_TASK, item, outcome, _RESOLVED[outcome]) for item, outcome in sorted(outcomes.items())],
        schema={TASK: pl.String, "instance_id": pl.String, "outcome": pl.String, "resolved": pl.Boolean},
        orient="row",
    )
    planned = int(report["total_instances"])
    declared = Declared(
        planned=planned, unfinished=why_unfinished(rows.height, planned), better={"resolved": "higher"}
    )
    return Source(str(file.path), rows, Log("", _TASK, "instance_id", ("resolved",)), declared=declared)


READER = Reader((JSON,), _read, _recognises)
