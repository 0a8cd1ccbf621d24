"""Which columns of a table a plan reads, and as what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from antehoc.expression.condition import parse_filter
from antehoc.expression.formula import aggregates, text_names
from antehoc.expression.tree import Node, names
from antehoc.metrics.calls import columns_counted, columns_verbatim, metric_calls, names_of_numbers, on_counts
from antehoc.plan.table import QUESTION_COLUMNS, Table


@dataclass(frozen=True)
class Columns:
    """Columns go by the names that they have before the table's `rename`."""

    table: Table
    formulas: Sequence[Node]
    filters: Sequence[str]

    @property
    def labels(self) -> set[str]:
        """Those that may be read as text."""
        read = [name for where in self.filters for name in names(parse_filter(where))]
        read.extend(name for formula in self.formulas for name in text_names(formula))
        labels = [*self.table.id_columns, *self.table.keep, *QUESTION_COLUMNS, *(name.name for name in read)]
        return self.table.before_rename(labels)

    @property
    def scores(self) -> set[str]:
        """Those that contrasts can only read as numbers."""
        numbers = (name for formula in self.formulas for name in names_of_numbers(formula))
        read = (name.name for name in numbers if name.owner or not self.table.arm)
        return self.table.before_rename(read) - self.labels

    @property
    def counted(self) -> set[str]:
        """Those that metrics count."""
        return self.table.before_rename(column for each in self.formulas for column in columns_counted(each))

    @property
    def recorded(self) -> set[str]:
        """All that the plan reads or lists. Of a metric, its counts."""
        calls = (call for formula in self.formulas for call in aggregates(on_counts(formula)))
        read = [*(name.name for call in calls for name in names(call)), *filter(None, [self.table.weight])]
        read += [call.signature for formula in self.formulas for call in metric_calls(formula)]
        return {*self.labels, *self.table.before_rename(read), *(set(self.table.rename) - self.counted)}

    @property
    def hints(self) -> dict[str, Any]:
        """The keywords that tell a reader of files which columns hold ids, and which numbers."""
        verbatim = (column for formula in self.formulas for column in columns_verbatim(formula))
        return {"ids": self.table.before_rename([*self.table.id_columns, *verbatim]), "numbers": self.scores}
