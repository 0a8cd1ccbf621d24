"""`antehoc.estimate`: one contrast with its interval, from data in memory or in files."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc import stats
from antehoc.errors import InputError, listed
from antehoc.expression.formula import AGGREGATES, aggregates, arms
from antehoc.expression.parser import parse
from antehoc.expression.tree import Apply, Constant, Node, names, walk
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.arguments import analysis_from
from antehoc.verdict.contrasts import estimate_all, resampling_of
from antehoc.verdict.outcome import Estimate
from antehoc.verdict.sample import Sample

if TYPE_CHECKING:
    import polars as pl

__all__ = ["analysis_from", "estimate"]

_NAME = "estimate"
_POSITION = "#"
_ARM = "#arm"


def estimate(
    data: Any,
    value: str,
    *,
    interval: stats.Method = "calibrated",
    level: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    draws: stats.Draws = stats.FAST_DRAWS,
    **table: Any,
) -> Estimate:
    """The value of an expression over aggregates, with its interval.

    `data` is one table (a frame, a path or a list of records), or a mapping from names to:

    - arrays of equal length, which are paired by position and written `mean(b) - mean(a)`;
    - `{id: score}` mappings or pandas series, which are paired by id and written the same way;
    - tables, which are paired by `unit` and written `mean(b.correct) - mean(a.correct)`.

    Other keywords are those of a plan's `[results]`: `arm`, `unit`, `cluster`, `missing` and so on.

    >>> before, after = [10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]
    >>> gain = estimate({"a": before, "b": after}, "mean(b) - mean(a)")
    >>> round(gain.value, 2), gain.low > 0
    (1.04, True)
    """
    inference = {"interval": interval, "level": level, "resamples": resamples, "seed": seed, "draws": draws}

    def analysis(**design: Any) -> Analysis:
        plain = {key: _plain(given) for key, given in inference.items()}
        results = {LONE_TABLE: design | table}
        return analysis_from({"results": results, "contrast": {_NAME: {"value": value}}, "inference": plain})

    try:
        if not table and (arrays := _numeric_arrays(data, parse(value))):
            return _from_arrays(analysis(unit=_POSITION), arrays)
        from antehoc.verdict.decision import decide

        rows, design = _as_table(data, by_arm=bool(arms(parse(value))), given=table)
        if rows.is_empty():
            raise InputError("the data have no rows")
        return decide(analysis(**design), {LONE_TABLE: rows}).contrasts[_NAME]
    except InputError as error:
        error.args = (_without_plan_keys(str(error)),)
        raise


def _plain(given: Any) -> Any:
    return given.item() if isinstance(given, np.generic) else given


def _without_plan_keys(message: str) -> str:
    for prefix in (f"contrast.{_NAME}.value: ", "results: ", "results.", "results.", "inference."):
        message = message.removeprefix(prefix)
    return message


def _numeric_arrays(data: Any, formula: Node) -> dict[str, Any] | None:
    """The arrays, if they are so plain that there is nothing to pair: this skips importing Polars."""
    read = names(formula)
    if not isinstance(data, Mapping) or any(name.owner or name.name not in data for name in read):
        return None
    needs_table = (
        (isinstance(node, Constant) and isinstance(node.value, str))
        or (isinstance(node, Apply) and node.operator == "worst")
        for node in walk(formula)
    )
    if names(formula, AGGREGATES) or any(needs_table):
        return None
    columns = {name.name: data[name.name] for name in read}
    if not all(type(column) in (list, tuple, np.ndarray) for column in columns.values()):
        return None
    arrays = {name: _flat(name, column) for name, column in columns.items()}
    _check_lengths(arrays)
    clean = all(
        len(array) and array.dtype.kind in "biuf" and not np.isnan(array).any() for array in arrays.values()
    )
    return arrays if clean else None


def _from_arrays(analysis: Analysis, arrays: dict[str, Any]) -> Estimate:
    formula = analysis.formula(_NAME)
    scores: dict[Node, Any] = {
        name: arrays[name.name].astype(np.float64, copy=False) for name in names(formula)
    }
    sample = Sample(stats.Design(len(next(iter(arrays.values())))), scores)
    found = estimate_all(analysis, {_NAME: formula}, sample, resampling_of(analysis), [_NAME])[_NAME]
    return replace(
        found, aggregates={part.span.text: sample.aggregate_value(part) for part in aggregates(formula)}
    )


def _as_table(data: Any, by_arm: bool, given: dict[str, Any]) -> tuple["pl.DataFrame", dict[str, Any]]:
    """The rows, and what their form implies about arm and unit."""
    import polars as pl

    if not isinstance(data, Mapping):
        rows = _frame(data)
    elif by_arm and "arm" not in given:
        frames = [_frame(part).with_columns(pl.lit(str(arm)).alias(_ARM)) for arm, part in data.items()]
        return pl.concat(frames or [pl.DataFrame()], how="diagonal_relaxed"), {"arm": _ARM}
    elif any(map(_has_ids, data.values())):
        return _joined_by_id(data), {"unit": "id"}
    else:
        rows = _frame(data)
    if by_arm or "unit" in given:
        return rows, {}
    return rows.with_row_index(_POSITION), {"unit": _POSITION}


def _frame(data: Any) -> "pl.DataFrame":
    import polars as pl

    from antehoc.results.reading import read_rows

    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if isinstance(data, str | os.PathLike):
        return read_rows(Path(data))
    if _is_pandas(data, "DataFrame"):
        named_index = any(name is not None and name not in data.columns for name in data.index.names)
        data = dict((data.reset_index() if named_index else data).items())
    if isinstance(data, Mapping):
        columns = {str(name): _column(str(name), values) for name, values in data.items()}
        _check_lengths(columns)
        return pl.DataFrame(columns)
    if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return _frame({key: [row.get(key) for row in data] for key in keys})
    raise InputError(
        f'a {type(data).__name__} is not a table; give a frame, a path, or named arrays like {{"a": scores}}'
    )


def _column(name: str, values: Any) -> "pl.Series":
    import polars as pl

    if isinstance(values, pl.Series):
        return values.alias(name)
    if _is_pandas(values, "Series") and values.hasnans:
        values = values.astype(object).where(values.notna(), None)
    array = _flat(name, values)
    if array.dtype.kind in "biuf":
        return pl.Series(name, array)
    return pl.Series(
        name,
        [_plain(item) for item in (values if isinstance(values, list) else array.tolist())],
        strict=False,
    )


def _flat(name: str, values: Any) -> Any:
    try:
        array = np.asarray(values.tolist() if isinstance(values, np.ma.MaskedArray) else values)
    except ValueError:
        array = np.empty((0, 0))
    if array.ndim != 1:
        raise InputError(f'"{name}" must be a flat sequence with one value for each unit')
    return array


def _joined_by_id(data: Mapping[Any, Any]) -> "pl.DataFrame":
    from antehoc.results.ids import as_text

    if bare := [name for name, column in data.items() if not _has_ids(column)]:
        raise InputError(f"{listed(bare)} has no ids to pair by; give ids for all the scores, or for none")
    joined = None
    for name, scores in data.items():
        ids = as_text(_column("id", list(scores.keys())))
        if ids.is_duplicated().any():
            raise InputError(f'"{name}" has the id "{ids.filter(ids.is_duplicated())[0]}" more than once')
        if name == "id":
            raise InputError('scores cannot be named "id"')
        values = list(scores.values()) if isinstance(scores, Mapping) else scores
        frame = ids.to_frame().with_columns(_column(str(name), values))
        joined = frame if joined is None else joined.join(frame, on="id", how="full", coalesce=True)
    assert joined is not None
    return joined


def _has_ids(column: Any) -> bool:
    return isinstance(column, Mapping) or _is_pandas(column, "Series")


def _is_pandas(data: Any, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def _check_lengths(columns: Mapping[str, Any]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f'"{name}" has {len(column):,}' for name, column in columns.items())
        raise InputError(f"arrays are paired by position, so they need one length: {lengths}")
