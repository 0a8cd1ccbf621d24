"""Which rows belong to which unit.

A *pair* is one unit with all arms side by side: an item, or an item under one seed if the two are
crossed. Unpaired arms each have pairs of their own.
A *slot* is a place for one row of each arm: a pair at one level of every averaged column.
Both are numbered in the sorted order of their ids.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from antehoc.errors import InputError, suggest
from antehoc.pairing.ids import Factor, examples, factor, refine
from antehoc.pairing.rowwise import holds_single_values, is_blank
from antehoc.plan.table import Table
from antehoc.stats.arrays import Codes, Floats

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class UnitIndex:
    slot_of_row: Codes
    pair_of_slot: Codes
    item_of_pair: Codes
    pair_ids: dict[str, Factor]
    """The unit, stratum and cluster columns, one entry for each pair."""
    slot_ids: dict[str, Factor]
    """The averaged columns, one entry for each slot."""
    merges: tuple[Codes, ...]
    """For each averaged column in turn, the group that each entry of the step before is merged into."""

    @property
    def pairs(self) -> int:
        return len(self.item_of_pair)

    @cached_property
    def level_of_slot(self) -> Codes:
        """Which combination of the averaged columns' levels each slot has."""
        level = np.zeros(len(self.pair_of_slot), dtype=np.int64)
        for ids in self.slot_ids.values():
            level = refine(level, ids)
        return level

    def side_by_side(self, values: Floats, used: Mask) -> Floats:
        """From slots to (pairs, levels), for the levels at which a used slot has a value. Gaps are NaN."""
        filled = used & ~np.isnan(values)
        levels, column = np.unique(self.level_of_slot[filled], return_inverse=True)
        grid = np.full((self.pairs, max(1, len(levels))), np.nan)
        grid[self.pair_of_slot[filled], column] = values[filled]
        return grid

    def any_in_pair(self, slots: Mask) -> Mask:
        return np.bincount(self.pair_of_slot[slots], minlength=self.pairs) > 0

    def average(self, values: Floats, used: Mask) -> Floats:
        """From slots to pairs, one column at a time. A pair with no used slot is NaN."""
        for merge in self.merges:
            groups, size = merge[used], merge[-1] + 1
            counts = np.bincount(groups, minlength=size)
            values = np.bincount(groups, values[used], minlength=size) / np.maximum(counts, 1)
            used = counts > 0
        return np.where(used, values, np.nan)

    def describe(self, pair: int, table: Table) -> str:
        """A pair's ids, such as `task "a", item "7"`."""
        columns = [column for column in (table.strata, *table.unit) if column]
        ids = {column: self.pair_ids[column] for column in columns}
        named = (f'{column} "{found.levels[int(found.codes[pair])]:.40}"' for column, found in ids.items())
        return ", ".join(named) or f"row {np.argmax(self.pair_of_slot[self.slot_of_row] == pair) + 1}"


def index_units(rows: pl.DataFrame, table: Table, key: str, scores: Collection[str] = ()) -> UnitIndex:
    """Unpaired units that have no ids are put in the order of their `scores`."""
    own_arm = None if table.paired else table.arm
    columns = [column for column in table.id_columns if column != table.arm or own_arm]
    ids = {column: factor(check_ids(rows, column, key)) for column in columns}
    item = np.zeros(rows.height, dtype=np.int64) if table.unit else np.arange(rows.height)
    if own_arm and not table.unit:
        read = [name for name in sorted(scores) if name in rows.columns and holds_single_values(rows[name])]
        order = rows.select(pl.arg_sort_by(list(dict.fromkeys([*columns, *read])))).to_series()
        item[order.to_numpy()] = np.arange(rows.height)
    for column in filter(None, (own_arm, table.strata, *table.unit[:1])):
        item = refine(item, ids[column])
    pair = refine(item, ids[table.unit[1]]) if len(table.unit) == 2 else item

    slot, merges = pair, []
    for column in reversed(table.within_unit):
        finer = refine(slot, ids[column])
        merges.append(slot[examples(finer)])
        slot = finer

    row_of_pair, row_of_slot = examples(pair), examples(slot)
    index = UnitIndex(
        slot_of_row=slot,
        pair_of_slot=pair[row_of_slot],
        item_of_pair=item[row_of_pair],
        pair_ids={
            name: found.at(row_of_pair) for name, found in ids.items() if name not in table.within_unit
        },
        slot_ids={name: ids[name].at(row_of_slot) for name in table.within_unit},
        merges=tuple(reversed(merges)),
    )
    if table.cluster:
        clusters = ids[table.cluster].codes
        if (split := clusters != clusters[examples(item)][item]).any():
            raise InputError(
                f'{index.describe(pair[split].min(), table)} is in more than one "{table.cluster}". '
                "Each unit belongs to one cluster, so give units ids that are unique across clusters.",
                key=key,
            )
    return index


def check_ids(rows: pl.DataFrame, column: str, key: str) -> pl.Series:
    if column not in rows.columns:
        raise InputError(f'there is no column "{column}"; {suggest(column, rows.columns)}', key=key)
    ids = rows[column]
    if not holds_single_values(ids):
        raise InputError(
            f'the column "{column}" holds neither numbers nor text, so it cannot serve as an id', key=key
        )
    if blanks := int(is_blank(ids).sum()):
        raise InputError(
            f'"{column}" is blank in {blanks:,} of {len(ids):,} rows; every row needs an id', key=key
        )
    return ids
