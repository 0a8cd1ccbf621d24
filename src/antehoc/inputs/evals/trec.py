"""TREC runs and qrels, and BEIR's qrels, as one row for each query.

A run's line is `query Q0 document rank score tag`, and gives `ranking`. A line of qrels is
`query iteration document grade`, and gives `relevant`. Each is a JSON object from documents to numbers.
"""

import json
import re
from collections import defaultdict
from math import isfinite

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.reader import Reader, ResultFile
from antehoc.inputs.source import Source
from antehoc.inputs.tables import TypedTable
from antehoc.inputs.tables.formats import JSON, JSON_LINES
from antehoc.inputs.tables.limits import decode

QUERY, RANKING, RELEVANT = "query_id", "ranking", "relevant"
# By the first line's form: the column that it gives, its fields, and where document and number stand.
_LAYOUTS = {
    r"\S+\s+\S+\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+": (RANKING, 6, 2, 4),
    r"\S+\s+(Q?0|[\d.]+)\s+\S+\s+-?\d+": (RELEVANT, 4, 2, 3),
    r"(?i)query-id\s+corpus-id\s+score": (RELEVANT, 3, 1, 2),
}


def read_trec(file: ResultFile) -> Source:
    layout = _layout(file)
    assert layout
    column, width, document, number = layout
    queries: dict[str, dict[str, float]] = defaultdict(dict)
    for line, text in enumerate(decode(file.path, file.content).splitlines(), 1):
        fields = text.split()
        if not fields or fields[0].lower() == "query-id":
            continue
        place = f"{file.path}, line {line}"
        if len(fields) != width or (value := _number(fields[number])) is None:
            raise InputError(f"{place}: this is not {width} fields with a number, as the first line is")
        documents = queries[fields[0]]
        if fields[document] in documents and (column == RANKING or documents[fields[document]] != value):
            raise InputError(
                f'{place}: the query "{fields[0]}" has the document "{fields[document]}" again; '
                "does the file hold two runs?"
            )
        documents[fields[document]] = value
    rows = pl.DataFrame({QUERY: list(queries), column: [json.dumps(each) for each in queries.values()]})
    return Source.of(str(file.path), TypedTable(rows))


def _number(text: str) -> float | None:
    try:
        return value if isfinite(value := float(text)) else None
    except ValueError:
        return None


def _layout(file: ResultFile) -> tuple[str, int, int, int] | None:
    """These files have no suffix of their own, so none is opened unless a metric asks for their columns."""
    if not {RANKING, RELEVANT} & set(file.ids) or file.suffix in (JSON, *JSON_LINES):
        return None
    first = re.split(r"[\r\n]", file.content[:4096].decode(errors="replace").strip())[0].strip()
    return next((layout for form, layout in _LAYOUTS.items() if re.fullmatch(form, first)), None)


READER = Reader((), read_trec, lambda file: _layout(file) is not None)
