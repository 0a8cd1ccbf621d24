"""Column names, which people spell in any case and with any punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import polars as pl

_ID_NAMES = re.compile(
    r"(.*_)?(id|uid|uuid|qid|idx)|index|key|item|sample|example|instance|problem|question|doc|document|unit"
)


@lru_cache(maxsize=1 << 14)
def plain(name: str) -> str:
    """What is left of a name without case and punctuation.

    >>> plain(" Val. Loss"), plain("valLoss"), plain("pass@1")
    ('val_loss', 'val_loss', 'pass@1')
    """
    name = unicodedata.normalize("NFC", name)
    return re.sub(r"[\s_./-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").casefold()


def literal_name(name: str) -> str:
    """Polars would take the names `*` and `^…$` for patterns, so they get brackets."""
    return f"({name})" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def names_an_id(name: str) -> bool:
    return _ID_NAMES.fullmatch(plain(name)) is not None


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name, or else the only one that differs just in case and punctuation."""
    columns = list(columns)
    if name in columns:
        return name
    alike = [column for column in columns if plain(column) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def respell(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Give columns the spelling that they have in `names`."""
    wanted, present = dict.fromkeys(names), set(frame.columns)
    free = [column for column in frame.columns if column not in wanted]
    found = {find_column(name, free): name for name in wanted if name not in present}
    renames = {column: name for column, name in found.items() if column}
    return frame.rename(renames) if renames else frame
