"""Confirm a table against many small files without starting a reader for each, which takes far longer."""

import csv
import json
from collections.abc import Iterator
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
    written = ((cell, row) for cell, path in files for row in _rows(path))
    try:
        return all(
            _is_same(source[column], value)
            for (cell, row), kept in zip(written, recorded.iter_rows(named=True), strict=True)
            for column, value in kept.items()
            for source in [each for each in (row, cell.values) if column in each] or [row]
        )
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return False


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, strict=True) if path.suffix == ".csv" else map(json.loads, file))
    if not rows:
        raise ValueError("whether a cell may give no rows is for the plan to say")
    yield from rows


def _is_same(written: object, kept: object) -> bool:
    if isinstance(written, str) and type(kept) in (int, float):
        written = json.loads(written)
    return written == kept
