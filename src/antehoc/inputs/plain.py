"""The readers of results that no tool's format describes: tables, and records in JSON."""

from collections.abc import Collection
from typing import Any

import polars as pl

from antehoc.errors import listed
from antehoc.inputs.reader import Reader, ResultFile
from antehoc.inputs.source import NotResultsError, Source
from antehoc.inputs.tables import TypedTable, find_column, load_table
from antehoc.inputs.tables.formats import DELIMITED, JSON, JSON_LINES, PARQUET, WORKBOOKS, document_table
from antehoc.inputs.tables.names import plain
from antehoc.inputs.tables.records import from_records

_TOTALS = r"(.*_)?(acc|accuracy|loss|f1|bleu|perplexity|stderr|exact_match)|n|n_samples|num_samples|total"


def read_plain(file: ResultFile) -> Source:
    """Whatever table the file holds. Nested records are flattened."""
    if file.suffix in JSON_LINES:
        table = from_records(file.path, file.records(), file.ids)
    elif file.suffix == JSON and _is_one_row(file.document, file.numbers):
        table = from_records(file.path, [file.document], file.ids)
    elif file.suffix == JSON:
        table = document_table(file.path, file.content, file.document, file.ids)
    else:
        table = load_table(file.path, file.ids)
    if _holds_totals(table):
        raise NotResultsError(
            f"{file.path}: this holds totals ({listed(table.frame['id'])}); "
            "a comparison needs each item's score"
        )
    return Source.of(str(file.path), table)


def _is_one_row(document: object, numbers: Collection[str]) -> bool:
    """Whether this is a run's figures, as in `metrics.json`: it names a wanted score, and gives one value.

    >>> _is_one_row({"test": {"acc": 0.8}}, ["test.acc"]), _is_one_row({"q1": {"acc": 1}}, ["acc"])
    (True, False)
    """
    if not isinstance(document, dict) or not numbers:
        return False
    singles = [str(key) for key, value in document.items() if not isinstance(value, dict | list)]
    return any(find_column(name, singles) for name in numbers) or any(
        _is_one_row(document.get(outer), [inner])
        for outer, _, inner in (n.partition(".") for n in numbers)
        if inner
    )


def _holds_totals(table: TypedTable) -> bool:
    """`{"accuracy": 0.8, "n": 100}` has the shape of `{id: score}`."""
    if not table.bare or "id" not in table.frame.columns or table.frame.height > 30:
        return False
    return pl.Series([plain(str(key)) for key in table.frame["id"]]).str.contains(f"^({_TOTALS})$").any()


def _is_flat(file: ResultFile) -> bool:
    record: Any = file.document if file.suffix == JSON and file.first_record is None else file.first_record
    return not isinstance(record, dict) or not any(isinstance(each, dict | list) for each in record.values())


TABLE = Reader((*DELIMITED, *PARQUET, *WORKBOOKS), read_plain)
RECORDS = Reader((JSON, *JSON_LINES), read_plain, _is_flat)
