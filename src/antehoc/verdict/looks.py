"""A look at the units that are in so far: the analysis at that look's level, and whether to stop.

The intervals of all looks hold together (repeated confidence intervals, Jennison and Turnbull 1989), so
the last one holds wherever and whyever the looking stopped.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from antehoc import stats
from antehoc.expression.tree import Node
from antehoc.plan.analysis import Analysis
from antehoc.stats.arrays import Codes
from antehoc.stats.control import Controls, corrected
from antehoc.verdict.contrasts import estimate_all, resampling_of, undefined
from antehoc.verdict.course import Look
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import Facts, judge
from antehoc.verdict.sample import Sample
from antehoc.verdict.schedule import Order, Schedule
from antehoc.verdict.settling import Forecast, Settling

if TYPE_CHECKING:
    from antehoc.verdict.decision import Estimator


class Monitor:
    """Takes the looks of a schedule at the `tables` that grow, to settle `verdicts`; by default, all.

    `order` is that of the items, or None if it is seeds that take turns. Items are drawn from all strata
    together. A stratum may then be all but absent from an early look, which therefore pools those that
    count by their size: a proportional sample is at least as good as a simple one.
    """

    def __init__(
        self,
        analysis: Analysis,
        schedule: Schedule,
        tables: Collection[str] | None = None,
        verdicts: Collection[str] | None = None,
        order: Order | None = None,
    ) -> None:
        self.analysis, self.schedule, self._order = analysis, schedule, order
        self._overall = {name: undefined(analysis, name, None).level for name in analysis.contrast}
        growing = analysis.results if tables is None else tables
        self.contrasts = [name for name in analysis.contrast if analysis.table_name(name) in growing]
        self.verdicts = list(analysis.verdict if verdicts is None else verdicts)
        self._levels = {name: schedule.levels(self._overall[name]) for name in self.contrasts}
        self._analyses: dict[int, Analysis] = {}

    def analysis_at(self, number: int) -> Analysis:
        """The analysis, with the level of this look for each contrast that grows."""
        if number not in self._analyses:
            levels = self._overall | {name: self._levels[name][number - 1] for name in self.contrasts}
            contrasts = {
                name: contrast.model_copy(update={"level": levels[name]})
                for name, contrast in self.analysis.contrast.items()
            }
            self._analyses[number] = self.analysis.model_copy(
                update={"contrast": contrasts, "family": "separate"}  # any widening is in the levels
            )
        return self._analyses[number]

    def estimator(self, number: int) -> "Estimator":
        """What `decide` estimates with at this look."""
        return partial(self._estimate, number)

    def look(
        self,
        number: int,
        samples: Iterable[tuple[Mapping[str, Node], Sample]],
        facts: Facts,
        known: tuple[Controls, Codes] | None = None,
        robust: Collection[str] = (),
        resampling: stats.Resampling | None = None,
    ) -> Look:
        """A look at samples that are paired already. `known` has columns for all units, and these rows."""
        analysis, estimates, worth = self.analysis_at(number), {}, {}
        for formulas, sample in samples:
            plain = dict(formulas)
            for name, formula in formulas.items() if known else ():
                assert known is not None
                asked = undefined(analysis, name, None)
                request = stats.Request(sample.statistic(formula), level=asked.level)
                if found := corrected(request, self._as_sampled(number, sample).design, *known):
                    estimates[name] = replace(asked, level=self._overall[name], **vars(found.interval))
                    worth[name] = found.worth
                    del plain[name]
            if plain:
                draws = resampling or resampling_of(analysis)
                estimates |= self._estimate(number, analysis, plain, sample, draws, robust)
        return self.read(number, Outcome(estimates, judge(analysis, estimates, facts)), facts, worth)

    def read(self, number: int, outcome: Outcome, facts: Facts, worth: Mapping[str, float] = {}) -> Look:
        """Whether this outcome ends the looking. A unit of a corrected contrast is `worth` several."""
        if number == len(self.schedule.counts):
            return Look(number, outcome, "exhausted")
        forecasts = {
            name: self._forecast(name, outcome.contrasts.get(name), number, worth.get(name, 1.0))
            for name in self.contrasts
        }
        settling, states = Settling(self.analysis, outcome, facts, forecasts), []
        for name in self.verdicts:
            if (state := settling.of(name, self.schedule.futility)) is None:
                return Look(number, outcome, None)
            states.append(state)
        return Look(number, outcome, "futile" if "futile" in states else "decided" if states else None)

    def _forecast(self, name: str, estimate: Estimate | None, number: int, worth: float) -> Forecast | None:
        if estimate is None or estimate.cause is not None:
            return None
        counts, blocks, levels = self.schedule.counts, self.schedule.blocks, self._levels[name]
        share, seen = counts[number - 1] / counts[-1], min(counts[number - 1], blocks)
        sizes: tuple[float, float] = seen, blocks
        if (order := self._order) and len(order.place) > blocks:
            share *= order.information(seen) * blocks / seen
            sizes = order.effective(seen), order.effective(blocks)
        if estimate.dropped:  # the interval is as wide as for the units that are left
            kept = estimate.n / (estimate.n + estimate.dropped)
            share *= kept / (1 - share * (1 - kept))
            sizes = sizes[0] * kept, sizes[1] - sizes[0] * (1 - kept)
        units = round((estimate.n + estimate.dropped) * blocks / seen) - estimate.dropped
        arms = 1 if self.analysis.results[self.analysis.table_name(name)].paired else 2
        return Forecast.of(
            replace(estimate, n=units), min(worth * share, 1.0), sizes, (levels[number - 1], levels[-1]), arms
        )

    def _estimate(
        self,
        number: int,
        analysis: Analysis,
        formulas: Mapping[str, Node],
        sample: Sample,
        resampling: stats.Resampling,
        robust: Collection[str],
    ) -> dict[str, Estimate]:
        if any(name in self.contrasts for name in formulas):
            sample = self._as_sampled(number, sample)
        estimates = estimate_all(analysis, formulas, sample, resampling, robust)
        # The look's own level is only a means: what holds, wherever one stops, is the level of all.
        return {name: replace(each, level=self._overall[name]) for name, each in estimates.items()}

    def _as_sampled(self, number: int, sample: Sample) -> Sample:
        design = sample.design
        partial_strata = self._order and self.schedule.counts[number - 1] < self.schedule.blocks
        if design.stratum is None or design.equal_strata or not partial_strata:
            return sample
        cluster = None if design.cluster is None else design.blocking.block
        return replace(sample, design=replace(design, item=design.units, cluster=cluster, stratum=None))
