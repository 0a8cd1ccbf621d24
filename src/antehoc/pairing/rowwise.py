"""Expressions read row by row on a table. A blank, or whatever is undefined, is NaN."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from antehoc.errors import suggest
from antehoc.expression.arithmetic import operate
from antehoc.expression.formula import check_text
from antehoc.expression.tree import Apply, Constant, Name, Node, rewrite
from antehoc.inputs.ids import as_text
from antehoc.metrics.words import TRUTHS
from antehoc.plan.section import Scalar
from antehoc.stats.arrays import Floats


def with_facts(node: Node, columns: list[str], facts: Mapping[str, Scalar | None]) -> Node:
    """Put in the facts that a row-wise expression names, and check that all else is a column."""

    def resolve(part: Node) -> Node | None:
        if not isinstance(part, Name) or part.name in columns:
            return None
        if part.owner is None and part.name in facts:
            if (value := facts[part.name]) is None:
                raise part.span.fault(f'the fact "{part.name}" is undefined, so rows cannot be read by it')
            return Constant(value if isinstance(value, bool | str) else float(value), part.span)
        raise part.name_span.fault(f'there is no column "{part.name}"', suggest(part.name, columns))

    resolved = rewrite(node, resolve)
    check_text(resolved)
    return resolved


def select(rows: pl.DataFrame, where: Node) -> pl.DataFrame:
    """The rows on which a condition is known to hold."""
    return rows.filter(np.nan_to_num(evaluate(where, rows)) != 0)


def evaluate(node: Node, rows: pl.DataFrame) -> Floats:
    """One number for each row. A name is a column, whichever arm it is written with."""
    return np.broadcast_to(_numbers(node, rows), rows.height)


def holds_single_values(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration)


def is_blank(column: pl.Series) -> NDArray[np.bool_]:
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def _numbers(node: Node, rows: pl.DataFrame) -> Floats:
    match node:
        case Constant(value):
            return np.asarray(float(value))
        case Name():
            return _numeric_column(node, rows)
        case Apply("==" | "!=" | "in", (first, *others)):
            equal = reduce(np.maximum, (_equal(first, other, rows) for other in others))
            return 1 - equal if node.operator == "!=" else equal
        case _:
            return operate(node.operator, *(_numbers(argument, rows) for argument in node.arguments))


def _numeric_column(name: Name, rows: pl.DataFrame) -> Floats:
    column = _column(name, rows)
    numbers = _as_numbers(column)
    if numbers.null_count() > column.null_count():
        text = str(column.filter(numbers.is_null()).drop_nulls()[0])[:40]
        hint = f"to score it, compare: {name.span.text} == {text!r}"
        raise name.span.fault(f'the column "{name.name}" holds text, such as {text!r}', hint)
    return numbers.to_numpy()


def _column(name: Name, rows: pl.DataFrame) -> pl.Series:
    column = rows[name.name]
    if not holds_single_values(column):
        raise name.span.fault(f'the column "{name.name}" holds neither numbers nor text')
    return column


def _is_numeric(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)


def _as_numbers(column: pl.Series) -> pl.Series:
    if _is_numeric(column):
        return column.cast(pl.Float64)
    return column.cast(pl.String).str.to_lowercase().replace(TRUTHS).cast(pl.Float64, strict=False)


def _equal(left: Node, right: Node, rows: pl.DataFrame) -> Floats:
    """Equality that does not care whether ids were stored as text. A blank equals nothing."""
    if isinstance(left, Apply) or isinstance(right, Apply):
        return operate("==", _numbers(left, rows), _numbers(right, rows))
    sides = [
        _column(side, rows) if isinstance(side, Name) else pl.Series([side.value]) for side in (left, right)
    ]
    if all(side.dtype.is_integer() or not _is_numeric(side) for side in sides):
        same = as_text(sides[0]) == as_text(sides[1])
    else:
        same = _as_numbers(sides[0]).fill_nan(None) == _as_numbers(sides[1])
    return same.fill_null(False).cast(pl.Float64).to_numpy()
