"""Python values (records, columns, `{id: score}`) as a table."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.tables.limits import check_shape, decode
from antehoc.inputs.tables.values import TypedTable, type_columns

POSITION = "position"  # the column that numbers a bare list of scores
LAST = ".last"  # of a list of numbers, such as a learning curve, only the last is kept

_SHAPES = 'save a list of records, such as [{"id": 1, "score": 0.5}], or {id: score}'


def tabulate(path: Path | str, document: Any, ids: Collection[str] = ()) -> TypedTable:
    """The table in a JSON document, in any of the shapes that `json.dump` and pandas give one."""
    if not isinstance(document, dict | list) or not document:
        raise InputError(f"{path}: there is no table in it; {_SHAPES}")
    if isinstance(document, list):
        if _all_scalars(document):
            return _bare(POSITION, range(len(document)), document)
        return from_records(path, document, ids)
    if _all_scalars(document.values()):
        return _bare("id", list(document), list(document.values()))
    return from_records(path, _records_in(path, document), ids)


def from_records(path: Path | str, records: Iterable[Any], ids: Collection[str] = ()) -> TypedTable:
    """One row a record. `{"a": {"b": 1}}` gives the column "a.b", and `{"a": [1, 2]}` gives "a.last".

    A column in `ids` also keeps its lists whole, and an object of numbers as JSON.
    """
    return type_columns(record_frame(path, records, ids), ids)


def record_frame(path: Path | str, records: Iterable[Any], whole: Collection[str] = ()) -> pl.DataFrame:
    """As `from_records`, but text stays text."""
    columns: dict[str, list[Any]] = {}
    count = 0
    for count, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}, record {count}: this is not an object; {_SHAPES}")
        for name, value in _flattened(record, whole):
            if (column := columns.get(name)) is None:
                check_shape(path, count, len(columns) + 1)
                column = columns[name] = []
            if len(column) != count - 1:
                if len(column) == count:
                    raise InputError(f'{path}, record {count}: two keys give the column "{name}"; rename one')
                check_shape(path, count, len(columns))
                column.extend([None] * (count - 1 - len(column)))
            column.append(value)
    check_shape(path, count, len(columns))
    return pl.DataFrame([to_column(name, v + [None] * (count - len(v))) for name, v in columns.items()])


def refuse_repeated_keys(path: Path, content: bytes) -> None:
    """Parsers keep the last of two equal keys, which loses an item where the keys are ids."""
    pairs = json.loads(decode(path, content), object_pairs_hook=list)
    if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InputError(f"{path}: {listed(twice)} is there more than once; keep one score for each id")


def is_collection(given: Any) -> bool:
    return (
        isinstance(given, Iterable) and not isinstance(given, str | bytes) and getattr(given, "ndim", 1) > 0
    )


def _bare(key: str, ids: Sequence[Any], scores: Sequence[Any]) -> TypedTable:
    return replace(type_columns(pl.DataFrame([to_column(key, ids), to_column("score", scores)])), bare=True)


def _all_scalars(values: Iterable[Any]) -> bool:
    return not any(isinstance(value, dict | list) for value in values)


def _records_in(path: Path | str, document: dict[str, Any]) -> Iterable[Any]:
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    tables = [key for key, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) == 1:
        return document[tables[0]]
    if tables:
        raise InputError(f"{path}: {listed(tables)} each hold a table; save the one you mean by itself")
    if {"columns", "data"} <= lists.keys() and all(isinstance(row, list) for row in lists["data"]):
        return _zipped(path, lists["columns"], lists["data"])
    if lists and all(map(_all_scalars, lists.values())) and len(set(map(len, lists.values()))) == 1:
        return _zipped(path, list(lists), zip(*lists.values(), strict=True))
    if all(isinstance(value, dict) for value in document.values()):
        return _keyed_records(document)
    raise InputError(f"{path}: there is no table in it; {_SHAPES}")


def _zipped(path: Path | str, names: list[Any], rows: Iterable[Sequence[Any]]) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"{path}, record {number}: {len(row)} values for {len(names)} columns")
        yield dict(zip(map(str, names), row, strict=True))


def _keyed_records(document: dict[str, dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """`{id: {column: value}}`, or what pandas writes by default: `{column: {row number: value}}`."""
    inner = dict.fromkeys(key for record in document.values() for key in record)
    if all(str(key).isdigit() for key in inner):
        return ({name: column.get(key) for name, column in document.items()} for key in inner)
    name = "key" if "id" in inner else "id"
    return ({name: key} | record for key, record in document.items())


def _flattened(
    record: Mapping[str, Any], whole: Collection[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if not isinstance(value, dict | list):
            yield f"{prefix}{key}", value
        elif whole and _is_kept_whole(f"{prefix}{key}", value, whole):
            yield f"{prefix}{key}", value if isinstance(value, list) else json.dumps(value)
        elif isinstance(value, dict):
            yield from _flattened(value, whole, f"{prefix}{key}.")
        elif value and type(value[-1]) in (int, float):
            yield f"{prefix}{key}{LAST}", value[-1]


def _is_kept_whole(name: str, value: Any, whole: Collection[str]) -> bool:
    if name not in whole or any(other.startswith(f"{name}.") for other in whole):
        return False
    return isinstance(value, list) or all(type(each) in (int, float) for each in value.values())


def to_column(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of the narrowest kind that holds all these values."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        return pl.Series(name, [each and list(map(str, each)) for each in values], pl.List(pl.String))
    try:
        if kinds == {bool}:
            return pl.Series(name, values, pl.Boolean)
        if kinds == {int}:
            return pl.Series(name, values, pl.Int64)
        if kinds <= {int, float}:
            return pl.Series(name, values, pl.Float64)
    except (OverflowError, TypeError):
        pass  # too large for 64 bits, so it is an id
    return pl.Series(name, [value if value is None else str(value) for value in values], pl.String)
