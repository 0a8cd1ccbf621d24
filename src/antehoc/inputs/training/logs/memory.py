"""Curves that a caller already holds: lists, arrays, dicts and frames."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.objects import as_builtin, as_frame, is_pandas
from antehoc.inputs.tables.formats import frame_table
from antehoc.inputs.tables.records import is_collection
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.logs.columns import WANDB_ROW
from antehoc.inputs.training.logs.log import Log
from antehoc.inputs.training.logs.table_files import columns_frame
from antehoc.inputs.training.logs.tables import record_logs, table_logs
from antehoc.inputs.training.series import UNNAMED, Points
from antehoc.metrics.words import looks_like_score, words


def memory_logs(curves: Any, name: str, wanted: Wanted) -> list[Log]:
    """The runs in a curve, a table, or a dict or list of either."""
    if (frame := as_frame(curves)) is not None:
        frame = _with_blanks(frame) if is_pandas(curves) else frame
        return table_logs(frame_table(frame).frame, name or "run")
    if isinstance(curves, Mapping):
        if _names_series(curves, wanted):
            columns = {str(key): _numbers(values, f"{name}{key}") for key, values in curves.items()}
            return table_logs(columns_frame(Path(name), columns), name or "run")
        runs = {_run_name(key): run for key, run in curves.items()}
    else:
        items = _items(curves, name)
        if items and all(map(_is_record, items)):
            return record_logs(Path(name), items, name or "run")
        if not any(map(is_collection, items)):
            return _bare_logs(curves, items, name or "run", wanted)
        runs = {f"run {number}": run for number, run in enumerate(items, 1)}
    named = {f"{name}/{key}".lstrip("/"): run for key, run in runs.items()}
    return [log for key, run in named.items() for log in memory_logs(run, key, wanted)]


def _names_series(curves: Mapping[Any, Any], wanted: Wanted) -> bool:
    """Whether a dict's keys are the series of one run, rather than the names of several."""
    keys = [key for key, value in curves.items() if isinstance(key, str) and not isinstance(value, Mapping)]
    return any(key in wanted.metrics or "loss" in words(key) or looks_like_score(key) for key in keys)


def _is_record(item: Any) -> bool:
    return isinstance(item, Mapping) and (WANDB_ROW in item or not any(map(is_collection, item.values())))


def _run_name(key: object) -> str:
    return f"{key[0]}/seed={key[1]}" if isinstance(key, tuple) and len(key) == 2 else str(key)


def _bare_logs(curves: Any, items: list[Any], name: str, wanted: Wanted) -> list[Log]:
    """Plain numbers are whichever series the caller says they are, unless their own name is a score's."""
    metric = (
        wanted.metrics[0] if wanted.metrics else "val_accuracy" if wanted.higher_is_better else "val_loss"
    )
    own = str(getattr(curves, "name", ""))
    shown = metric if wanted.metrics else own if looks_like_score(own) else UNNAMED
    if items and is_pandas(curves):
        logs = memory_logs(curves.to_frame("values"), name, wanted)
    else:
        logs = table_logs(pl.Series("values", _numbers(items, name), pl.Float64).to_frame(), name)

    def load(log: Log, _: str) -> Points:
        return log.load("values")

    return [replace(log, metrics=[metric], load=partial(load, log), shown=shown) for log in logs]


def _with_blanks(frame: pl.DataFrame) -> pl.DataFrame:
    """pandas has NaN for a blank too. It is one in a sparse column, and in that column's rows."""
    floats = frame.select(pl.selectors.float())
    is_wandbs = WANDB_ROW in frame.columns  # its `history()` gives a logged NaN as text
    sparse = [column.name for column in floats if is_wandbs or _is_sparse(column)]
    other_rows = pl.any_horizontal(False, *(floats[name].is_not_nan() for name in sparse))
    return frame.with_columns(
        pl.when((other_rows | (column.name in sparse)) & column.is_nan())
        .then(None)
        .otherwise(column)
        .alias(column.name)
        for column in floats
    )


def _is_sparse(column: pl.Series) -> bool:
    """Whether no more than every other row has a value, up to the last that does."""
    rows = column.is_not_nan().arg_true()
    return bool(len(rows) and 2 * len(rows) <= rows[-1] + 2)


def _items(curves: Any, name: str) -> list[Any]:
    if not is_collection(curves):
        raise InputError(f"{name or 'curves'}: expected a curve or a path, not {type(curves).__name__}")
    return list(as_builtin(curves))


def _numbers(values: Any, name: str) -> list[float | None]:
    items = _items(values, name)
    try:
        return [None if value is None else float(value) for value in items]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: every point must be a number or None ({error})") from None
