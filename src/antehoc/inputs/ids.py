"""Ids as text, however a file stored them."""

import hashlib
import json
from typing import Any

import polars as pl


def as_text(ids: pl.Series) -> pl.Series:
    """Ids as they are matched. Spreadsheets and pandas turn 7 into 7.0, which is still "7"."""
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        whole = ids.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with((whole == ids).fill_null(False), ids.cast(pl.String))
    return ids.cast(pl.String)


def digest(question: Any) -> str:
    """A short hash of whatever, in JSON's types, makes an item the question that it is."""
    return hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()[:16]
