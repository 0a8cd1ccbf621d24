"""Confirm a table against many small files without starting a reader for each, which takes far longer."""

import csv
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antehoc.plan.stage import Cell

if TYPE_CHECKING:
    import polars as pl

_MOST_ROWS_A_CELL = 200


def is_literal_copy(recorded: "pl.DataFrame", files: list[tuple[Cell, Path]]) -> bool:
    """Whether a table is just these cells' rows, in order, with their matrix values.

    False says nothing: a reader may still make the table from them.
    """
    if recorded.height > _MOST_ROWS_A_CELL * len(files):
        return False
    columns, start = recorded.to_dict(as_series=False), 0
    try:
        for cell, path in files:
            rows = _rows(path)
            end = start + len(rows)
            if not all(_is_copy(cell, rows, name, kept[start:end]) for name, kept in columns.items()):
                return False
            start = end
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return False
    return start == recorded.height


def _rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, strict=True) if path.suffix == ".csv" else map(json.loads, file))
    if not rows:
        raise ValueError("whether a cell may give no rows is for the plan to say")
    return rows


def _is_copy(cell: Cell, rows: list[dict[str, Any]], column: str, kept: list[Any]) -> bool:
    """A column that both the matrix and the file have must agree with each."""
    if column in cell.values:
        if not _are_same([cell.values[column]] * len(rows), kept):
            return False
        if not any(column in row for row in rows):
            return True
    return _are_same([row[column] for row in rows], kept)


def _are_same(written: list[Any], kept: list[Any]) -> bool:
    if written == kept:
        return True
    # A text that is not one number makes the list invalid or longer, or puts something else in it.
    return set(map(type, kept)) <= {int, float} and json.loads(f"[{','.join(written)}]") == kept
