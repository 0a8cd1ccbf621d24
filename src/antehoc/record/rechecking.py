"""Today's checks on rows that are already recorded. They need no reader, so none is loaded."""

import polars as pl

from antehoc.errors import at_key, in_file, listed
from antehoc.pairing.preparing import prepare
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.plan import Plan
from antehoc.record.paths import PLAN


def check_recorded(plan: Plan, name: str, rows: pl.DataFrame) -> None:
    """Raise an `InputError` if recorded rows would not be accepted today, as they are, under this plan."""
    matrix = {key for stage in plan.results[name].stages for cell in plan.cells[stage] for key in cell.values}
    with in_file(PLAN), at_key(plan.table_key(name)):
        if totals := prepare(rows, plan, name, parts=sorted(matrix)).totals:
            raise UnsettledError(
                f"the rows {listed(totals)} sum up the others, but were recorded as items",
                Setting("To leave them out", "totals", totals),
                Setting("If they are items", "totals", []),
            )
