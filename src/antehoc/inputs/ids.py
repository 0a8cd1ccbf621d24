"""Ids as text, however a file stored them."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import polars as pl


def as_text(ids: pl.Series) -> pl.Series:
    """Ids as they are matched. Spreadsheets and pandas turn 7 into 7.0, which is still "7"."""
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        whole = ids.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with((whole == ids).fill_null(False), ids.cast(pl.String))
    return ids.cast(pl.String)


def in_unicode_form_of(values: pl.Series, names: Iterable[str]) -> pl.Series:
    """Respell the values that are one of the names but for their Unicode form, as macOS's file names are.

    >>> in_unicode_form_of(pl.Series(["cafe\\u0301", "tea"]), ["caf\\u00e9"]).str.len_chars().to_list()
    [4, 3]
    """
    names = set(names)
    forms = {normalize(form, name): name for name in sorted(names) for form in ("NFC", "NFD")}
    others = {form: name for form, name in forms.items() if form not in names}
    return values.replace(others) if others and values.dtype == pl.String else values


def digest(question: Any) -> str:
    """A short hash of whatever, in JSON's types, makes an item the question that it is."""
    return hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()[:16]
