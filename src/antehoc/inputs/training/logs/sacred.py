"""Sacred's file observer: `metrics.json` has each series' steps and values, and `run.json` the status."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from antehoc.errors import InputError
from antehoc.inputs.tables import read_json
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.table_files import opening
from antehoc.inputs.training.series import Points

_METRICS, _RUN = "metrics.json", "run.json"
_STATES = {"COMPLETED": "FINISHED", "INTERRUPTED": "KILLED", "TIMEOUT": "KILLED"}


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    if _METRICS not in names or not (folder.path / _METRICS).is_file():
        return []
    start = opening(folder.path / _METRICS)
    has_series = b'"steps": [' in start and (b'"timestamps": [' in start or b'"values": [' in start)
    if has_series or (_RUN in names and start.strip() == b"{}"):
        return [name for name in names if name in (_METRICS, _RUN, "config.json", "info.json", "cout.txt")]
    return []


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    path = folder.path / _METRICS
    series: Any = read_json(path)

    def load(metric: str) -> Points:
        try:
            values, steps = np.array([series[metric]["values"], series[metric]["steps"]], dtype=np.float64)
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f'{path}: "{metric}" needs a number in "values" for each of its "steps"'
            ) from None
        return Points(values, steps)

    run = read_json(folder.path / _RUN) if (folder.path / _RUN).is_file() else None
    status = str(run.get("status", "")) if isinstance(run, dict) else ""
    metrics = list(series) if isinstance(series, dict) else []
    yield Log(folder.name, metrics, load, format="sacred", state=_STATES.get(status, status or None))


READER = LogReader(_claims, _read)
