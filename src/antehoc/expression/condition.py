"""Conditions on single values, read from left to right and no further than needed."""

import math
import operator
from collections.abc import Callable

from antehoc.expression.formula import FUNCTIONS, TESTS, check_calls, check_text
from antehoc.expression.parser import parse
from antehoc.expression.tree import CONNECTIVES, Apply, Constant, Name, Node, rewrite, walk

Value = bool | float | str
Lookup = Callable[[Name], Value]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXACT: dict[str, Callable[..., float]] = {  # Python and NumPy round these alike
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "neg": operator.neg,
    "abs": abs,
}


class Undefined(Exception):
    """A condition reached something that has no value. The message is the cause."""


def check_condition(condition: Node, functions: frozenset[str] = FUNCTIONS) -> None:
    """Refuse an unknown function, and a number or text where true or false is needed."""
    check_calls(condition, functions)
    joined = (node for node in walk(condition) if isinstance(node, Apply) and node.operator in CONNECTIVES)
    for part in [condition, *(argument for node in joined for argument in node.arguments)]:
        match part:
            case Constant(value=bool()) | Name(owner=None) | Apply("defined"):
                pass
            case Apply(name) if name in TESTS:
                pass
            case _:
                raise part.span.fault("this is not true or false", "compare it with something")


def parse_filter(source: str) -> Node:
    """A condition on rows. It has no arms, so `metadata.split` is one column, as logs name them."""

    def joined(node: Node) -> Node | None:
        if isinstance(node, Name) and node.owner:
            return Name(None, f"{node.owner}.{node.name}", node.span)
        return None

    condition = rewrite(parse(source), joined)
    check_condition(condition)
    check_text(condition)
    return condition


def truth(node: Node, lookup: Lookup) -> bool:
    """Whether a condition holds. Raises `Undefined` if it reaches a value that is not there."""
    value = _value(node, lookup)
    if not isinstance(value, bool):
        raise Undefined(f"{node.span.text} is {value!r}, not true or false")
    return value


def clauses(condition: Node) -> tuple[Node, ...]:
    """The parts that must all hold."""
    if isinstance(condition, Apply) and condition.operator == "and":
        return tuple(clause for part in condition.arguments for clause in clauses(part))
    return (condition,)


def _value(node: Node, lookup: Lookup) -> Value:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Name):
        return lookup(node)
    first, *rest = node.arguments
    match node.operator:
        case "and":
            return all(truth(part, lookup) for part in node.arguments)
        case "or":
            return any(truth(part, lookup) for part in node.arguments)
        case "not":
            return not truth(first, lookup)
        case "defined":
            return _is_defined(first, lookup)
        case "==" | "in":
            return any(_equal(first, other, lookup) for other in rest)
        case "!=":
            return not _equal(first, rest[0], lookup)
    return _calculated(node, [_number(argument, lookup) for argument in node.arguments])


def _calculated(step: Apply, arguments: list[float]) -> Value:
    if step.operator in _ORDERS and not any(map(math.isnan, arguments)):
        return _ORDERS[step.operator](*arguments)  # most rules do no more, and NumPy is slow on one number
    if step.operator in _EXACT and math.isfinite(result := _EXACT[step.operator](*arguments)):
        return result

    from antehoc.expression.arithmetic import broken_step, operate

    result = float(operate(step.operator, *arguments))
    if math.isnan(result):
        raise Undefined(broken_step(step, arguments[-1]))
    return result


def _is_defined(node: Node, lookup: Lookup) -> bool:
    try:
        _value(node, lookup)
    except Undefined:
        return False
    return True


def _equal(left: Node, right: Node, lookup: Lookup) -> bool:
    one, other = _value(left, lookup), _value(right, lookup)
    if isinstance(one, str) != isinstance(other, str):
        raise Undefined(f"{left.span.text} is {one!r}, which cannot be compared with {other!r}")
    return one == other


def _number(node: Node, lookup: Lookup) -> float:
    value = _value(node, lookup)
    if isinstance(value, str):
        raise Undefined(f"{node.span.text} is the text {value!r}, not a number")
    return float(value)
