"""Count each row for the metrics that an analysis calls, so that nothing later needs the rows' texts."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from antehoc.errors import InputError, at_key, counted
from antehoc.expression.formula import arms
from antehoc.expression.tree import Name, Node, names
from antehoc.inputs.ids import as_text
from antehoc.metrics.calls import SIGNATURE, MetricCall, metric_calls, on_counts
from antehoc.pairing.index import check_ids
from antehoc.pairing.reach import rows_read
from antehoc.pairing.references import from_arm, shared
from antehoc.pairing.rowwise import evaluate, with_facts
from antehoc.pairing.samples import enough_samples, tallied
from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table

_ROW = "#row"


@dataclass
class _Use:
    """One metric of the same columns, for all the arms and filters that it is asked of."""

    call: MetricCall
    contrast: str
    arms: dict[str, None] = field(default_factory=dict)
    filters: dict[str | None, None] = field(default_factory=dict)


def with_counts(rows: pl.DataFrame, analysis: Analysis, name: str) -> tuple[pl.DataFrame, list[str]]:
    """The rows with columns for each metric's counts, and notes. Recorded rows have the columns already.

    Rows that only served the counting are left out: a reference's, and a unit's further samples.
    """
    uses = [use for use in _uses(analysis, name) if not set(use.call.columns.values()) <= set(rows.columns)]
    if not uses:
        return rows, []
    counter = _Counter(rows, analysis, name)
    for use in uses:
        with at_key(f"contrast.{use.contrast}.value"):
            counter.count(use)
    return counter.result(), list(dict.fromkeys(counter.notes))


def require_libraries(analysis: Analysis) -> None:
    """Refuse now if rows could not be counted later, when the run has been paid for."""
    for use in (use for name in analysis.results for use in _uses(analysis, name)):
        with at_key(f"contrast.{use.contrast}.value"):
            use.call.metric.require_installed()


def _uses(analysis: Analysis, name: str) -> list[_Use]:
    uses: dict[str, _Use] = {}
    for contrast in analysis.contrasts_on(name):
        for call in metric_calls(analysis.formula(contrast)):
            use = uses.setdefault(call.key, _Use(call, contrast))
            use.arms |= dict.fromkeys(filter(None, [call.arm]))
            use.filters[analysis.contrast[contrast].where] = None
    return list(uses.values())


class _Counter:
    def __init__(self, rows: pl.DataFrame, analysis: Analysis, name: str) -> None:
        self._rows, self._table = rows.with_row_index(_ROW), analysis.results[name]
        self._key = analysis.table_key(name)
        renamed = self._table.rename
        self._read = {renamed.get(column, column) for column in analysis.columns(name).recorded}
        formulas = map(analysis.formula, analysis.contrasts_on(name))
        self._compared = {arm for formula in formulas for arm in arms(on_counts(formula))}
        self._counts: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._spare, self._needed = (np.zeros(rows.height, bool) for _ in range(2))
        self.notes: list[str] = []

    def count(self, use: _Use) -> None:
        call = use.call
        chosen = [rows_read(self._rows, self._table, list(use.arms), where) for where in use.filters]
        if call.metric.reads != "samples" and len(chosen) > 1:
            chosen = [pl.concat(chosen).unique(_ROW).sort(_ROW)]
        self._counts[call.key] += [self._counted(call, rows) for rows in chosen]
        if len(chosen) > 1:
            together = pl.concat(self._counts[call.key], how="diagonal_relaxed").unique()
            if together[_ROW].is_duplicated().any():
                raise call.span.fault("contrasts choose different samples of one unit", "give each a table")
            self._counts[call.key] = [together]

    def result(self) -> pl.DataFrame:
        rows = self._rows
        for [counts] in self._counts.values():
            rows = rows.join(counts, on=_ROW, how="left", maintain_order="left")
        return rows.filter(self._needed | ~self._spare).drop(_ROW)

    def _counted(self, call: MetricCall, rows: pl.DataFrame) -> pl.DataFrame:
        """The number of each row that could be counted, and its counts."""
        empty = pl.DataFrame(
            schema={_ROW: rows[_ROW].dtype} | dict.fromkeys(call.columns.values(), pl.Float64)
        )
        if rows.is_empty():
            return empty
        for column in self._table.id_columns:
            check_ids(rows, column, self._key)
        columns = self._arguments(call, rows)
        known = ~pl.DataFrame({str(at): each.is_null() for at, each in enumerate(columns)}).max_horizontal()
        rows, columns = rows.filter(known), [column.filter(known) for column in columns]
        if rows.is_empty():
            return empty
        self._check(call, rows, columns)
        counts = pl.DataFrame([rows[_ROW], *_columns(call, _ask(call, columns), rows.height)])
        if call.signature in counts.columns:
            self.notes.append(f"Signature of {call.operator}: {counts[call.signature][0]}")
        return counts

    def _arguments(self, call: MetricCall, rows: pl.DataFrame) -> list[pl.Series]:
        """A column for each argument, which is blank where a row cannot be counted."""
        first, *others = call.arguments
        columns, reads = [_values(first, rows)], call.metric.reads
        if reads == "samples" and not others:
            *columns, further = tallied(columns[0], rows, self._table, self._read)
            self._spare[rows[_ROW].filter(further).to_numpy()] = True
            self._needed[rows[_ROW].filter(~further).to_numpy()] = True
        for argument in others:
            if arms(argument) not in ([], [call.arm]):
                columns.append(self._of_other_arm(call, argument, rows))
            elif reads in ("samples", "rates"):
                columns.append(_values(argument, rows))
            else:
                columns.append(shared(_values(argument, rows), rows, self._table))
                columns[-1] = _as_texts(columns[-1]) if reads == "texts" else columns[-1]
        if reads == "texts":
            columns[0] = _as_hypotheses(columns[0], rows, self._table)
        if reads == "samples":
            columns[1] = enough_samples(columns[1], call.metric.k or 1, rows, self._table)
        return columns

    def _of_other_arm(self, call: MetricCall, argument: Node, rows: pl.DataFrame) -> pl.Series:
        [arm], table = arms(argument), self._table
        unfiltered = table.model_copy(update={"where": None})
        whole = rows_read(self._rows, unfiltered, [arm])
        if whole.is_empty():
            raise argument.span.fault(f'there are no rows for the arm "{arm}"')
        own = kept if (kept := rows_read(self._rows, table, [arm])).height else whole
        values = _values(argument, own)
        values = _as_texts(values) if call.metric.reads == "texts" else values
        answered = rows_read(self._rows, unfiltered, sorted(self._compared))
        found, notes = from_arm(values, own, rows, answered, table, strict=call.metric.reads == "texts")
        self.notes += notes
        if arm not in self._compared:
            self._spare[whole[_ROW].to_numpy()] = True
        if call.metric.reads == "rankings" and 0 < found.null_count() < len(found):
            self._spare[rows[_ROW].filter(found.is_null()).to_numpy()] = True
            unjudged = counted(rows.filter(found.is_null()).n_unique(table.unit[0]), "ranking")
            self.notes.append(f"Left out {unjudged} with no judgement, as trec_eval does.")
        return found

    def _check(self, call: MetricCall, rows: pl.DataFrame, columns: list[pl.Series]) -> None:
        if call.metric.check is None:
            return
        owner = as_text(rows[self._table.arm]) if self._table.arm else pl.repeat("", rows.height, eager=True)
        for arm in owner.unique().sort():
            try:
                call.metric.check(*(column.filter(owner == arm) for column in columns))
            except InputError as error:
                raise InputError(f"{call.operator}{arm and f' of {arm}'}: {error.cause}") from None


def _values(argument: Node, rows: pl.DataFrame) -> pl.Series:
    argument = with_facts(argument, rows.columns, {})
    if isinstance(argument, Name):
        column = rows[argument.name]
    else:
        column = pl.Series(argument.span.text, evaluate(argument, rows))
        blank = pl.any_horizontal(pl.col(name.name).is_null() for name in names(argument))
        column = rows.select(pl.when(~blank).then(column)).to_series()  # a blank is not "another class"
    return column.fill_nan(None) if column.dtype.is_float() else column


def _as_texts(column: pl.Series) -> pl.Series:
    """A blank cell is an empty text, unless there is no text at all."""
    if column.dtype.is_nested():
        return column.cast(pl.List(pl.String)).fill_null([])
    return as_text(column).fill_null("") if column.count() else as_text(column)


def _as_hypotheses(column: pl.Series, rows: pl.DataFrame, table: Table) -> pl.Series:
    if column.dtype.is_nested():
        raise InputError(f'"{column.name}" holds lists; give one text in each row')
    wrote = pl.lit(column).is_not_null().any()
    has_column = rows.select(wrote.over(table.arm) if table.arm else wrote).to_series()
    return pl.select(pl.when(has_column).then(_as_texts(column))).to_series()


def _ask(call: MetricCall, columns: list[pl.Series]) -> Any:
    try:
        call.metric.require_installed()
        return call.metric.count(*columns)
    except InputError as error:
        error.cause = f"{call.operator}: {error.cause}"
        raise
    except Exception as error:  # another package's metric can fail in any way
        raise InputError(f"{call.operator} raised {type(error).__name__} on these rows: {error}") from error


def _columns(call: MetricCall, counts: Any, height: int) -> list[pl.Series]:
    """What a metric gave, as the columns that keep it."""
    parts = counts if isinstance(counts, Mapping) else {"": counts}
    columns = []
    for part, name in call.columns.items():
        try:
            values = np.asarray(parts[part], dtype=float)
        except (KeyError, TypeError, ValueError):
            values = np.empty(0)
        if values.shape != (height,):
            raise InputError(f"{call.operator} must give one number for each row{part and f', as {part}'}")
        whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53)) and part
        columns.append(pl.Series(name, values.astype(np.int64) if whole else values))
    if SIGNATURE in parts:
        columns.append(pl.repeat(str(parts[SIGNATURE]), height, eager=True).alias(call.signature))
    return columns
