"""Results that are already in memory: lists, arrays, dicts, pandas or Polars frames, Inspect's logs."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.evals.inspect_objects import (
    eval_log_source,
    is_eval_log,
    is_samples_frame,
    samples_frame_sources,
)
from antehoc.inputs.source import Source
from antehoc.inputs.tables import TypedTable
from antehoc.inputs.tables.formats import frame_table
from antehoc.inputs.tables.records import POSITION, is_collection, tabulate, to_column


def object_sources(name: str, given: Any, ids: Collection[str], *, by_index: bool) -> list[Source]:
    """Rows from one object. With `by_index`, even a pandas Series with the default index is keyed."""
    logs = given if isinstance(given, list | tuple) else [given]
    if logs and all(map(is_eval_log, logs)):
        return [eval_log_source(name, log) for log in logs]
    table = _table(name, given, ids, by_index)
    if is_samples_frame(table.frame):
        return samples_frame_sources(table.frame)
    return [Source.of(name, table)]


def as_frame(given: Any) -> pl.DataFrame | None:
    """A Polars or pandas frame as a Polars one, whose columns include a named index. NaN stays NaN."""
    if isinstance(given, pl.LazyFrame | pl.DataFrame):
        return given.lazy().collect()
    return _from_pandas(given) if is_pandas(given) and given.ndim == 2 else None


def has_own_index(given: Any) -> bool:
    """Whether this is a pandas object whose index says more than the order of its rows."""
    return is_pandas(given) and (
        any(given.index.names) or not given.index.equals(given.reset_index(drop=True).index)
    )


def _table(name: str, given: Any, ids: Collection[str], by_index: bool) -> TypedTable:
    if (frame := as_frame(given)) is not None:
        return frame_table(frame, ids)
    if is_pandas(given):
        return _series_table(given, ids, by_index)
    if isinstance(given, pl.Series):
        return _in_order(given)
    if isinstance(given, Mapping):
        return tabulate(name, {key: as_builtin(value) for key, value in given.items()}, ids)
    if not is_collection(given) or isinstance(given, Set):
        raise InputError(
            f"{name}: a {type(given).__name__} holds no scores in order; "
            "give a list, an array, {id: score}, a data frame or a path"
        )
    if type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind in "biuf":
        return _in_order(pl.Series(given.astype(np.float64)))
    values = as_builtin(given)
    if any(is_collection(value) and not isinstance(value, dict) for value in values[:1]):
        raise InputError(
            f"{name}: there are several values for each item; give one score each, "
            "or a frame with a row for each item and repeat"
        )
    return tabulate(name, values, ids)


def as_builtin(value: Any) -> Any:
    """Lists, dicts and Python's own numbers, in place of a library's."""
    if type(value) in (float, int, bool, str):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy, pandas and PyTorch; a masked value becomes None
        return value.tolist()
    if is_collection(value):
        return [item if isinstance(item, list) else as_builtin(item) for item in value]
    return value


def _in_order(scores: pl.Series) -> TypedTable:
    frame = scores.to_frame("score").with_row_index(POSITION).cast({POSITION: pl.Int64})
    return replace(frame_table(frame), bare=True)


def is_pandas(given: Any) -> bool:
    return hasattr(given, "iloc") and hasattr(given, "index")


def _series_table(series: Any, ids: Collection[str], by_index: bool) -> TypedTable:
    if not by_index:
        return _in_order(_pandas_column("score", series))
    if series.index.nlevels == 1:
        columns = [_pandas_column("id", series.index), _pandas_column("score", series)]
        return replace(frame_table(pl.DataFrame(columns)), bare=True)
    return frame_table(_from_pandas(series.to_frame(series.name or "score")), ids)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, since Polars' own conversion needs pyarrow."""
    named = {str(name): _pandas_column(str(name), column) for name, column in frame.items()}
    if len(named) < frame.shape[1]:
        raise InputError("two columns of the frame have the same name; give each its own")
    # A frame's unnamed index of numbers is what sorting or filtering left behind, not a set of ids.
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        for level, name in enumerate(frame.index.names):
            name = str(name or (f"level_{level}" if "id" in named else "id"))
            named.setdefault(name, _pandas_column(name, frame.index.get_level_values(level)))
    return pl.DataFrame(named)


def _pandas_column(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy())
    values = zip(column.tolist(), column.isna(), strict=True)
    return to_column(name, [None if absent else value for value, absent in values])
