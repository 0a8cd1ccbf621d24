"""`draw`: which units to label by hand, so that they can correct a judge."""

from typing import Any

import numpy as np
import polars as pl

from antehoc.comparison.deciding import in_terms_of_options
from antehoc.comparison.loading import load
from antehoc.comparison.options import options_of
from antehoc.errors import InputError
from antehoc.pairing.reach import rows_read
from antehoc.pairing.units import Pairing
from antehoc.stats import Design
from antehoc.stats.ordering import random_order


def draw(
    *results: Any, count: int, judge: str | None = None, seed: int = 0, **reading: Any
) -> list[dict[str, str]]:
    """The ids of a random sample of the units that a judge scored for every system.

    A larger `count` with the same seed begins with the same units. Clusters are drawn whole, and strata
    in proportion. `results` and further keywords are as for `compare`.

    >>> draw({"a": 1, "b": 0, "c": 1}, {"a": 1, "b": 1, "c": 0}, count=2)
    [{'id': 'c'}, {'id': 'b'}]
    """
    if count < 1 or seed < 0:
        raise InputError("the count must be 1 or more, and the seed 0 or more")
    loaded = load(results, options_of(metric=judge, common=True, **reading))
    table = loaded.design
    if len(table.unit) != 1:
        raise InputError("a judge needs units of one kind; name one column", key="--unit")
    with in_terms_of_options(loaded.place):
        rows = rows_read(loaded.rows, table, loaded.arms)
        pairing = Pairing(rows, table, dict.fromkeys(loaded.arms, loaded.scoring.columns), "results")
    kept = np.flatnonzero(pairing.kept)
    if count > len(kept):
        raise InputError(f"the systems share only {len(kept):,} units", key="--count")
    ids = {column: found.at(kept) for column, found in pairing.index.pair_ids.items()}
    cluster, stratum = (ids[column].codes if column else None for column in (table.cluster, table.strata))
    blocking = Design(len(kept), cluster=cluster, stratum=stratum).blocking
    place = np.argsort(random_order(blocking.block_stratum, seed))[blocking.block]
    chosen = np.argsort(place, kind="stable")
    chosen = chosen[place[chosen] <= place[chosen[count - 1]]]
    return pl.DataFrame(
        {column: found.levels.gather(found.codes[chosen]) for column, found in ids.items()}
    ).to_dicts()
