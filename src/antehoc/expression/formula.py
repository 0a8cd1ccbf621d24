"""The shape of a contrast: row-wise arithmetic inside aggregates, and plain arithmetic around them."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace

from antehoc.errors import suggest
from antehoc.expression.tree import (
    COMPARISONS,
    CONNECTIVES,
    Apply,
    Constant,
    Name,
    Node,
    names,
    rewrite,
    walk,
)

# Function → how it is written, which also gives its number of arguments.
_AGGREGATE_FORMS = {
    "mean": "mean(x)",
    "median": "median(x)",
    "iqm": "iqm(x)",
    "var": "var(x)",
    "quantile": "quantile(x, 0.9)",
    "corr": "corr(x, y)",
    "worst": "worst(x, group)",
    "prob_higher": "prob_higher(x, y)",
}
_FORMS = _AGGREGATE_FORMS | {
    "log": "log(x)",
    "exp": "exp(x)",
    "sqrt": "sqrt(x)",
    "abs": "abs(x)",
    "min": "min(x, y)",
    "max": "max(x, y)",
    "defined": "defined(x)",
}
FUNCTIONS = frozenset({"log", "exp", "sqrt", "abs", "min", "max"})
EQUALITIES = frozenset({"==", "!=", "in"})
TESTS = COMPARISONS | CONNECTIVES | {"in"}
_OPERATORS = TESTS | {"+", "-", "*", "/", "**", "neg"}
BUILT_IN = frozenset({*_AGGREGATE_FORMS, *FUNCTIONS})


def is_metric(operator: str) -> bool:
    """Whether only the table of metrics could say what this is."""
    return operator not in _FORMS and operator not in _OPERATORS


class _Chosen(Container[str]):
    """The operators that are metrics, and some more."""

    def __init__(self, more: Container[str] = ()) -> None:
        self._more = more

    def __contains__(self, operator: object) -> bool:
        return operator in self._more or is_metric(str(operator))


METRIC_CALLS = _Chosen()
AGGREGATES = _Chosen(_AGGREGATE_FORMS)


def check_calls(node: Node, allowed: frozenset[str], *, metrics: bool = False) -> None:
    """Refuse a function that is unknown here, or is given the wrong number of arguments."""
    for call in walk(node):
        if (
            not isinstance(call, Apply)
            or call.operator in _OPERATORS
            or (metrics and is_metric(call.operator))
        ):
            continue
        name, count = call.operator, len(call.arguments)
        if name not in allowed:
            word = replace(call.span, end=call.span.start + len(name))
            if name in _AGGREGATE_FORMS:
                raise word.fault(f"{name} belongs in a contrast", "give it a [contrast.NAME] of its own")
            raise word.fault(f'there is no function "{name}"', suggest(name, sorted(allowed)))
        needed = _FORMS[name].count(",") + 1
        if count < needed or (count > needed and name not in ("min", "max")):
            raise call.span.fault(f"{name} has the wrong number of arguments", f"write {_FORMS[name]}")


def check_formula(formula: Node, has_arms: bool) -> None:
    """Refuse anything that stands on the wrong side of an aggregate."""
    check_calls(formula, BUILT_IN, metrics=True)
    for node in walk(formula, stop=AGGREGATES):
        match node:
            case Name(owner=str()):
                raise node.span.fault("a column needs an aggregate", f"write mean({node.span.text})")
            case Constant(value=str()):
                raise node.span.fault("a contrast is a number, not text")
            case Apply(operator) if operator in TESTS:
                raise node.span.fault("a comparison belongs inside an aggregate, or in a verdict's rule")
            case Apply(operator) if operator in AGGREGATES:
                _check_aggregate(node, has_arms)
    if not aggregates(formula):
        raise formula.span.fault("a contrast needs an aggregate", "such as mean(new.score) - mean(old.score)")


def _check_aggregate(call: Apply, has_arms: bool) -> None:
    for inner in (found for argument in call.arguments for found in aggregates(argument)):
        raise inner.span.fault(f"{inner.operator} cannot stand inside {call.operator}")
    if not (read := names(call)):
        raise call.span.fault(f"{call.operator} reads no column", "an odd name goes in `backticks`")
    if has_arms and not arms(call):
        raise read[0].span.fault(
            "the table has arms, so a column needs one", f"write ARM.{read[0].span.text}"
        )
    for name in read:
        if name.owner is not None and not has_arms:
            raise name.owner_span.fault(
                "the table has no arms", f"set `arm`, or write `{name.span.text}` for a column"
            )
    check_text(call)
    if is_metric(call.operator):
        _check_metric(call, has_arms)
    match call.operator, call.arguments[-1]:
        case "quantile", Constant(value=float(share)) if 0 <= share <= 1:
            pass
        case "quantile", share_node:
            raise share_node.span.fault("a quantile is a number from 0 to 1")
        case "worst", by if not isinstance(by, Name):
            raise by.span.fault("the groups are named by one column")


def _check_metric(call: Apply, has_arms: bool) -> None:
    for argument in call.arguments:
        if not names(argument) or len(arms(argument)) > 1:
            raise argument.span.fault(f"each argument of {call.operator} reads columns of one arm")
    if has_arms and not arms(first := call.arguments[0]):
        raise first.span.fault("the table has arms, so a column needs one", f"write ARM.{first.span.text}")


def check_text(node: Node) -> None:
    """In a row, text can only be tested for equality with a column."""
    if isinstance(node, Constant) and isinstance(node.value, str):
        raise node.span.fault("this is text, not true or false")
    for step in (part for part in walk(node) if isinstance(part, Apply)):
        texts = [
            side for side in step.arguments if isinstance(side, Constant) and isinstance(side.value, str)
        ]
        calculated = any(isinstance(side, Apply) for side in step.arguments)
        if texts and (calculated or step.operator not in EQUALITIES or len(arms(step)) > 1):
            raise texts[0].span.fault("text can only be compared with a column, by ==, != or in")


def aggregates(formula: Node) -> list[Apply]:
    """The distinct aggregates, from left to right."""
    found = (node for node in walk(formula, stop=AGGREGATES) if isinstance(node, Apply))
    return list(dict.fromkeys(node for node in found if node.operator in AGGREGATES))


def probabilities(formula: Node) -> list[Apply]:
    """Its calls of `prob_higher`, the one aggregate that sets unpaired arms against each other."""
    return [call for call in aggregates(formula) if call.operator == "prob_higher"]


def operands(aggregate: Apply) -> tuple[Node, ...]:
    """The arguments that hold a number for each unit: not a quantile's share, nor `worst`'s groups."""
    return aggregate.arguments[:1] if aggregate.operator in ("quantile", "worst") else aggregate.arguments


def arms(node: Node) -> list[str]:
    return list(dict.fromkeys(name.owner for name in names(node) if name.owner is not None))


def without_arms(node: Node) -> Node:
    return rewrite(node, lambda part: replace(part, owner=None) if isinstance(part, Name) else None)


def text_names(node: Node) -> list[Name]:
    """Names that may stand for text: those that are tested as they stand, and `worst`'s groups.

    Not those inside a metric, of which only the counts are needed.
    """
    found: list[Node] = []
    for call in (part for part in walk(node, METRIC_CALLS) if isinstance(part, Apply)):
        if call.operator == "worst":
            found.append(call.arguments[-1])
        elif call.operator in TESTS:
            found.extend(call.arguments)
    return [part for part in found if isinstance(part, Name)]


@dataclass(frozen=True)
class Linear:
    """`offset + Σ coefficient × aggregate`."""

    coefficients: dict[Apply, float]
    offset: float = 0.0

    @property
    def of_means(self) -> bool:
        return all(aggregate.operator == "mean" for aggregate in self.coefficients)

    def times(self, factor: float) -> "Linear":
        return Linear({key: factor * value for key, value in self.coefficients.items()}, factor * self.offset)

    def plus(self, other: "Linear") -> "Linear":
        keys = self.coefficients | other.coefficients
        summed = {key: self.coefficients.get(key, 0.0) + other.coefficients.get(key, 0.0) for key in keys}
        return Linear(summed, self.offset + other.offset)


def linear(node: Node) -> Linear | None:
    """The formula as a weighted sum of aggregates, if it is one."""
    if isinstance(node, Constant):
        return Linear({}, float(node.value))
    if isinstance(node, Name):
        return None
    if node.operator in AGGREGATES:
        return Linear({node: 1.0})
    match node.operator, [linear(argument) for argument in node.arguments]:
        case "neg", [Linear() as only]:
            return only.times(-1)
        case "+", [Linear() as left, Linear() as right]:
            return left.plus(right)
        case "-", [Linear() as left, Linear() as right]:
            return left.plus(right.times(-1))
        case "*", [Linear() as left, Linear() as right] if not (left.coefficients and right.coefficients):
            return left.times(right.offset) if left.coefficients else right.times(left.offset)
        case "/", [Linear() as left, Linear() as right] if right.offset and not right.coefficients:
            return left.times(1 / right.offset)
    return None


def is_ratio(formula: Node) -> bool:
    """Whether it divides or exponentiates aggregates, and takes no difference or logarithm of the result."""
    match formula:
        case Apply("exp"):
            return True
        case Apply("/", (above, below)) if aggregates(below):
            steps = (step for step in walk(above, stop=AGGREGATES) if isinstance(step, Apply))
            return not any(step.operator in ("-", "neg", "log") for step in steps)
        case Apply("*" | "/" | "**" | "sqrt", arguments):
            return any(map(is_ratio, arguments))
    return False


def no_effect(formula: Node) -> float | None:
    """The formula's value when all its arms score alike, if that is a constant: 0 or 1, as a rule.

    >>> from antehoc.expression.parser import parse
    >>> no_effect(parse("mean(b.x) - mean(a.x)")), no_effect(parse("mean(b.x) / mean(a.x)"))
    (0.0, 1.0)
    """
    alike = without_arms(formula)
    leaves = dict.fromkeys([*aggregates(alike), *names(alike, stop=AGGREGATES)])
    match alike:
        case Apply(operator="-", arguments=(left, right)) if left == right and left in leaves:
            return 0.0  # the usual formula, settled without loading NumPy
    from antehoc.expression.arithmetic import calculate

    def probed(start: float) -> float:
        # Two starts give values in different proportions, so only a true identity gives one result.
        values = {leaf: 1 / (start + at) for at, leaf in enumerate(leaves)}
        return float(calculate(alike, values | dict.fromkeys(probabilities(alike), 0.5)))

    one, other = probed(0.37), probed(0.81)
    return round(one, 9) + 0.0 if math.isclose(one, other, abs_tol=1e-12) else None
