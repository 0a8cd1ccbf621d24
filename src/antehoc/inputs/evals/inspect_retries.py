"""Among Inspect's logs, those of failed attempts that `eval-retry` or `eval-set` has since run again."""

import re
from collections.abc import Iterable
from pathlib import Path

from antehoc.errors import InputError
from antehoc.inputs.evals.inspect_logs import ARCHIVE, archive_header, is_inspect_log
from antehoc.inputs.evals.inspect_samples import Json
from antehoc.inputs.tables import read_json
from antehoc.inputs.tables.limits import Archive

# Every attempt at a task keeps its id, which Inspect puts last in a log's name.
_NAME = re.compile(r"\d{4}-\d\d-\d\dT.*_(?P<task_id>[A-Za-z0-9]{22})(-\w+)?\.(eval|json)")


def retried(files: Iterable[Path]) -> set[Path]:
    """Only logs whose names leave it possible are opened."""
    alike: dict[str, list[Path]] = {}
    for file in files:
        if (named := _NAME.fullmatch(file.name)) or file.suffix == ARCHIVE:
            alike.setdefault(named["task_id"] if named else "", []).append(file)
    suspects = [file for task_id, logs in alike.items() if len(logs) > 1 or "" in alike for file in logs]
    headers = {file: header for file in suspects if (header := _header(file))}
    attempts: dict[tuple[str, ...], list[Path]] = {}
    for file, header in headers.items():
        if (spec := header["eval"]).get("task_id"):
            attempts.setdefault(tuple(str(spec.get(key)) for key in ("task_id", "task", "model")), []).append(
                file
            )
    left_out = set()
    for logs in attempts.values():
        kept = [log for log in logs if _succeeded(headers[log])]
        # Each retry takes over the samples that the attempt before it completed.
        kept = kept or [max(logs, key=lambda log: (str(headers[log]["eval"].get("created")), log.name))]
        left_out |= set(logs) - set(kept)
    return left_out


def _succeeded(header: Json) -> bool:
    """Under `fail_on_error=False` the status is "success" even if samples ended in errors."""
    results = header.get("results") or {}
    whole = results.get("completed_samples") == results.get("total_samples")
    return header.get("status") == "success" and whole and not header.get("invalidated")


def _header(file: Path) -> Json | None:
    """None for a damaged file, which its reader will report."""
    try:
        if file.suffix == ARCHIVE:
            with Archive(file) as archive:
                return archive_header(file, archive)
        document = read_json(file)
    except InputError:
        return None
    return document | {"samples": None} if is_inspect_log(document) else None
