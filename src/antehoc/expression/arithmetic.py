"""Arithmetic on numbers and arrays. Whatever is undefined becomes NaN and stays NaN."""

from collections.abc import Callable, Container, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antehoc.expression.tree import Apply, Constant, Node, walk

Known = Mapping[Any, ArrayLike]  # node → its value


def _test(compare: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *sides: np.where(reduce(np.logical_or, map(np.isnan, sides)), np.nan, compare(*sides))


def _connective(decisive: bool) -> Callable[..., Any]:
    """One decisive part settles the matter, even beside an undefined one."""

    def join(*parts: ArrayLike) -> Any:
        unknown = [np.isnan(part) for part in parts]
        settling = [
            ~gap & (np.not_equal(part, 0) == decisive) for part, gap in zip(parts, unknown, strict=True)
        ]
        unsettled = np.where(reduce(np.logical_or, unknown), np.nan, not decisive)
        return np.where(reduce(np.logical_or, settling), decisive, unsettled)

    return join


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": lambda base, power: np.where(np.isnan(base + power), np.nan, np.power(base, power)),
    "neg": np.negative,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "in": _test(lambda value, *choices: reduce(np.logical_or, (value == choice for choice in choices))),
    "not": _test(np.logical_not),
    "and": _connective(decisive=False),
    "or": _connective(decisive=True),
}


def operate(operator: str, *arguments: ArrayLike) -> NDArray[np.float64]:
    # An infinity could turn finite again, as in 1 / (1 / 0), and hide the fault.
    with np.errstate(all="ignore"):
        result = _OPERATIONS[operator](*arguments)
    return np.where(np.isinf(result), np.nan, result)


def calculate(node: Node, known: Known) -> NDArray[np.float64]:
    """The value of a tree, given those of its names and aggregates."""
    if isinstance(node, Constant):
        return np.asarray(float(node.value))
    if not isinstance(node, Apply) or node.operator not in _OPERATIONS or node in known:
        return np.asarray(known[node], dtype=np.float64)
    return operate(node.operator, *(calculate(argument, known) for argument in node.arguments))


def why_undefined(node: Node, known: Known) -> str:
    """Name the innermost step that gives NaN."""
    if isinstance(node, Apply) and node not in known:
        for argument in node.arguments:
            if np.isnan(calculate(argument, known)).any():
                return why_undefined(argument, known)
        return broken_step(node, calculate(node.arguments[-1], known))
    return f"{node.span.text} is not a finite number"


def broken_step(step: Apply, last_argument: ArrayLike) -> str:
    """Why an operation on finite arguments has no finite result."""
    last = step.arguments[-1].span.text
    if step.operator == "/" and np.any(np.equal(last_argument, 0)):
        return f"the denominator {last} is zero"
    if step.operator == "log":
        return f"{last} is not positive, so it has no logarithm"
    if step.operator == "sqrt":
        return f"{last} is negative, so it has no square root"
    return f"{step.span.text} is not a finite number"


def poles(node: Node, stop: Container[str]) -> list[Node]:
    """The terms at whose zero the tree's value is unbounded: the factors of its denominators."""
    found: list[Node] = []
    for step in (part for part in walk(node, stop) if isinstance(part, Apply)):
        match step.operator, step.arguments:
            case ("/", (_, below)) | ("**", (below, Apply("neg"))):
                found.extend(_factors(below))
    return list(dict.fromkeys(found))


def _factors(node: Node) -> list[Node]:
    match node:
        case Constant():
            return []
        case Apply("*", (left, right)):
            return _factors(left) + _factors(right)
        case Apply("/" | "**" | "abs" | "neg" | "sqrt", (first, *_)):
            return _factors(first)
    return [node]
