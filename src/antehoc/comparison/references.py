"""References that are in no system's rows: a file of their own, or an array. Each becomes one more arm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.comparison.guessing import USUAL_NAMES
from antehoc.comparison.options import Options
from antehoc.comparison.rows import ROW
from antehoc.comparison.systems import is_path
from antehoc.comparison.table import LongTable, unused
from antehoc.errors import InputError, listed, suggest
from antehoc.inputs.objects import object_sources
from antehoc.inputs.reading import read_source
from antehoc.inputs.source import Source, stack
from antehoc.inputs.tables.names import find_column, plain
from antehoc.inputs.tables.records import POSITION
from antehoc.metrics import Metric

REFERENCE = "_reference"


def is_column(given: Any, table: LongTable) -> bool:
    return isinstance(given, str) and find_column(given, table.rows.columns) is not None


def outside_references(table: LongTable, options: Options, metric: Metric) -> dict[str, pl.DataFrame]:
    """Their rows, with the references in the column `REFERENCE`, by the name of their arm."""
    found: dict[str, pl.DataFrame] = {}
    for given in options.references:
        if not is_column(given, table):
            source = _read(given, table, options)
            rows = source.rows.with_columns(pl.col(_column(source, metric)).alias(REFERENCE))
            found[unused("reference", [*table.arms(), *found])] = rows
            _check_length(source, table)
    return found


def with_references(
    table: LongTable, references: Mapping[str, pl.DataFrame], options: Options
) -> pl.DataFrame:
    """The systems' rows, and below them the references', of which only the ids are needed."""
    frames = [table.rows]
    for arm, rows in references.items():
        if ROW in options.unit and POSITION in rows.columns:
            rows = rows.with_columns((pl.col(POSITION) + 1).alias(ROW))
        ids = {name: find_column(name, rows.columns) for name in options.ids if name != table.arm}
        if rows.width == 3 and not ids[options.unit[0]] and rows.columns[0] == "id":  # {id: reference}
            ids[options.unit[0]] = "id"
        if not ids[options.unit[0]]:
            raise InputError(
                f'the references have no column "{options.unit[0]}" to be matched by '
                f"({listed(rows.columns[:-1])}); give them the systems' ids",
                key="--reference",
            )
        named = [pl.col(column).alias(name) for name, column in ids.items() if column]
        frames.append(rows.select(*named, REFERENCE, pl.lit(arm).alias(table.arm)))
    return stack(frames)


def _read(given: Any, table: LongTable, options: Options) -> Source:
    if not is_path(given):
        in_order = any(source.bare and POSITION in source.rows.columns for source in table.sources)
        keyed = not (in_order or ROW in (*options.unit, table.unit))
        return object_sources("the reference", given, options.verbatim, by_index=keyed)[0]
    if not (path := Path(given).expanduser()).is_file():
        hint = suggest(str(given), table.rows.columns)
        raise InputError(f'there is no column or file "{given}"; {hint}', key="--reference")
    return read_source(path, options.verbatim)


def _column(source: Source, metric: Metric) -> str:
    columns = source.rows.columns
    usual = [name for name in columns if plain(name) in USUAL_NAMES[metric.reads][1]]
    if len(found := usual or columns[1:]) != 1:
        cause = f"the reference could be {listed(found)}" if found else "there is only one column"
        raise InputError(f'{source.name}: {cause}; give each id its answer, in a column "reference"')
    return found[0]


def _check_length(references: Source, table: LongTable) -> None:
    """Without ids, only their number shows that the references are in step with the answers."""
    if POSITION in references.rows and ROW in table.rows and table.rows[ROW].max() != references.rows.height:
        raise InputError(f"{references.name} is matched with the rows in order, so give equally many")
    for key in (POSITION, "line"):
        for source in table.sources if references.rows.columns[0] == key else ():
            if source.rows.columns[0] == key and source.rows.height != references.rows.height:
                raise InputError(
                    f"{source.name} has {source.rows.height:,} {key}s and {references.name} has "
                    f"{references.rows.height:,}; they are matched in order, so give equally many"
                )
