"""What a table's design asks of the formulas that read it."""

from dataclasses import replace

from antehoc.errors import InputError, suggest
from antehoc.expression.formula import AGGREGATES, aggregates, arms, linear, probabilities
from antehoc.expression.tree import Apply, Name, Node, names, rewrite
from antehoc.metrics.calls import metric_calls, on_counts
from antehoc.plan.table import Table


def check_design(formula: Node, table: Table) -> None:
    chances = probabilities(formula)
    for call in aggregates(on_counts(formula)):
        if call in chances:
            _check_probability(call, formula, table)
        elif not table.paired and len(arms(call)) > 1:
            raise call.span.fault(
                "unpaired arms share no unit, so an aggregate reads one arm",
                "write mean(new.x) - mean(old.x)",
            )
    if table.curve and (calls := metric_calls(formula)):
        raise calls[0].span.fault("a curve is made of scores", "log this metric at each step")
    if as_judged(formula, table) != formula:
        form = linear(formula)
        if not (form and form.of_means) or names(formula, AGGREGATES):
            raise formula.span.fault("a judge can correct only a mean, or a difference of means")


def check_judged(table: Table, formulas: list[Node]) -> None:
    """A misspelt score would go uncorrected, and its blanks would count as missing."""
    for score in table.judge:
        if score not in (read := [name.name for formula in formulas for name in names(formula)]):
            raise InputError(f'no contrast reads "{score}"; {suggest(score, sorted(set(read)))}')


def as_judged(formula: Node, table: Table) -> Node:
    """The formula with the judge's columns in place of the true scores."""

    def swapped(node: Node) -> Node | None:
        return (
            replace(node, name=table.judge[node.name])
            if isinstance(node, Name) and node.name in table.judge
            else None
        )

    return rewrite(formula, swapped) if table.judge else formula


def _check_probability(call: Apply, formula: Node, table: Table) -> None:
    if table.paired:
        raise call.span.fault(
            "this sets every run against every other", "set paired = false, or write mean(new.x > old.x)"
        )
    owned = all(name.owner for name in names(call))
    if not owned or len(arms(call)) != 2 or any(len(arms(side)) != 1 for side in call.arguments):
        raise call.span.fault("each side reads one arm, and not the same", "write prob_higher(new.x, old.x)")
    form = linear(formula)
    if form is None or len(form.coefficients) > 1 or not form.coefficients[call]:
        raise call.span.fault("this can only be shifted or scaled", "give it a contrast of its own")
