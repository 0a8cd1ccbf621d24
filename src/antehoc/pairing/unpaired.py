"""What must hold of arms that each have units of their own."""

import re

import numpy as np
import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.tables.names import plain
from antehoc.pairing.ids import examples, refine
from antehoc.pairing.index import Mask, UnitIndex
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.table import Table

_RUNS = re.compile(r"(.*_)?(seed|fold|run|trial|rep(eat|etition|licate)?)s?(_?(id|name|no|number))?")
_REPEATS = ("epoch", "episode", "sample", "attempt", "rollout", "file")


def names_a_run(column: str) -> bool:
    return bool(_RUNS.fullmatch(plain(column)))


def items_of_runs(rows: pl.DataFrame, table: Table) -> list[str]:
    """The columns of `average_over` that name the items on which each unit, a run, was scored."""
    if len(table.unit) != 1:
        return []
    unit = table.unit[0]
    is_run = names_a_run(unit) or unit == "file"
    others = [column for column in table.average_over if not _names_a_repeat(column)]
    return [column for column in others if is_run or rows[column].n_unique() > rows[unit].n_unique()]


def _names_a_repeat(column: str) -> bool:
    return names_a_run(column) or plain(column) in _REPEATS


def check_items(index: UnitIndex, kept: Mask, table: Table, key: str) -> None:
    """Runs may differ in how often they were scored, but not in what they were scored on."""
    stratum = index.pair_ids[table.strata].codes if table.strata else np.zeros(index.pairs, np.int64)
    for column, ids in index.slot_ids.items():
        if column == table.curve or _names_a_repeat(column):
            continue
        own, due = (
            np.bincount(groups[examples(refine(groups, ids))])
            for groups in (index.pair_of_slot, stratum[index.pair_of_slot])
        )
        if len(short := np.flatnonzero(kept & (own < due[stratum]))):
            arms, pair = index.pair_ids[str(table.arm)], short[0]
            raise InputError(
                f'"{arms.levels[int(arms.codes[pair])]}", {index.describe(pair, table)} lacks rows for '
                f'{due[stratum[pair]] - own[pair]:,} of {due[stratum[pair]]:,} values of "{column}". '
                "Complete it, or leave it out with a `where`",
                key=key,
            )


def check_mix(index: UnitIndex, kept: Mask, table: Table, key: str) -> None:
    """Every arm must stand for the same mix of strata, or the mix would pass for an effect."""
    arms = index.pair_ids[str(table.arm)]
    strata = index.pair_ids[table.strata] if table.strata else None
    counts = np.zeros((len(arms), len(strata) if strata else 1), int)
    np.add.at(counts, (arms.codes[kept], (strata.codes if strata else 0 * arms.codes)[kept]), 1)
    for arm, own in zip(arms.levels, counts, strict=True):
        if not own.any():
            raise InputError(f'"{arm}" has no unit with a score', key=key)
        if strata and len(lacking := strata.levels.filter((own == 0) & counts.any(axis=0))):
            raise InputError(
                f'"{arm}" has no score for the {table.strata} {listed(lacking)}. Run it there, '
                "or leave that out of all systems with a `where`",
                key=key,
            )
    if (
        table.strata_weight == "size"
        and (counts * counts[0].sum() != np.outer(counts.sum(1), counts[0])).any()
    ):
        raise UnsettledError(
            f"the systems spread their units differently over {table.strata}, so their mixes would differ",
            Setting("To count each the same", "strata_weight", "equal"),
        )
