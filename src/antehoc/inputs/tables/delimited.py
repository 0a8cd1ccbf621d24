"""CSV and TSV, with any of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.tables.header import OPENING_ROWS, build_table, find_header, is_comment
from antehoc.inputs.tables.limits import check_shape, decode
from antehoc.inputs.tables.values import TypedTable

# Of two that fit equally well the earlier wins: a comma may be a decimal mark, a semicolon is not.
_SEPARATORS = "\t;|,"
_OPENING_BYTES = 2**20
_BATCH = 100_000
_LARGEST_FIELD = 2**28


def parse_delimited(path: Path, content: bytes, ids: Collection[str] = ()) -> TypedTable:
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_FIELD))
    text = _opening(path, content)
    separator = _separator(text)
    opening = list(_opening_rows(text, separator))
    header_line, header = opening[find_header(path, [row for _, row in opening])]
    check_shape(path, content.count(b"\n"), len(header))
    body = _regular_body(content, separator, header_line, len(header))
    if body is None:
        body = _irregular_body(path, content, separator, header_line, len(header))
    del content
    return build_table(path, header, body, ids, semicolons=separator == ";")


def _opening(path: Path, content: bytes) -> str:
    lines = BytesIO(content).readlines(_OPENING_BYTES)
    # Excel's own hint, "sep=;", would pass for a row of two fields.
    return re.sub(r'\A"?sep=."?(?=[\r\n])', "", decode(path, b"".join(lines)))


def _opening_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each of the first rows, with the number of the line on which it ends."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in islice(reader, OPENING_ROWS))


def _separator(text: str) -> str:
    candidates = [mark for mark in _SEPARATORS if mark in text or mark == ","]
    return max(candidates, key=lambda mark: _fit(text, mark)) if len(candidates) > 1 else ","


def _fit(text: str, separator: str) -> tuple[bool, int]:
    """How many rows a separator splits alike. A single column is read as if it had commas."""
    widths = Counter(len(row) for _, row in _opening_rows(text, separator) if row and not is_comment(row))
    alike = max((count for width, count in widths.items() if width > 1), default=0)
    return alike > 0 or separator == ",", alike


def _regular_body(content: bytes, separator: str, header_line: int, width: int) -> pl.DataFrame | None:
    """The rows below the header if every line is in order, which Polars reads many times faster."""
    if content.count(b"\r") != content.count(b"\r\n") or b"\n# " in content:
        return None
    if b' "' in content and re.search(f'[{separator}\n] +"'.encode(), content):
        return None
    try:
        body = pl.read_csv(
            content, has_header=False, separator=separator, skip_lines=header_line, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        return None
    # Polars pads a short row, so a gap in the last column needs a closer look.
    return body if body.width == width and not body.to_series(-1).has_nulls() else None


def _irregular_body(path: Path, content: bytes, separator: str, header_line: int, width: int) -> pl.DataFrame:
    schema = {str(position): pl.String for position in range(width)}
    rows = _checked_rows(path, content, separator, header_line, width)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH)):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches)


def _checked_rows(
    path: Path, content: bytes, separator: str, header_line: int, width: int
) -> Iterator[list[str]]:
    lines = islice(StringIO(decode(path, content), newline=""), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            if "".join(row).strip() and (_fills(row, width) or not is_comment(row)):
                if len(row) < width or "".join(row[width:]).strip():
                    raise InputError(f"{path}, line {line}: {_misfit(len(row), width, separator)}")
                yield row[:width]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is out of place ({error}); "
            'put the field in quotes, and write "" for a quote inside it'
        ) from None


def _fills(row: list[str], width: int) -> bool:
    """Such a row is data even if it opens as a comment does, as a prompt in Markdown or Python may."""
    return len(row) == width and (width == 1 or any(row[1:]))


def _misfit(fields: int, width: int, separator: str) -> str:
    fix = "fill in or delete the line"
    if fields > width:
        fix = f"put fields that hold {separator!r} in quotes, and write numbers with a decimal point"
    return f"the header has {width} fields and this row has {fields}; {fix}"
