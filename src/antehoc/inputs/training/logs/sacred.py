"""Sacred's file observer: `metrics.json` has the series, and `run.json` says how the run ended."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from antehoc.inputs.tables import read_json
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.table_files import opening, read_table_file

_METRICS, _RUN = "metrics.json", "run.json"
_FILES = (_METRICS, _RUN, "config.json", "info.json", "cout.txt")
_STATES = {
    "RUNNING": "RUNNING",
    "COMPLETED": "FINISHED",
    "FAILED": "FAILED",
    "INTERRUPTED": "KILLED",
    "TIMEOUT": "KILLED",
}


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    if _METRICS not in names or not all((folder.path / name).is_file() for name in (_METRICS, _RUN)):
        return []
    start = opening(folder.path / _METRICS)
    return [name for name in names if name in _FILES] if b'"steps"' in start or start.strip() == b"{}" else []


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    run, path = read_json(folder.path / _RUN), folder.path / _METRICS
    state = _STATES.get(str(run.get("status"))) if isinstance(run, dict) else None
    for log in [Log(folder.name)] if opening(path).strip() == b"{}" else read_table_file(path, folder.name):
        yield replace(log, format="sacred", state=state)


READER = LogReader(_claims, _read)
