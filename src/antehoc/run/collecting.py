"""Bring result tables into the record, as their stages end or their files are needed."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from antehoc.errors import InputError
from antehoc.plan.selection import Select
from antehoc.plan.stage import Cell
from antehoc.record import events, evidence
from antehoc.record.hashing import Hasher
from antehoc.record.store import Record
from antehoc.record.verifying import FrozenFileError

if TYPE_CHECKING:
    import polars as pl

    from antehoc.record.collecting import Part
    from antehoc.record.looks import Looking


class BadRowsError(InputError):
    """A cell's rows are missing, unfinished or cannot be read."""


class Collector:
    def __init__(self, record: Record) -> None:
        self._record, self._plan = record, record.history.plan
        self._read: dict[tuple[str, str], Part] = {}
        self._inherited = list(record.history.tables) if len(record.history.versions) > 1 else []

    @cached_property
    def looking(self) -> "Looking | None":
        if self._plan.span is None:
            return None
        from antehoc.record.looks import Looking

        return Looking(self._record)

    def look(self) -> None:
        """Take the sequential stage's next look, at its tables as they would be recorded now."""
        from antehoc.record.tables import as_stored

        assert self.looking is not None
        span, record = self.looking.span, self._record
        self.collect(span.reads)
        growing = {name: self._stage_rows(name) for name in span.reads if name in span.tables}
        tables = evidence.tables(record, span.reads)
        tables |= {name: as_stored(rows) for name, rows in growing.items() if rows.height}
        record.append(
            self.looking.look(record.history.turns.number, tables, evidence.facts_at_a_look(record))
        )

    def check(self, cell: Cell) -> dict[str, int]:
        """Read a cell's rows as soon as it ends, so that bad ones fail that cell. Count them by table."""
        counts = {}
        for name, table in self._plan.results.items():
            if cell.stage in table.stages:
                try:
                    self._read[name, cell.name] = self._cell_rows(name, cell)
                    if self.looking:
                        self.looking.check_cell(name, cell, self._read[name, cell.name].rows)
                except InputError as error:
                    raise BadRowsError(str(error)) from None
                counts[name] = self._read[name, cell.name].rows.height
        for rule in (stage.select for stage in self._plan.stages if stage.select):
            if rule.source == cell.stage:
                self._check_trial(rule, cell)
        return counts

    def collect(self, wanted_files: Iterable[str] = ()) -> None:
        """Record each table whose stages are settled, and the tables of `files` that are wanted now."""
        history = self._record.history
        self._check_inherited()
        for name, table in self._plan.results.items():
            if name in history.tables:
                continue
            if table.stages and all(map(history.is_settled, table.stages)):
                self._store(name, self._stage_rows(name), {})
                self._read = {key: part for key, part in self._read.items() if key[0] != name}
            elif table.files and name in wanted_files:
                self._store(name, *self._file_rows(name))

    def _check_trial(self, rule: Select, cell: Cell) -> None:
        from antehoc.record.trial_scores import trial_rows

        try:
            trial_rows(self._plan, rule, cell, self._record.paths.work / cell.name)
        except InputError as error:
            raise BadRowsError(str(error)) from None

    def _check_inherited(self) -> None:
        """An amendment may keep a table, and yet read rows of it that were never checked."""
        if self._inherited:
            from antehoc.record.rechecking import check_recorded

            for name, rows in evidence.tables(self._record, self._inherited).items():
                check_recorded(self._plan, name, rows)
            self._inherited = []

    def _cell_rows(self, name: str, cell: Cell) -> "Part":
        from antehoc.record.collecting import read_cell

        return read_cell(self._plan, name, cell, self._record.paths.work / cell.name)

    def _stage_rows(self, name: str) -> "pl.DataFrame":
        from antehoc.record.collecting import stage_table

        history = self._record.history
        cells = [cell for stage in self._plan.results[name].stages for cell in history.cells(stage)]
        unread = [cell for cell in cells if (name, cell.name) not in self._read]
        self._read |= {(name, cell.name): self._cell_rows(name, cell) for cell in unread}
        parts = {cell.name: self._read[name, cell.name] for cell in cells}
        return stage_table(self._plan, name, parts, self.looking)

    def _file_rows(self, name: str) -> "tuple[pl.DataFrame, dict[str, str]]":
        from antehoc.record.collecting import files_table

        folder = self._record.paths.folder
        rows, paths = files_table(self._plan, name, folder)
        read = {os.path.relpath(path, folder): Hasher().file(path) for path in paths if path.is_file()}
        for source, digest in read.items():
            if self._record.history.version.snapshot.files.get(source, digest) != digest:
                raise FrozenFileError(source, "changed")
        return rows, read

    def _store(self, name: str, rows: "pl.DataFrame", sources: dict[str, str]) -> None:
        from antehoc.record.tables import write_table

        place = evidence.table_place(self._record, name)
        files = {place: write_table(rows, self._record.provenance())} if rows.height else {}
        self._record.append(events.Collected(table=name, rows=rows.height, sources=sources), files)
