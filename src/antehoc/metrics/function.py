"""Any function of arrays, such as one of scikit-learn's, as a metric."""

import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc.errors import InputError
from antehoc.expression.formula import is_metric
from antehoc.metrics.metric import Metric
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.measures import Measure, Rows

if TYPE_CHECKING:
    from polars import Series


def name_of(function: Callable[..., Any]) -> str:
    """What a formula calls it.

    >>> name_of(np.ptp), name_of(lambda scores: 0), name_of(np.mean)
    ('ptp', 'metric', 'metric')
    """
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if re.fullmatch(r"[^\W\d]\w*", name) and is_metric(name) else "metric"


def from_function(function: Callable[..., Any]) -> Metric:
    """It is called as `function(references, predictions)`, or `function(scores)`, on every resample.

    Its columns stay in this object, and a row keeps only its place in them. So it cannot enter a record.
    """
    caller = _Caller(function)
    return Metric(caller.count, "anything", None, ("call", "row"), caller.measuring)


class _Caller:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, name_of(function)
        self._columns: list[list[Any]] = []

    def count(self, *columns: "Series") -> dict[str, Any]:
        self._columns.append([_array(column) for column in reversed(columns)])
        size = len(columns[0])
        return {"call": np.full(size, len(self._columns) - 1), "row": np.arange(size)}

    def measuring(self, rows: Rows, /, call: Floats, row: Floats) -> Measure:
        columns = [column[row.astype(np.intp)] for column in self._columns[int(call[0])]]

        def measure(weights: Floats) -> Floats:
            return np.array([self._weighed(columns, each[rows.block]) for each in weights])

        return measure

    def _weighed(self, columns: list[Any], weights: Floats) -> float:
        times: Codes = weights.astype(np.intp)
        if np.array_equal(times, weights):
            return self._value([column.repeat(times, axis=0) for column in columns], whole=times.all())
        if "sample_weight" not in inspect.signature(self._function).parameters:
            raise InputError(f"these rows have weights, so {self._name} must take `sample_weight`")
        held = weights > 0
        return self._value([column[held] for column in columns], held.all(), sample_weight=weights[held])

    def _value(self, columns: list[Any], whole: Any, **options: Any) -> float:
        try:
            value = self._function(*columns, **options)
        except Exception as error:  # the user's function can fail in any way
            where = "the data" if whole else "a resample; if it has no value there, let it return NaN"
            raise InputError(f"{self._name} raised {type(error).__name__} on {where}: {error}") from error
        if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
            raise InputError(f"{self._name} must return one number, not {value!r:.60}")
        return float(value)


def _array(column: "Series") -> Any:
    """Lists of one length, such as each class's probability, become a matrix."""
    values = column.to_numpy()
    if column.dtype.is_nested() and values.ndim == 1 and len({np.shape(each) for each in values}) == 1:
        return np.stack(list(values))
    if column.dtype.is_float() and np.all((values % 1 == 0) & (np.abs(values) < 2**53)):
        return values.astype(np.int64)  # classes, which were given as an array of whole numbers
    return values.astype(str) if column.dtype == str else values
