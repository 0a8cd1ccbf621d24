"""Curves that a caller already holds: lists, arrays, dicts and frames."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.curves.choice import Wanted
from antehoc.curves.logs.log import Kind, Log
from antehoc.curves.logs.table_files import columns_frame
from antehoc.curves.logs.tables import table_logs
from antehoc.curves.series import Series
from antehoc.errors import InputError
from antehoc.plan.gate import looks_like_score, words
from antehoc.sheets.formats import frame_sheet
from antehoc.sheets.records import from_records, is_collection

_PANDAS_NOTE = "pandas has NaN for a blank too; if those are blanks, drop them or pass the file"


def memory_logs(curves: Any, name: str, wanted: Wanted) -> list[Log]:
    """The runs in a curve, a table, or a dict or list of either."""
    if isinstance(curves, pl.DataFrame | pl.LazyFrame):
        return table_logs(frame_sheet(curves.lazy().collect()).frame, name or "run")
    if hasattr(curves, "columns") and hasattr(curves, "reset_index"):
        return _pandas_logs(curves, name or "run")
    if isinstance(curves, Mapping):
        if _names_series(curves, wanted):
            columns = {str(key): _numbers(values, f"{name}{key}") for key, values in curves.items()}
            return table_logs(columns_frame(Path(name), columns), name or "run")
        runs = {_run_name(key): run for key, run in curves.items()}
    else:
        items = _items(curves, name)
        if items and all(map(_is_record, items)):
            return table_logs(from_records(Path(name), items).frame, name or "run")
        if not any(map(is_collection, items)):
            return [_bare_log(items, name or "run", wanted)]
        runs = {f"run {number}": run for number, run in enumerate(items, 1)}
    named = {f"{name}/{key}".lstrip("/"): run for key, run in runs.items()}
    return [log for key, run in named.items() for log in memory_logs(run, key, wanted)]


def _names_series(curves: Mapping[Any, Any], wanted: Wanted) -> bool:
    """Whether a dict's keys are the series of one run, rather than the names of several."""
    keys = [key for key, value in curves.items() if isinstance(key, str) and not isinstance(value, Mapping)]
    return any(key in wanted.metrics or "loss" in words(key) or looks_like_score(key) for key in keys)


def _is_record(item: Any) -> bool:
    return isinstance(item, Mapping) and not any(map(is_collection, item.values()))


def _run_name(key: object) -> str:
    return f"{key[0]}/seed={key[1]}" if isinstance(key, tuple) and len(key) == 2 else str(key)


def _bare_log(items: list[Any], name: str, wanted: Wanted) -> Log:
    """Plain numbers are whichever series the caller says they are."""
    metric = (
        wanted.metrics[0] if wanted.metrics else "val_accuracy" if wanted.higher_is_better else "val_loss"
    )
    points = {step: value for step, value in enumerate(_numbers(items, name)) if value is not None}
    series = Series.logged(metric if wanted.metrics else "values", list(points.values()), list(points))
    return Log(name, Kind.STEPPED_TABLE, [metric], lambda _: series)


def _pandas_logs(frame: Any, name: str) -> list[Log]:
    frame = frame.reset_index() if any(frame.index.names) else frame
    columns = {str(column): frame[column].tolist() for column in frame.columns}
    notes = (_PANDAS_NOTE,) if frame.isna().any(axis=None) else ()
    return [replace(log, notes=notes) for log in table_logs(columns_frame(Path(name), columns), name)]


def _items(curves: Any, name: str) -> list[Any]:
    if not is_collection(curves):
        raise InputError(f"{name or 'curves'}: expected a curve or a path, not {type(curves).__name__}")
    return curves.tolist() if hasattr(curves, "tolist") else list(curves)


def _numbers(values: Any, name: str) -> list[float | None]:
    items = _items(values, name)
    try:
        return [None if value is None else float(value) for value in items]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: every point must be a number or None ({error})") from None
