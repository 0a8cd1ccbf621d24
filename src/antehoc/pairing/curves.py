"""The area under each unit's learning curve, divided by its length, so that it is on the score's scale."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from antehoc.errors import InputError
from antehoc.pairing.ids import examples, refine
from antehoc.pairing.index import Mask, UnitIndex
from antehoc.plan.table import Table
from antehoc.stats.arrays import Codes, Floats

_LEAST_SHARED = 0.95  # of the steps that any run covers


class Curves:
    """All runs of a stratum are measured over the steps that they share, whichever steps each logged."""

    def __init__(self, index: UnitIndex, table: Table, logged: Mapping[str | None, Mask], key: str) -> None:
        self._index, self._table, self._key = index, table, f"{key}.curve"
        ids = index.slot_ids[str(table.curve)]
        steps = ids.levels.cast(pl.Float64, strict=False).to_numpy()
        if not np.isfinite(steps).all():
            odd = ids.levels[int(np.isfinite(steps).argmin())]
            raise InputError(f'"{table.curve}" must hold numbers, not "{odd}"', key=self._key)
        self._point = refine(index.pair_of_slot, ids)  # a unit at one step
        slots = examples(self._point)
        self._pair, self._step = index.pair_of_slot[slots], steps[ids.codes[slots]]
        self._stratum = index.pair_ids[table.strata].codes if table.strata else np.zeros(index.pairs, int)
        self._start, self._stop = self._shared_steps(logged)

    def area(self, values: Floats, used: Mask) -> Floats:
        """From slots to pairs, by the trapezoid rule. Slots at one step are averaged first."""
        counts = np.bincount(self._point[used], minlength=len(self._pair))
        heights = np.bincount(self._point[used], values[used], len(self._pair)) / np.maximum(counts, 1)
        points = np.flatnonzero(counts)
        points = points[np.lexsort((self._step[points], self._pair[points]))]
        joined = self._pair[points[:-1]] == self._pair[points[1:]]
        left, right = points[:-1][joined], points[1:][joined]
        pair, pairs = self._pair[left], self._index.pairs
        start, stop = (np.clip(self._step[x], self._start[pair], self._stop[pair]) for x in (left, right))
        along = ((start + stop) / 2 - self._step[left]) / (self._step[right] - self._step[left])
        pieces = (stop - start) * (heights[left] + along * (heights[right] - heights[left]))
        areas = np.bincount(pair, pieces, pairs) / (self._stop - self._start)
        return np.where(np.bincount(pair, minlength=pairs) > 0, areas, np.nan)

    def _shared_steps(self, logged: Mapping[str | None, Mask]) -> tuple[Floats, Floats]:
        """For each pair, the first and the last step that every run in its stratum reaches."""
        frames = (
            pl.DataFrame({"pair": self._pair[points], "step": self._step[points]}).with_columns(
                arm=pl.lit(arm or "")
            )
            for arm, slots in logged.items()
            for points in [self._point[slots]]
        )
        step, start, stop = pl.col("step"), pl.col("start"), pl.col("stop")
        runs = pl.concat(frames).group_by("arm", "pair").agg(start=step.min(), stop=step.max())
        stratum: Codes = self._stratum[runs["pair"].to_numpy()]
        runs = runs.with_columns(stratum=stratum).with_columns(
            earliest=start.min().over("stratum"), latest=stop.max().over("stratum")
        )
        shared = (stop.min() - start.max()).over("stratum")
        if (
            short := runs.filter(shared <= _LEAST_SHARED * (pl.col("latest") - pl.col("earliest")))
            .sort(stop - start, "arm", "pair")
            .head(1)
            .to_dicts()
        ):
            raise InputError(self._why_short(**short[0]), key=self._key)
        starts, stops = np.full((2, self._stratum.max() + 1), np.nan)
        np.fmax.at(starts, stratum, runs["start"].to_numpy())
        np.fmin.at(stops, stratum, runs["stop"].to_numpy())
        return starts[self._stratum], stops[self._stratum]

    def _why_short(
        self, arm: str, pair: int, start: float, stop: float, earliest: float, latest: float, **_: int
    ) -> str:
        run, curve = f"{arm and f'{arm}, '}{self._index.describe(pair, self._table)}", self._table.curve
        if start == stop:
            return f'{run} has a score at one "{curve}" only, and a curve needs two'
        return (
            f'{run} has scores from "{curve}" {start:.12g} to {stop:.12g}, others from {earliest:.12g} to '
            f"{latest:.12g}. Complete that run, or keep only the steps that all have with a `where`"
        )
