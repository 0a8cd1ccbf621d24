"""A result table as the record stores it: one comment line of JSON, then CSV."""

import json

import polars as pl

_TYPES = {"text": pl.String(), "integer": pl.Int64(), "number": pl.Float64(), "truth": pl.Boolean()}
# A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe.
_RISKY = r"^([=+\-@'\t\r])"


def as_stored(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows in the four types that a record has."""
    return rows.cast({column.name: _TYPES[_kind(column)] for column in rows})


def write_table(rows: pl.DataFrame, provenance: dict[str, object]) -> bytes:
    kinds = [_kind(column) for column in rows]
    rows = as_stored(rows).with_columns(pl.col(pl.String).str.replace(_RISKY, "'$1"))
    rows.columns = pl.Series(rows.columns).str.replace(_RISKY, "'$1").to_list()
    return f"# {json.dumps({**provenance, 'types': kinds})}\n{rows.write_csv()}".encode()


def read_table(content: bytes) -> pl.DataFrame:
    comment, _, body = content.partition(b"\n")
    types = [_TYPES[kind] for kind in json.loads(comment[1:])["types"]]
    rows = pl.read_csv(body, schema_overrides=types)
    rows.columns = [name.removeprefix("'") for name in rows.columns]
    return rows.with_columns(pl.col(pl.String).str.strip_prefix("'"))


def _kind(column: pl.Series) -> str:
    dtype = column.dtype
    if dtype.is_integer() and column.cast(pl.Int64, strict=False).null_count() > column.null_count():
        return "text"  # a 64-bit hash, say
    if dtype == pl.Boolean:
        return "truth"
    return "integer" if dtype.is_integer() else "number" if dtype.is_numeric() else "text"
