"""Checks of what a rule's or a stage's condition refers to."""

from collections.abc import Mapping
from difflib import get_close_matches

from antehoc.errors import suggest
from antehoc.expression.condition import check_condition
from antehoc.expression.formula import EQUALITIES, FUNCTIONS, linear
from antehoc.expression.tree import Apply, Constant, Name, Node, names, walk
from antehoc.metrics.calls import on_counts
from antehoc.plan.verdict import Verdict

SEALS_INTACT = "seals_intact"
ROBUSTNESS = ("not_worse", "worst_leave_one_out", "top_share")
FIGURES = ("value", "low", "high", "n", *ROBUSTNESS)


def check_references(condition: Node, formulas: Mapping[str, Node], verdicts: Mapping[str, Verdict]) -> None:
    """Refuse a condition that could never mean what it says. Any other bare name is taken for a fact."""
    check_condition(condition, FUNCTIONS | {"defined"})
    for figure in names(condition):
        if figure.owner is not None:
            _check_figure(figure, formulas, verdicts)
    tests = [node for node in walk(condition) if isinstance(node, Apply) and node.operator in EQUALITIES]
    for test in tests:
        for other in test.arguments[1:]:
            _check_equality(test.arguments[0], other, verdicts)
            _check_equality(other, test.arguments[0], verdicts)

    compared = {id(side) for test in tests for side in test.arguments}
    for node in walk(condition, stop=frozenset({"defined"})):
        match node:
            case Name(None, name) if name in formulas and name not in verdicts:
                raise node.span.fault("a contrast has several figures", "add .value, .low or .high")
            case Name(None, name) if name in verdicts and id(node) not in compared:
                hint = f"compare it, as in == '{verdicts[name].labels[0]}'"
                raise node.span.fault("a verdict is a label", hint)
            case Name(None, name) if name != SEALS_INTACT and get_close_matches(
                name, [SEALS_INTACT], cutoff=0.9
            ):
                raise node.span.fault(f'there is no "{name}"', suggest(name, [SEALS_INTACT]))
            case Constant(str()) if id(node) not in compared:
                raise node.span.fault("text can only be compared with ==, != or in")


def _check_figure(name: Name, formulas: Mapping[str, Node], verdicts: Mapping[str, Verdict]) -> None:
    owner = str(name.owner)
    if owner not in formulas:
        hint = "a verdict has only its label" if owner in verdicts else suggest(owner, formulas)
        raise name.owner_span.fault(f'there is no contrast "{owner}"', hint)
    if name.name not in FIGURES:
        raise name.name_span.fault(f'a contrast has no "{name.name}"', suggest(name.name, FIGURES))
    form = linear(on_counts(formulas[owner]))
    if name.name in ROBUSTNESS and not (form and form.of_means):
        raise name.name_span.fault(f'"{owner}" is not a difference of means, so its units have no gains')


def _check_equality(side: Node, other: Node, verdicts: Mapping[str, Verdict]) -> None:
    match side, other:
        case Name(None, name), Name(None, another) if name in verdicts and another in verdicts:
            pass
        case Name(None, name), Constant(str(label)) if name in verdicts:
            if label not in (labels := verdicts[name].labels):
                raise other.span.fault(f'"{name}" never gives the label "{label}"', suggest(label, labels))
        case Name(None, name), _ if name in verdicts:
            hint = f"put one in quotes, such as '{verdicts[name].labels[0]}'"
            raise other.span.fault(f'"{name}" can only be compared with a label', hint)
        case Name(None, name), Constant(str(label)):
            givers = [given for given, verdict in verdicts.items() if label in verdict.labels]
            if get_close_matches(name, givers, cutoff=0.75):
                raise side.span.fault(f'there is no verdict "{name}"', suggest(name, givers))
        case Name(str()) | Apply(), Constant(str()):
            raise other.span.fault(f"{side.span.text} is not text")
