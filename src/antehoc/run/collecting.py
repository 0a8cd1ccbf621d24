"""Bring result rows into the record: ids and numbers only."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antehoc.errors import InputError
from antehoc.plan.command import spell
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Cell
from antehoc.record import events
from antehoc.record.hashing import Hasher
from antehoc.record.store import Record

if TYPE_CHECKING:
    import polars as pl


def table_file(event: events.Collected) -> str | None:
    """Where a table is in the record. One with no rows has no file."""
    return next(iter(event.files), None)


class Collector:
    def __init__(self, record: Record) -> None:
        self._record, self._plan = record, record.history.plan
        self._read: dict[tuple[str, str], pl.DataFrame] = {}

    def check(self, cell: Cell) -> None:
        """Read a cell's rows as soon as it ends, so that bad ones fail that cell and not the whole table."""
        for name, table in self._plan.results.items():
            if cell.stage in table.stages:
                self._read[name, cell.name] = self._cell_rows(name, cell)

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
        stages = [
            each for each in self._plan.results[name].stages if each not in self._record.history.skipped
        ]
        return [
            self._read.pop((name, cell.name))
            if (name, cell.name) in self._read
            else self._cell_rows(name, cell)
            for stage in stages
            for cell in self._plan.cells[stage]
        ]

    def _file_rows(self, name: str) -> "tuple[list[pl.DataFrame], dict[str, str]]":
        from antehoc.results.reading import read_files

        table, folder = self._plan.results[name], self._record.layout.folder
        rows, paths = read_files(
            table.files, folder, allow_absent=bool(table.optional_arms), **_hints(self._plan, name)
        )
        sources = {os.path.relpath(path, folder): Hasher().file(path) for path in paths if path.is_file()}
        return [self._publishable(name, rows)], sources

    def _cell_rows(self, name: str, cell: Cell) -> "pl.DataFrame":
        from antehoc.results.reading import read_rows

        path = _rows_file(self._record.layout.work / cell.name, self._plan.results[name].rows, cell)
        if not path.stat().st_size and self._plan.stage(cell.stage).call:
            import polars as pl

            return pl.DataFrame()
        return _with_matrix(self._publishable(name, read_rows(path, **_hints(self._plan, name)), cell), cell)

    def _publishable(self, name: str, rows: "pl.DataFrame", cell: Cell | None = None) -> "pl.DataFrame":
        import polars as pl

        labels = self._plan.label_columns(name) | set(cell.values if cell else ())
        is_number = {column: kind.is_numeric() or kind == pl.Boolean for column, kind in rows.schema.items()}
        return rows[[column for column in rows.columns if is_number[column] or column in labels]]

    def _store(self, name: str, parts: "list[pl.DataFrame]", sources: dict[str, str]) -> None:
        import polars as pl

        from antehoc.record.tables import write_table

        parts = [part for part in parts if part.height]
        rows = pl.concat(parts, how="diagonal_relaxed") if parts else pl.DataFrame()
        place = self._record.place("tables", f"{_file_stem(name, self._plan)}.csv")
        files = {place: write_table(rows, self._record.provenance())} if parts else {}
        self._record.append(events.Collected(table=name, rows=rows.height, sources=sources), files)


def _hints(plan: Plan, name: str) -> dict[str, Any]:
    table = plan.results[name]
    return {"ids": table.before_rename(table.id_columns), "numbers": plan.score_columns(name)}


def _file_stem(name: str, plan: Plan) -> str:
    is_safe = name.isascii() and name.replace("-", "_").isidentifier() and name.islower()
    return name if is_safe else str(list(plan.results).index(name) + 1)


def _rows_file(out: Path, stem: str, cell: Cell) -> Path:
    found = (
        [path for path in out.iterdir() if stem in (path.name, path.name.partition(".")[0])]
        if out.is_dir()
        else []
    )
    if len(found) > 1:
        names = " and ".join(sorted(path.name for path in found))
        raise InputError(f"work/{cell.name}: has both {names}; name one with the table's `rows`")
    if not found:
        raise InputError(
            f"work/{cell.name}: has no rows; the stage must write {stem}.csv in {{out}}, or return them"
        )
    return found[0]


def _with_matrix(rows: "pl.DataFrame", cell: Cell) -> "pl.DataFrame":
    import polars as pl

    for key, value in cell.values.items():
        for own in rows[key].drop_nulls().unique() if key in rows.columns else ():
            if own != value and spell(own) != spell(value):
                raise InputError(
                    f'work/{cell.name}: its rows have {key} = "{own}", but the cell has "{value}"'
                )
    return (
        rows.with_columns(pl.lit(value).alias(key) for key, value in cell.values.items())
        if rows.height
        else rows
    )
