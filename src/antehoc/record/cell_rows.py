"""The rows that one cell left in its folder."""

from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.patterns import result_files
from antehoc.inputs.reader import has_reader, is_named_like_a_log
from antehoc.inputs.reading import read_source, read_sources
from antehoc.inputs.source import Source
from antehoc.plan.command import spell
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Cell
from antehoc.plan.table import Table

METRICS = "metrics.json"


def cell_sources(plan: Plan, table: Table, hints: dict[str, Any], cell: Cell, out: Path) -> list[Source]:
    """What a cell's folder gives to a table, with the cell's matrix values as columns."""
    if path := _named_file(out, table.rows, cell):
        if not path.stat().st_size and plan.stage(cell.stage).call:
            return []
        sources = read_sources(path, **hints)
    elif table.rows != Table().rows or not (sources := _found_by_themselves(out, **hints)):
        wanted = table.rows if "." in table.rows else f"{table.rows}.csv"
        raise InputError(
            f"work/{cell.name}: has no rows; the stage must write {wanted} in {{out}}, or return them"
            + _other_rows(out)
        )
    return [_with_matrix(source.under_totals(table.totals), cell, table) for source in sources]


def _other_rows(out: Path) -> str:
    """Advice for a script that has a place of its own for its results."""
    likely = (
        path for word in ("metric", "result", "eval", "score") for path in sorted(out.rglob(f"*{word}*"))
    )
    found = next((path for path in likely if path.is_file() and has_reader(path)), None)
    return f'\nTo read what it wrote, give the table `rows = "{found.relative_to(out)}"`.' if found else ""


def _named_file(out: Path, stem: str, cell: Cell) -> Path | None:
    place = out / stem
    if not place.resolve().is_relative_to(out.resolve()):
        raise InputError(f"work/{cell.name}: the table's rows, \"{stem}\", lie outside the cell's folder")
    if place == out:
        return out
    named = [
        path for path in place.parent.glob("*") if place.name in (path.name, path.name.partition(".")[0])
    ]
    found = [path for path in named if path.is_dir() or has_reader(path) or path == place]
    if len(found) > 1:
        names = " and ".join(sorted(path.name for path in found))
        raise InputError(f"work/{cell.name}: has both {names}; name one with the table's `rows`")
    return found[0] if found else None


def _found_by_themselves(out: Path, ids: set[str], numbers: set[str]) -> list[Source]:
    """An evaluation tool's logs, or else a run's figures."""
    if logs := [path for path in result_files(out) if is_named_like_a_log(path)]:
        return [read_source(path, ids) for path in logs]
    return [read_source(out / METRICS, ids, numbers)] if (out / METRICS).is_file() else []


def _with_matrix(source: Source, cell: Cell, table: Table) -> Source:
    """A tool's own name for a model or task gives way to the plan's; a table's must agree with it."""
    rows = source.rows
    for key, value in cell.values.items():
        for own in rows[key].drop_nulls().unique() if key in rows.columns and not source.log else ():
            if own != value and normalize("NFC", spell(own)) != normalize("NFC", spell(value)):
                raise InputError(
                    f'work/{cell.name}: its rows have {key} = "{own}", but the cell has "{value}"'
                )
    # An arm is called what the plan calls it: 1e-05, and not 0.00001.
    arm = cell.values.get(table.arm or "")
    values = cell.values | ({str(table.arm): spell(arm)} if isinstance(arm, float) else {})
    return source.with_rows(rows.with_columns(pl.lit(value).alias(key) for key, value in values.items()))
