"""Parquet: one file, or a data set, which is one table saved as a folder of shards."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.tables.limits import check_shape, checked_size

# How Spark, Dask and Arrow name a shard; how pandas does; DuckDB; and Polars.
SHARD = re.compile(r"(part[-.]\d.*|[0-9a-f]{32}-\d+|data_\d+|0000\d{4})\.parquet")
_PARTITION = re.compile(r"([^=,]+)=([^=]*)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(path: Path) -> pl.DataFrame:
    """A file's columns, with a named index of pandas' among them."""
    with _scanned(path) as (table, rows):
        check_shape(path, rows, len(table.collect_schema()))
        frame = table.collect()
        pandas = json.loads(pl.read_parquet_metadata(path.absolute()).get("pandas", "{}"))
    # Of an index that counts evenly, such as the ids 1, 2, 3…, pandas saves only the ends.
    for index in pandas.get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None and str(index["name"]) not in frame:
            counted = range(index["start"], index["stop"], index["step"])
            if len(counted) == rows:  # else another program has since filtered the rows
                frame.insert_column(0, pl.Series(str(index["name"]), counted))
    return frame


def shards_in(folder: Path) -> dict[Path, dict[str, str]]:
    """A data set's shards that have rows, each with the values of its `column=value` folders.

    There are none if the folder holds anything else but its writer's marks, such as `_SUCCESS`.
    """
    shards: dict[Path, dict[str, str]] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files = [name for name in names if not name.startswith((".", "_"))]
        if not all(map(SHARD.fullmatch, files)) or not all(map(_PARTITION.fullmatch, folders)):
            return {}
        pairs = (part.split("=") for part in Path(parent).relative_to(folder).parts)
        values = {unquote(column): unquote(value) for column, value in pairs if value != _NULL_PARTITION}
        shards |= {Path(parent, name): values for name in files}
    return {shard: shards[shard] for shard in sorted(shards, key=_by_number) if not _is_empty(shard)}


def read_shards(path: Path, shards: dict[Path, dict[str, str]]) -> pl.DataFrame:
    """One table of them all. `path` is what messages call it."""
    frames, rows = [], 0
    for shard, values in shards.items():
        frame = read_parquet(shard)
        frames.append(
            frame.with_columns(pl.lit(values[key]).alias(key) for key in values if key not in frame)
        )
        check_shape(path, rows := rows + frame.height, frame.width)
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path}: its files hold different tables ({error}); write it again") from None


def _by_number(shard: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), shard.as_posix())


def _is_empty(shard: Path) -> bool:
    """False for a damaged one, which is reported once it is read."""
    try:
        with _scanned(shard) as (_, rows):
            return not rows
    except InputError:
        return False


@contextmanager
def _scanned(path: Path) -> Iterator[tuple[pl.LazyFrame, int]]:
    """A file's table, not yet read, and its number of rows."""
    checked_size(path)
    try:
        table = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        yield table, table.select(pl.len()).collect().item()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(
            f"{path}: not a whole Parquet file, or not one that Polars reads ({cause}); "
            "copy it again, or save only the columns that you need"
        ) from None
