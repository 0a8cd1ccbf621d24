"""What a table's design asks of the formulas that read it."""

from antehoc.expression.formula import aggregates, arms
from antehoc.expression.tree import Node
from antehoc.metrics.calls import on_counts
from antehoc.plan.table import Table


def check_pairing(formula: Node, table: Table) -> None:
    for call in aggregates(on_counts(formula)):
        if not table.paired and len(arms(call)) > 1:
            raise call.span.fault(
                "unpaired arms share no unit, so an aggregate reads one arm",
                "write mean(new.x) - mean(old.x)",
            )
