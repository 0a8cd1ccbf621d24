"""Bring result rows into the record: ids and numbers only."""

import os
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from antehoc.errors import InputError, in_file, listed
from antehoc.plan.command import spell
from antehoc.plan.contrast import Inference
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Cell
from antehoc.record import events
from antehoc.record.evidence import table_place
from antehoc.record.hashing import Hasher
from antehoc.record.paths import PLAN
from antehoc.record.secrets import is_answer_column
from antehoc.record.store import Record

if TYPE_CHECKING:
    import polars as pl


class BadRowsError(InputError):
    """A cell's rows are missing or cannot be read."""


class Collector:
    def __init__(self, record: Record) -> None:
        self._record, self._plan = record, record.history.plan
        self._read: dict[tuple[str, str], pl.DataFrame] = {}
        self._hints = cache(self._plan.column_hints)
        self._columns_read = cache(partial(_columns_read, self._plan))

    def check(self, cell: Cell) -> None:
        """Read a cell's rows as soon as it ends, so that bad ones fail that cell and not the whole table."""
        for name, table in self._plan.results.items():
            if cell.stage in table.stages:
                try:
                    self._read[name, cell.name] = self._cell_rows(name, cell)
                except InputError as error:
                    raise BadRowsError(str(error)) from None

    def collect(self, wanted_files: Iterable[str] = ()) -> None:
        """Record each table whose stages are settled, and the tables of `files` that are wanted now."""
        history = self._record.history
        for name, table in self._plan.results.items():
            if name in history.tables:
                continue
            if table.stages and all(map(history.is_settled, table.stages)):
                self._store(name, self._stage_rows(name), {})
            elif table.files and name in wanted_files:
                self._store(name, *self._file_rows(name))

    def _stage_rows(self, name: str) -> "list[pl.DataFrame]":
        table, parts = self._plan.results[name], []
        for stage in (each for each in table.stages if each not in self._record.history.skipped):
            cells = self._plan.cells[stage]
            unread = (cell for cell in cells if (name, cell.name) not in self._read)
            self._read |= {(name, cell.name): self._cell_rows(name, cell) for cell in unread}
            rows = [self._read.pop((name, cell.name)) for cell in cells]
            if any(each.height for each in rows):
                self._refuse_gaps(
                    name, [cell for cell, each in zip(cells, rows, strict=True) if not each.height]
                )
            parts += rows
        return parts

    def _refuse_gaps(self, name: str, rowless: list[Cell]) -> None:
        """Pairing cannot miss a seed that gave no rows under any arm."""
        table = self._plan.results[name]
        gaps = [
            cell.name
            for cell in rowless
            if spell(cell.values.get(table.arm or "")) not in table.optional_arms
        ]
        if gaps and table.missing != "drop" and name in map(self._plan.table_name, self._plan.contrast):
            raise InputError(
                f"{PLAN}, results.{name}: {listed(gaps, most=3)} gave no rows, though other cells did; "
                'amend the stage, or set missing = "drop"'
            )

    def _file_rows(self, name: str) -> "tuple[list[pl.DataFrame], dict[str, str]]":
        from antehoc.inputs.reading import read_files
        from antehoc.pairing.totals import without_totals
        from antehoc.verdict.decision import decide

        table, folder = self._plan.results[name], self._record.paths.folder
        rows, paths = read_files(
            table.files, folder, allow_absent=bool(table.optional_arms), **self._hints(name)
        )
        rows, _ = without_totals(rows, table, self._plan.score_columns(name))
        rows = self._publishable(name, rows)
        # Files may still be arriving, so rows that do not pair yet must stay off the record.
        trial = self._plan.model_copy(update={"inference": Inference(resamples=100)})
        with in_file(PLAN):
            decide(trial, {name: rows} if rows.height else {}, {})
        return [rows], {
            os.path.relpath(path, folder): Hasher().file(path) for path in paths if path.is_file()
        }

    def _cell_rows(self, name: str, cell: Cell) -> "pl.DataFrame":
        import polars as pl

        from antehoc.inputs.reading import read_rows

        table = self._plan.results[name]
        path = _rows_file(self._record.paths.work / cell.name, table.rows, cell)
        if not path.stat().st_size and self._plan.stage(cell.stage).call:
            return pl.DataFrame()
        rows = read_rows(path, **self._hints(name))
        _check_against_matrix(rows, cell)
        # An arm is called what the plan calls it: 1e-05, and not 0.00001.
        arm = cell.values.get(table.arm or "")
        values = cell.values | ({str(table.arm): spell(arm)} if isinstance(arm, float) else {})
        columns = [pl.lit(value).alias(key) for key, value in values.items()]
        return self._publishable(name, rows.with_columns(columns), values) if rows.height else pl.DataFrame()

    def _publishable(self, name: str, rows: "pl.DataFrame", also: Iterable[str] = ()) -> "pl.DataFrame":
        import polars as pl

        read = {*self._columns_read(name), *also}
        numbers = [column for column, kind in rows.schema.items() if kind.is_numeric() or kind == pl.Boolean]
        return rows[[c for c in rows.columns if c in read or (c in numbers and not is_answer_column(c))]]

    def _store(self, name: str, parts: "list[pl.DataFrame]", sources: dict[str, str]) -> None:
        import polars as pl

        from antehoc.inputs.source import stack
        from antehoc.record.tables import write_table

        parts = [part for part in parts if part.height]
        rows = stack(parts) if parts else pl.DataFrame()
        place = table_place(self._record, name)
        files = {place: write_table(rows, self._record.provenance())} if parts else {}
        self._record.append(events.Collected(table=name, rows=rows.height, sources=sources), files)


def _columns_read(plan: Plan, name: str) -> set[str]:
    """The columns that enter the record only because the analysis reads them."""
    return plan.label_columns(name) | set(filter(is_answer_column, plan.score_columns(name)))


def _rows_file(out: Path, stem: str, cell: Cell) -> Path:
    from antehoc.inputs.tables import is_sheet

    named = [path for path in out.glob("*") if stem in (path.name, path.name.partition(".")[0])]
    found = [path for path in named if is_sheet(path) or path.suffix == ".eval" or path.is_dir()]
    if len(found) > 1:
        names = " and ".join(sorted(path.name for path in found))
        raise InputError(f"work/{cell.name}: has both {names}; name one with the table's `rows`")
    if not found:
        raise InputError(
            f"work/{cell.name}: has no rows; the stage must write {stem}.csv in {{out}}, or return them"
        )
    return found[0]


def _check_against_matrix(rows: "pl.DataFrame", cell: Cell) -> None:
    for key, value in cell.values.items():
        for own in rows[key].drop_nulls().unique() if key in rows.columns else ():
            if own != value and spell(own) != spell(value):
                raise InputError(
                    f'work/{cell.name}: its rows have {key} = "{own}", but the cell has "{value}"'
                )
