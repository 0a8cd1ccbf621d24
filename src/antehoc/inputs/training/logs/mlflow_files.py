"""MLflow's file store: `EXPERIMENT/RUN/metrics/NAME`, a line of "time value step" for each point."""

import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from pydantic_core import from_json

from antehoc.errors import InputError
from antehoc.inputs.tables.limits import read_bytes
from antehoc.inputs.training.logs.log import SEED_NAMES, Folder, Log, LogReader
from antehoc.inputs.training.series import Points
from antehoc.stats.arrays import Floats

_STATES = {"1": "RUNNING", "2": "SCHEDULED", "3": "FINISHED", "4": "FAILED", "5": "KILLED"}
# A YAML parser would take longer over a run's meta.yaml than reading its curve does.
_PLAIN_FIELD = re.compile(r"^(\w+): *'?([\w-]*)", re.MULTILINE)
_TO_COMMAS = bytes.maketrans(b" \n", b",,")


def _claims(folder: Folder, names: Collection[str]) -> Collection[str]:
    """All that is in the folder of a run or an experiment."""
    is_mlflows = "meta.yaml" in names and {"experiment_id", "lifecycle_stage"} <= _meta(folder.path).keys()
    return names if is_mlflows else ()


def _read(place: Folder, names: Collection[str]) -> Iterator[Log]:
    """The run in a folder, or those of an experiment. Deleted runs are left out."""
    folder = place.path
    is_run = "artifact_uri" in _meta(folder)
    experiment = _named(folder.resolve().parent if is_run else folder, "name")
    for run in [folder] if is_run else (folder / name for name in names):
        meta = _meta(run)
        if "artifact_uri" in meta and meta.get("lifecycle_stage") != "deleted":
            run_id = meta.get("run_id") or run.name
            name = _text(run / "tags/mlflow.runName") or _named(run, "run_name") or run_id
            series = _series(run)
            yield Log(
                name,
                list(series),
                partial(_read_metric, run / "metrics", series),
                format="mlflow",
                state=_STATES.get(meta.get("status", "")),
                experiment=experiment,
                run_id=run_id,
                params=_params(run / "params"),
            )


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig", "replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _meta(folder: Path) -> dict[str, str]:
    return dict(_PLAIN_FIELD.findall(_text(folder / "meta.yaml")))


def _named(folder: Path, key: str) -> str | None:
    try:
        meta = yaml.load(_text(folder / "meta.yaml"), yaml.BaseLoader)
    except yaml.YAMLError:
        return None
    return str(meta[key]) if isinstance(meta, dict) and meta.get(key) else None


def _keys(folder: Path) -> list[str]:
    """A key with `/` in it is stored as nested folders."""
    start = len(str(folder)) + 1
    paths = (f"{parent}/{name}"[start:] for parent, _, names in os.walk(folder) for name in names)
    return sorted(path.replace(os.sep, "/") for path in paths)


def _params(folder: Path) -> dict[str, str]:
    """Parameters serve only to group seeds, so without a seed none is read."""
    keys = _keys(folder)
    seeded = any(key.casefold() in SEED_NAMES for key in keys)
    return {key: _text(folder / key) for key in keys} if seeded else {}


def _series(run: Path) -> dict[str, tuple[str, bytes | None]]:
    """Each series' key and data set. A key that is logged for several data sets is a series for each."""
    series: dict[str, tuple[str, bytes | None]] = {}
    has_data_sets = (run / "inputs").is_dir()
    for key in _keys(run / "metrics"):
        lines = _whole_lines(run / "metrics" / key).splitlines() if has_data_sets else []
        names = dict.fromkeys(_data_set(line) for line in lines if line)
        if len(names) < 2:
            series[key] = key, None
        else:
            series |= {f"{name.decode(errors='replace')}/{key}".lstrip("/"): (key, name) for name in names}
    return series


def _data_set(line: bytes) -> bytes:
    return b" ".join(line.split()[3:-1])


def _whole_lines(path: Path) -> bytes:
    content = read_bytes(path) if path.stat().st_size else b""
    return content[: content.rfind(b"\n") + 1]


def _read_metric(folder: Path, series: dict[str, tuple[str, bytes | None]], metric: str) -> Points:
    key, data_set = series[metric]
    content = _whole_lines(folder / key)
    if data_set is not None:
        content = b"".join(
            line if _data_set(line) == data_set else b"\n" for line in content.splitlines(True)
        )
    points = _regular_points(content)
    times, values, steps = (_any_points(folder / key, content) if points is None else points).T
    return Points(values, steps, times)


def _regular_points(content: bytes) -> Floats | None:
    """Lines of three finite numbers. As one JSON array they parse twice as fast as by NumPy or Polars."""
    if content.translate(None, b"0123456789.e+-\r") != b"  \n" * content.count(b"\n"):
        return None
    try:
        numbers = from_json(b"[%b]" % content[:-1].translate(_TO_COMMAS))
        return np.fromiter(numbers, np.float64).reshape(-1, 3)
    except (ValueError, OverflowError):
        return None


def _any_points(path: Path, content: bytes) -> Floats:
    """Old stores have no step, and a point that is tied to a data set has two more fields."""
    points = []
    for number, line in enumerate(content.splitlines(), 1):
        if fields := line.split():
            try:
                time, value, step = map(float, [*fields, b"0"][:3])
            except ValueError:
                raise InputError(f'{path}, line {number}: this is not "time value step"; delete it') from None
            points.append((time, value, step))
    return np.array(points).reshape(-1, 3)


READER = LogReader(_claims, _read)
