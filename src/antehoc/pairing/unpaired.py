"""What must hold of arms that each have units of their own."""

import re

import numpy as np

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


def check_items(index: UnitIndex, kept: Mask, table: Table, key: str) -> None:
    """Runs may differ in how often they were scored, but not in what they were scored on."""
    stratum = index.pair_ids[table.strata].codes if table.strata else np.zeros(index.pairs, np.int64)
    for column, ids in index.slot_ids.items():
        if column == table.curve or names_a_run(column) or plain(column) in _REPEATS:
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
