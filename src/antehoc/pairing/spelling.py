"""An accent is one character when typed, and two in the file names that macOS writes. Both are one name."""

from collections.abc import Collection, Iterable
from unicodedata import normalize

import polars as pl

from antehoc.expression.formula import arms
from antehoc.expression.tree import Constant, Node, names, walk
from antehoc.pairing.rowwise import select, with_facts


def in_one_form(rows: pl.DataFrame, columns: Iterable[str], typed: Collection[str] = ()) -> pl.DataFrame:
    """Give a text that has several Unicode forms in these columns one: as it was typed, or else composed.

    >>> rows = pl.DataFrame({"id": ["e\\u0301", "\\u00e9", "o\\u0301", "a\\u0301"]})
    >>> in_one_form(rows, ["id"], ["\\u00f3"])["id"].str.len_chars().to_list()
    [1, 1, 1, 2]
    """
    texts = [rows[name] for name in columns if name in rows and rows[name].dtype == pl.String]
    accented = (each.filter(each.str.len_bytes() > each.str.len_chars()).unique() for each in texts)
    found = pl.concat([pl.Series(values=list(typed), dtype=pl.String), *accented]).unique()
    composed = found.str.normalize("NFC")
    if not (twice := composed.is_duplicated()).any():
        return rows
    as_typed = {normalize("NFC", text): text for text in sorted(typed)}
    pairs = zip(found.filter(twice), composed.filter(twice), strict=True)
    respelled = {text: as_typed.get(form, form) for text, form in pairs if text not in typed}
    return rows.with_columns(each.replace(respelled) for each in texts)


def passing(rows: pl.DataFrame, where: Node) -> pl.DataFrame:
    """The rows, not yet prepared, on which a condition holds."""
    rows = in_one_form(rows, {name.name for name in names(where)}, typed_in([where]))
    return select(rows, with_facts(where, rows.columns, {}))


def typed_in(expressions: Iterable[Node]) -> set[str]:
    """The arms and the quoted texts in some expressions."""
    typed: set[str] = set()
    for expression in expressions:
        values = (part.value for part in walk(expression) if isinstance(part, Constant))
        typed.update(arms(expression), (value for value in values if isinstance(value, str)))
    return typed
