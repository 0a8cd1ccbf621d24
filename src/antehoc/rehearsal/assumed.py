"""Simulated units from a stated effect and spread, for a plan that has no pilot."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from antehoc import stats
from antehoc.errors import InputError
from antehoc.expression.formula import arms, linear
from antehoc.expression.parser import parse
from antehoc.expression.tree import Node
from antehoc.metrics.calls import on_counts
from antehoc.plan.analysis import Analysis
from antehoc.plan.rehearsal import Rehearsal
from antehoc.stats.arrays import Floats
from antehoc.verdict.sample import Sample, scores_in

Units = tuple[int, ...]  # (units,) or (items, seeds)
Draw = Callable[[Units, int], list[Sample]]  # the second argument seeds it; one sample for each batch

_DIFFERENCE = parse("mean(candidate.score) - mean(baseline.score)")
_SCORES = scores_in(_DIFFERENCE)


class AssumedWorld:
    """Normal or right/wrong scores, standing in for one contrast."""

    def __init__(self, analysis: Analysis, rehearsal: Rehearsal, contrast: str) -> None:
        self.rehearsal, self.contrast = rehearsal, contrast
        self.batches: list[dict[str, Node]] = [{contrast: _DIFFERENCE}]
        self.units = rehearsal.units
        self.pilot_units: int | None = None
        self.paired = analysis.results[analysis.table_name(contrast)].paired
        if not self.paired and rehearsal.accuracies is not None:
            raise InputError("only paired units can disagree; give effect and sd", key="rehearsal.accuracies")
        form = linear(on_counts(analysis.formula(contrast)))
        if form is None or not form.of_means:
            raise InputError(
                f'"{contrast}" is not a difference of means, so it needs a pilot', key="rehearsal"
            )
        if rehearsal.accuracies is None:
            self.expected = {contrast: float(rehearsal.effect or 0)}
            scores = "differences" if self.paired else "scores of unpaired runs"
            self.source = f"normal {scores} with standard deviation {rehearsal.sd:g}"
        elif form.offset or any(abs(weight) != 1 for weight in form.coefficients.values()):
            raise InputError(
                f'"{contrast}" is on another scale; give effect and sd', key="rehearsal.accuracies"
            )
        else:
            self.expected = {contrast: round(rehearsal.accuracies[1] - rehearsal.accuracies[0], 12)}
            share = 100 * (rehearsal.disagreement or 0)
            self.source = f"right/wrong scores on which the arms disagree {share:.3g}% of the time"

    def at(self, truths: Mapping[str, float]) -> Draw:
        effect = truths.get(self.contrast, self.expected[self.contrast])

        def draw(units: Units, seed: int) -> list[Sample]:
            rng, shape = np.random.default_rng(seed), (*units, 1)[:2]
            effects = effect + self.rehearsal.seed_sd * rng.standard_normal(shape[1]) * (len(units) == 2)
            make = self._normal if self.rehearsal.accuracies is None else self._right_or_wrong
            columns = (column.ravel() for column in make(rng, shape, effects))
            return [Sample(_design(units), dict(zip(_SCORES, columns, strict=True)))]

        def draw_apart(units: Units, seed: int) -> list[Sample]:
            arm = np.arange(2 * units[0]) // units[0]
            x = (self.rehearsal.sd or 0) * np.random.default_rng(seed).standard_normal(len(arm))
            columns = np.where(arm == 0, effect + x, np.nan), np.where(arm == 1, x, np.nan)
            scores = dict(zip(_SCORES, columns, strict=True))
            return [Sample(stats.Design(len(arm), arm=arm), scores, arms=tuple(arms(_DIFFERENCE)))]

        return draw if self.paired else draw_apart

    def noise(self, contrast: str) -> None:
        return None

    def _normal(self, rng: np.random.Generator, shape: Units, effects: Floats) -> tuple[Floats, Floats]:
        noise = rng.standard_normal(shape)
        if shape[1] > 1:
            shared = self.rehearsal.seed_correlation
            noise = np.sqrt(shared) * rng.standard_normal((shape[0], 1)) + np.sqrt(1 - shared) * noise
        return effects + (self.rehearsal.sd or 0) * noise, np.zeros(shape)

    def _right_or_wrong(
        self, rng: np.random.Generator, shape: Units, effects: Floats
    ) -> tuple[Floats, Floats]:
        assert self.rehearsal.accuracies is not None
        luck = rng.random(shape)
        if shape[1] > 1:
            as_the_item = rng.random(shape) < np.sqrt(self.rehearsal.seed_correlation)
            luck = np.where(as_the_item, rng.random((shape[0], 1)), luck)
        disagree = np.maximum(self.rehearsal.disagreement or 0, np.abs(effects))
        wins, losses = (disagree + effects) / 2, (disagree - effects) / 2
        # Along [0, 1): the candidate alone is right, then the baseline alone, then both, then neither.
        both = (luck >= disagree) & (luck < disagree + self.rehearsal.accuracies[0] - losses)
        candidate, baseline = luck < wins, (luck >= wins) & (luck < disagree)
        return (candidate | both).astype(float), (baseline | both).astype(float)


@lru_cache(maxsize=1)
def _design(units: Units) -> stats.Design:
    if len(units) == 1:
        return stats.Design(units[0])
    item, seed = np.divmod(np.arange(units[0] * units[1]), units[1])
    return stats.Design(len(item), item=item, seed=seed)
