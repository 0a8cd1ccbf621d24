"""Results that are already in memory: lists, arrays, dicts, and pandas or Polars frames."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.source import Source
from antehoc.inputs.tables import Sheet
from antehoc.inputs.tables.formats import frame_sheet
from antehoc.inputs.tables.records import POSITION, is_collection, tabulate, to_column


def object_source(name: str, given: Any, ids: Collection[str], *, by_index: bool) -> Source:
    """Rows from one object. With `by_index`, even a pandas Series with the default index is keyed."""
    return Source.of(name, _sheet(name, given, ids, by_index))


def has_own_index(given: Any) -> bool:
    """Whether this is a pandas object whose index says more than the order of its rows."""
    return _is_pandas(given) and (
        any(given.index.names) or not given.index.equals(given.reset_index(drop=True).index)
    )


def _sheet(name: str, given: Any, ids: Collection[str], by_index: bool) -> Sheet:
    if isinstance(given, pl.LazyFrame | pl.DataFrame):
        return frame_sheet(given.lazy().collect(), ids)
    if _is_pandas(given):
        return _pandas_sheet(given, ids, by_index)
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
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy, pandas and PyTorch; a masked value becomes None
        return value.tolist()
    if is_collection(value):
        return [item if isinstance(item, list) else as_builtin(item) for item in value]
    return value


def _in_order(scores: pl.Series) -> Sheet:
    frame = scores.to_frame("score").with_row_index(POSITION).cast({POSITION: pl.Int64})
    return replace(frame_sheet(frame), bare=True)


def _is_pandas(given: Any) -> bool:
    return hasattr(given, "iloc") and hasattr(given, "index")


def _pandas_sheet(given: Any, ids: Collection[str], by_index: bool) -> Sheet:
    """Column by column, since Polars' own conversion needs pyarrow."""
    is_series = given.ndim == 1
    if is_series and not by_index:
        return _in_order(_pandas_column("score", given))
    if is_series and given.index.nlevels == 1:
        columns = [_pandas_column("id", given.index), _pandas_column("score", given)]
        return replace(frame_sheet(pl.DataFrame(columns)), bare=True)
    table = given.to_frame(given.name or "score") if is_series else given
    named = {str(name): _pandas_column(str(name), column) for name, column in table.items()}
    if len(named) < table.shape[1]:
        raise InputError("two columns of the frame have the same name; give each its own")
    # A frame's unnamed index of numbers is what sorting or filtering left behind, not a set of ids.
    if any(given.index.names) or given.index.dtype.kind not in "iu":
        for level, name in enumerate(given.index.names):
            name = str(name or (f"level_{level}" if "id" in named else "id"))
            named.setdefault(name, _pandas_column(name, given.index.get_level_values(level)))
    return frame_sheet(pl.DataFrame(named), ids)


def _pandas_column(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy())
    cells = zip(column.tolist(), column.isna(), strict=True)
    return to_column(name, [None if absent else value for value, absent in cells])
