"""Ids as small integers, numbered in an order that does not depend on the order of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from antehoc.inputs.ids import as_text
from antehoc.stats.arrays import Codes

_FIT_THE_CACHE = 100_000  # distinct ids


@dataclass(frozen=True)
class Factor:
    """A column of ids: `levels[codes[row]]` is a row's id as text."""

    codes: Codes
    levels: pl.Series

    def __len__(self) -> int:
        return len(self.levels)

    def at(self, rows: Codes) -> "Factor":
        return Factor(self.codes[rows], self.levels)


def factor(ids: pl.Series) -> Factor:
    """Number the ids, none of them blank, in sorted order: by value if all are integers, else as text.

    >>> factor(pl.Series(["10", "9", "10"])).codes.tolist()
    [1, 0, 1]
    """
    if ids.dtype.is_integer():
        codes = ids.rank("dense").cast(pl.Int64).to_numpy() - 1
        return Factor(codes, ids.gather(examples(codes)).cast(pl.String))
    ids = as_text(ids)
    distinct = ids.unique().sort()
    values = distinct.cast(pl.Int128, strict=False)
    if not values.has_nulls():
        distinct = pl.DataFrame({"id": distinct, "value": values}).sort("value", maintain_order=True)["id"]
    find = _look_up if len(distinct) <= _FIT_THE_CACHE else _match_by_sorting
    return Factor(find(ids, distinct), distinct)


def _look_up(ids: pl.Series, distinct: pl.Series) -> Codes:
    """The position of each id in `distinct`."""
    return ids.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()


def _match_by_sorting(ids: pl.Series, distinct: pl.Series) -> Codes:
    """As `_look_up`, but it does not slow down when a hash table would outgrow the processor's cache."""
    # With its position in the low bits of its hash, each level sorts just before the ids that equal it.
    keys = pl.concat([distinct.hash(), ids.hash()]).to_numpy()
    low_bits = np.uint64(2 ** len(keys).bit_length() - 1)
    keys = (keys & ~low_bits) | np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    order = (keys & low_bits).view(np.int64)
    is_level = order < len(distinct)
    codes = np.empty_like(order)
    codes[order] = order[is_level][np.cumsum(is_level) - 1]
    codes = codes[len(distinct) :]

    # Among millions of levels, a few share what is left of their hashes.
    if (wrong := (distinct.gather(codes) != ids).arg_true().to_numpy()).size:
        confused = ids.gather(wrong)
        suspects = distinct.is_in(confused.implode()).arg_true().to_numpy()
        codes[wrong] = suspects[_look_up(confused, distinct.gather(suspects))]
    return codes


def refine(groups: Codes, by: Factor) -> Codes:
    """Number the pairs (group, level) that occur from 0, in sorted order."""
    pairs = groups * len(by) + by.codes
    if pairs.max() > 8 * len(pairs):
        return np.unique(pairs, return_inverse=True)[1]
    occurs = np.zeros(pairs.max() + 1, dtype=bool)
    occurs[pairs] = True
    return (np.cumsum(occurs) - 1)[pairs]


def varies_within(rows: pl.DataFrame, column: str, groups: Sequence[str]) -> bool:
    """Whether some rows that agree in the columns `groups` differ in `column`."""
    return rows.n_unique([*groups, column]) > rows.n_unique(groups)


def examples(codes: Codes) -> Codes:
    """For each code from 0 up, one row that has it."""
    rows = np.empty(codes.max(initial=-1) + 1, dtype=np.int64)
    rows[codes] = np.arange(len(codes))
    return rows
