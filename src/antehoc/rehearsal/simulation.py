"""Running a plan's own intervals and rules on simulated units."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Protocol

from antehoc.errors import InputError, listed
from antehoc.expression.formula import no_effect
from antehoc.expression.parser import parse, quote
from antehoc.expression.tree import Node, names
from antehoc.plan.analysis import Analysis
from antehoc.plan.conditions import ROBUSTNESS, SEALS_INTACT
from antehoc.plan.rehearsal import MAX_UNITS, Rehearsal
from antehoc.plan.sequential import Stopping
from antehoc.rehearsal.assumed import AssumedWorld, Draw, Units
from antehoc.rehearsal.repeats import Noise
from antehoc.rehearsal.stopping import Stopper
from antehoc.verdict.contrasts import estimate_all, resampling_of
from antehoc.verdict.margin import check_margins
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import judge

if TYPE_CHECKING:
    import polars as pl

# Enough to place a 95% interval's ends; the plan's full number would only cost time.
RESAMPLES = 1000
_THREADED_FROM = 50_000  # rows; with fewer, a study spends too little of its time in NumPy
_MOST_THREADS = 4  # each holds a study in memory


class World(Protocol):
    batches: list[dict[str, Node]]
    """The formulas that it can simulate, in the groups that share a sample."""
    expected: dict[str, float]
    """Their true values, as in the pilot or as stated."""
    units: Units
    pilot_units: int | None
    source: str

    def at(self, truths: Mapping[str, float]) -> Draw:
        """A way to draw studies in which these contrasts have these true values."""

    def noise(self, contrast: str) -> Noise | None:
        """How much of a contrast's variance lies between the samples of one item, if that is known."""


class Simulator:
    """`stopping` makes the studies sequential over items. A plan's own sequential stage needs none."""

    def __init__(
        self,
        analysis: Analysis,
        rehearsal: Rehearsal,
        pilot: "pl.DataFrame | None",
        stopping: Stopping | None = None,
    ) -> None:
        self.analysis, self.facts = analysis, {SEALS_INTACT: True, **rehearsal.facts}
        if (contrast := analysis.rehearsed()) is None:
            raise InputError("there is no verdict on a contrast to rehearse", key="rehearsal")
        self.contrast = contrast
        self.table = analysis.results[analysis.table_name(self.contrast)]
        if self.table.exact:
            raise InputError("an exact table has no sampling error to rehearse", key="rehearsal")
        factors, given = len(self.table.unit) or 1, len(rehearsal.units)
        if given > factors or (given < factors and rehearsal.pilot is None):
            form = f"[{', '.join(self.table.unit)}]" if len(self.table.unit) == 2 else "one number"
            raise InputError(f"give a count for each unit column, as {form}", key="rehearsal.units")
        self.world = self._world(rehearsal, pilot)
        if prod(self.world.units) > MAX_UNITS:
            raise InputError(f"at most {MAX_UNITS:,} rows can be simulated", key="rehearsal.units")

        if rehearsal.sd is None:  # stated normal scores have no range of their own
            self._check_margins()

        reasons = {name: self._obstacle(name) for name in analysis.verdict}
        self.skipped = {name: reason for name, reason in reasons.items() if reason}
        self.verdicts = [name for name in analysis.verdict if name not in self.skipped]
        whens = (when for verdict in analysis.verdict.values() for when in verdict.conditions().values())
        self._robust = {
            str(name.owner) for when in whens for name in names(parse(when)) if name.name in ROBUSTNESS
        }
        asked = resampling_of(analysis)
        self._resampling = replace(asked, resamples=min(asked.resamples, RESAMPLES))
        self.stopper = Stopper.of(analysis, self.contrast, self.verdicts, stopping)

    def studies(self, draw: Draw, units: Units, numbers: range) -> Iterator[Outcome]:
        """One outcome for each number. The same number always gives the same study."""
        return (outcome for outcome, _ in self.costed(draw, units, numbers))

    def costed(self, draw: Draw, units: Units, numbers: range) -> Iterator[tuple[Outcome, float]]:
        """The same, each with the share of its units that it took."""
        study = partial(self._study, draw, units)
        if self.stopper or prod(units) < _THREADED_FROM:
            yield from map(study, numbers)
            return
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            yield from pool.map(study, numbers)

    def _study(self, draw: Draw, units: Units, number: int) -> tuple[Outcome, float]:
        batches, samples = self.world.batches, draw(units, (self.analysis.inference.seed << 32) + number)
        if self.stopper:
            return self.stopper.study(batches, samples, self.facts, self._robust, self._resampling)
        contrasts: dict[str, Estimate] = {}
        for formulas, sample in zip(batches, samples, strict=True):
            contrasts |= estimate_all(self.analysis, formulas, sample, self._resampling, self._robust)
        return Outcome(contrasts, judge(self.analysis, contrasts, self.facts)), 1.0

    def nulls(self) -> dict[str, float]:
        """No effect, for each simulated contrast on which a claim rests."""
        planned_nulls = {verdict.on: verdict.null for verdict in reversed(self.analysis.verdict.values())}
        claims = [
            name for name in (self.contrast, *self.analysis.confirmatory()) if name in self.world.expected
        ]
        nulls = {name: planned_nulls.get(name, no_effect(self.analysis.formula(name))) for name in claims}
        return {name: null for name, null in nulls.items() if null is not None}

    def _world(self, rehearsal: Rehearsal, pilot: "pl.DataFrame | None") -> World:
        if rehearsal.pilot is None:
            return AssumedWorld(self.analysis, rehearsal, self.contrast)
        if pilot is None:
            raise InputError(f'the rows of "{rehearsal.pilot}" were not given', key="rehearsal.pilot")
        from antehoc.rehearsal.pilot import PilotWorld

        return PilotWorld(self.analysis, rehearsal, self.contrast, pilot)

    def _check_margins(self) -> None:
        samples = self.world.at({})(self.world.units, 0)
        for formulas, sample in zip(self.world.batches, samples, strict=True):
            check_margins(self.analysis, formulas, sample)

    def _obstacle(self, verdict: str) -> str | None:
        needs = self.analysis.needs(quote(verdict))
        if unknown := sorted(needs.facts - set(self.facts)):
            return f"it reads {listed(unknown)}; give values to assume in rehearsal.facts"
        if needs.contrasts - set(self.world.expected):
            return f'it reads a contrast besides "{self.contrast}", which takes a pilot with its scores'
        return None if needs.contrasts else "it reads no contrast"
