"""Confirm a table against many small files without starting a reader for each, which takes far longer."""

import csv
import json
from collections.abc import Iterable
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
            height, written = _read(path, columns)
            for name, values in columns.items():
                sources = [written[name]] if name in written else []
                if name in cell.values:
                    sources.append([cell.values[name]] * height)
                if not (sources and all(_are_same(each, values[start : start + height]) for each in sources)):
                    return False
            start += height
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return False
    return start == recorded.height


def _read(path: Path, names: Iterable[str]) -> tuple[int, dict[str, list[Any]]]:
    """The number of a file's rows, and its columns: at least those of these names that it has."""
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            header, *rows = filter(None, csv.reader(file, strict=True))
            columns = {name: values for name, *values in zip(header, *rows, strict=True)}
        else:
            rows = objects = list(map(json.loads, file))
            columns = {name: [each[name] for each in objects] for name in set(names) & set().union(*objects)}
    if not rows:
        raise ValueError("whether a cell may give no rows is for the plan to say")
    return len(rows), columns


def _are_same(written: list[Any], kept: list[Any]) -> bool:
    if written == kept:
        return True
    # A text that is not one number makes the list invalid or longer, or puts something else in it.
    return set(map(type, kept)) <= {int, float} and json.loads(f"[{','.join(written)}]") == kept
