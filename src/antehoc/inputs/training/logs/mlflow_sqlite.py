"""MLflow's SQLite store, opened read-only. MLflow's own client may create or migrate tables."""

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from antehoc.errors import InputError
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.series import Points

_RUNS = """
    SELECT runs.run_uuid, COALESCE(tags.value, NULLIF(runs.name, ''), runs.run_uuid), status, experiments.name
    FROM runs JOIN experiments USING (experiment_id)
    LEFT JOIN tags ON tags.run_uuid = runs.run_uuid AND tags.key = 'mlflow.runName'
    WHERE runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active'
    ORDER BY start_time, runs.run_uuid
"""
# "+key" keeps SQLite off the primary key, by which it would scan every run's points for each run.
_POINTS = """
    SELECT timestamp, CASE WHEN is_nan THEN NULL ELSE value END, step
    FROM metrics WHERE run_uuid = ? AND +key = ? ORDER BY rowid
"""
_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_WRITE_AHEAD_FLAG = 18  # the header's byte that is 2 for a database in WAL mode


def is_store(path: Path) -> bool:
    if not _header(path).startswith(b"SQLite format 3"):
        return False
    with _opened(path) as database, _explained(path):
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    return {"experiments", "runs", "metrics", "latest_metrics"} <= tables


def read_store(path: Path) -> Iterator[Log]:
    """Each run that is not deleted. Its series can be loaded until the iterator ends."""
    metrics: dict[str, list[str]] = defaultdict(list)
    params: dict[str, dict[str, str]] = defaultdict(dict)
    with _opened(path) as database:
        with _explained(path):
            for run_id, key in database.execute("SELECT run_uuid, key FROM latest_metrics ORDER BY key"):
                metrics[run_id].append(key)
            for run_id, key, value in database.execute("SELECT run_uuid, key, value FROM params"):
                params[run_id][key] = value
            runs = database.execute(_RUNS).fetchall()
        for run_id, name, state, experiment in runs:
            yield Log(
                name,
                metrics[run_id],
                partial(_read_metric, path, database, run_id),
                format="mlflow",
                state=state,
                experiment=experiment,
                run_id=run_id,
                params=params[run_id],
            )


def stored_points(points: list[tuple[int, float | None, int]]) -> Points:
    """Points of (time, value, step) from a SQL store, which keeps infinity as the largest float."""
    times, values, steps = np.array(list(zip(*points, strict=True)), dtype=np.float64).reshape(3, -1)
    values = np.where(np.abs(values) == sys.float_info.max, np.copysign(np.inf, values), values)
    return Points(values, steps, times)


def _read_metric(path: Path, database: sqlite3.Connection, run_id: str, metric: str) -> Points:
    with _explained(path):
        return stored_points(database.execute(_POINTS, (run_id, metric)).fetchall())


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(_SUFFIXES) and (folder.path / name).is_file()]


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    for name in names:
        yield from read_store(folder.path / name) if is_store(folder.path / name) else ()


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _opened(path: Path) -> closing[sqlite3.Connection]:
    # Even a read-only connection would leave -wal and -shm files beside a WAL database that is at rest.
    path = path.resolve()
    at_rest = _header(path)[_WRITE_AHEAD_FLAG:].startswith(b"\2") and not Path(f"{path}-wal").exists()
    with _explained(path):
        return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={at_rest:d}", uri=True))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: not a readable MLflow store ({error}); copy it again") from None


READER = LogReader(_claims, _read)
