"""Take a sequential stage's looks at what the record holds. `run` and `audit` both go through here."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from antehoc import stats
from antehoc.errors import InputError, at_key, in_file, listed
from antehoc.expression.parser import quote
from antehoc.inputs.ids import as_text
from antehoc.inputs.reading import read_source
from antehoc.inputs.tables.names import find_column
from antehoc.pairing.ids import examples
from antehoc.pairing.index import index_units
from antehoc.plan.plan import Plan
from antehoc.plan.sequential import LOOK
from antehoc.plan.stage import Cell
from antehoc.plan.table import Table
from antehoc.record import events
from antehoc.record.gaps import gaps_by_table
from antehoc.record.paths import PLAN
from antehoc.record.snapshot import name_of
from antehoc.record.store import Record
from antehoc.verdict.gaps import decide_with_gaps
from antehoc.verdict.looks import Monitor
from antehoc.verdict.outcome import Outcome
from antehoc.verdict.rules import Facts
from antehoc.verdict.schedule import Order, Schedule

Tables = Mapping[str, pl.DataFrame]


class Items:
    """The file of ids that a stage is sequential over: `ids` has them in their order, each with its look."""

    def __init__(self, plan: Plan, path: Path) -> None:
        assert plan.span is not None
        table = plan.span.design
        self.table = Table(
            unit=table.unit[:1], cluster=table.cluster, strata=table.strata, strata_weight=table.strata_weight
        )
        self._suffix = ".txt" if path.suffix == ".txt" else ".csv"
        self.key = [column for column in (table.strata, table.unit[0]) if column]
        with in_file(PLAN), at_key(f"stage.{plan.span.stage}.sequential.items"):
            rows = self._read(path)
            index = index_units(rows, self.table, "")
            if index.pairs < rows.height:
                raise InputError(
                    f"{listed(rows.filter(rows.is_duplicated())[table.unit[0]])} is listed twice"
                )
            codes = {column: ids.codes for column, ids in index.pair_ids.items()}
            design = stats.Design(
                index.pairs,
                cluster=codes.get(table.cluster or ""),
                stratum=codes.get(table.strata or ""),
                equal_strata=table.strata_weight == "equal",
            )
            self.order = order = Order.of(design, plan.inference.seed)
            self.schedule = Schedule.of(order.blocks, plan.span.settings, least=order.least)
        taken = np.argsort(order.place, kind="stable")
        looks = np.searchsorted(self.schedule.counts, order.place[taken], side="right") + 1
        self.ids = rows[examples(index.slot_of_row)[taken]].with_columns(pl.Series(LOOK, looks))

    def of(self, cell: Cell) -> pl.DataFrame:
        """The items that one cell is to score."""
        return self.ids.filter(pl.col(LOOK) == cell.values[LOOK]).drop(LOOK)

    def write(self, cell: Cell, folder: Path) -> Path:
        """The file for `{items}`: an id a line if the plan's own is, and else a table of ids and groups."""
        path, ids = folder / f"items{self._suffix}", self.of(cell)
        path.write_text(
            "".join(f"{each}\n" for each in ids.to_series()) if self._suffix == ".txt" else ids.write_csv(),
            "utf-8",
        )
        return path

    def _read(self, path: Path) -> pl.DataFrame:
        columns = self.table.id_columns
        if path.suffix == ".txt":
            lines = filter(None, map(str.strip, path.read_text("utf-8-sig", "replace").splitlines()))
            rows = pl.DataFrame({self.table.unit[0]: pl.Series(list(lines), dtype=pl.String)})
        else:
            rows = read_source(path, columns).rows
        found = {column: find_column(column, rows.columns) for column in columns}
        if lacking := [column for column, name in found.items() if name is None]:
            raise InputError(f"{path.name} must be a table with the column {listed(lacking)} of the results")
        if others := [column for column in rows.columns if column not in found.values()]:
            raise InputError(f"{path.name} is published in the record, so it must not hold {listed(others)}")
        if rows.height < 4:
            raise InputError(f"{path.name} lists too few items to stop early")
        return pl.DataFrame({column: as_text(rows[str(name)]) for column, name in found.items()})


class Looking:
    """The looks of the record's current version, which must have a sequential stage."""

    def __init__(self, record: Record) -> None:
        self._record, self._plan, self._turns = record, record.history.plan, record.history.turns
        assert self._plan.span is not None
        self.span = self._plan.span

    @cached_property
    def items(self) -> Items | None:
        if (name := self.span.settings.items) is None:
            return None
        if (copy := self._record.copy_of(name_of(name))) is None:
            raise InputError(f"{name} was not copied into the record, so no look can be checked", source=PLAN)
        self._record.read(copy)  # checks its hash
        return Items(self._plan, self._record.paths.record / copy)

    @cached_property
    def monitor(self) -> Monitor:
        schedule, span = self.items.schedule if self.items else self._turns.schedule, self.span
        tables = (*span.tables, *span.later_tables)
        return Monitor(self._plan, schedule, tables, span.verdicts, self.items.order if self.items else None)

    def numbered(self, name: str, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that the looks so far hold, each with the first look that does.

        An ordinary stage may have given rows for every unit. A row that names no unit is in every look.
        """
        if name not in self.span.tables:
            return rows
        if self.items is None:
            values = {
                as_text(pl.Series([each]))[0]: self._turns.first_look(each) for each in self.span.values
            }
            own = as_text(rows.get_column(self.span.axis, default=pl.repeat(None, rows.height, eager=True)))
            looks = own.replace_strict(values, default=None).zip_with(own.is_not_null(), pl.Series([1]))
        elif (ids := self._ids(name, rows)) is not None:
            looks = ids.join(self.items.ids, on=self.items.key, how="left", maintain_order="left")[LOOK]
        else:
            looks = rows.get_column(LOOK, default=pl.repeat(1, rows.height, eager=True)).fill_null(1)
        return rows.with_columns(looks.cast(pl.Int64).alias(LOOK)).filter(pl.col(LOOK) <= self._turns.number)

    def decide(self, number: int, tables: Tables, facts: Facts, absent: Mapping[str, str]) -> Outcome:
        """The plan's outcome, if this look is its last."""
        seen = {
            name: rows.filter(pl.col(LOOK) <= number) if name in self.span.tables else rows
            for name, rows in tables.items()
        }
        analysis, estimator = self.monitor.analysis_at(number), self.monitor.estimator(number)
        gaps = gaps_by_table(self._record.history, number)
        return decide_with_gaps(analysis, seen, facts, absent, gaps, estimator)

    def look(self, number: int, tables: Tables, facts: Facts) -> events.Looked:
        with in_file(PLAN):
            outcome = self.decide(
                number, {name: tables[name] for name in tables.keys() & self.span.reads}, facts, {}
            )
        look = self.monitor.read(number, outcome, facts)
        is_shaky = any(outcome.verdicts[name].worst_filling for name in self.span.verdicts)
        if look.stopped == "decided" and is_shaky and gaps_by_table(self._record.history, number):
            look = replace(look, stopped=None)  # further units may outweigh the cells that are missing
        read = self._plan.needs(*map(quote, self.span.verdicts)).contrasts
        shown = Outcome(
            {name: each for name, each in outcome.contrasts.items() if name in read},
            {name: outcome.verdicts[name] for name in self.span.verdicts},
        )
        return events.Looked(
            look=number,
            planned=self.monitor.schedule.counts,
            stopped=look.stopped or "",
            **replace(look, outcome=shown).to_json(),
        )

    def check_cell(self, name: str, cell: Cell, rows: pl.DataFrame) -> None:
        """A cell that is given items must score those, and none of another look's."""
        if not self.items or cell.stage != self.span.stage or name not in self.span.reads:
            return
        if (own := self._ids(name, rows)) is None:
            raise InputError(f"its rows must have the column {listed(self.items.key)}")
        given, unit = self.items.of(cell), self.items.key[-1]
        if len(others := own.filter(_among(own, self.items.ids) & ~_among(own, given))[unit]):
            raise InputError(f"it scored {listed(others, most=3)}, which {{items}} does not list")
        lacking = given.filter(~_among(given.select(self.items.key), own))[unit]
        if len(lacking) == given.height or (len(lacking) and self._plan.results[name].missing == "refuse"):
            raise InputError(f"it gave no row for {listed(lacking, most=3)}, which {{items}} lists")

    def _ids(self, name: str, rows: pl.DataFrame) -> pl.DataFrame | None:
        assert self.items is not None
        columns = {
            column: self._plan.results[name].before_rename([column]).pop() for column in self.items.key
        }
        if not set(columns.values()) <= set(rows.columns):
            return None
        return pl.DataFrame({column: as_text(rows[own]) for column, own in columns.items()})


def _among(ids: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    return ids.to_struct().is_in(others.select(ids.columns).to_struct().implode())
