"""Simulated units from a pilot."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import isclose

import numpy as np
import polars as pl

from antehoc.errors import InputError, at_key
from antehoc.expression.arithmetic import calculate
from antehoc.expression.formula import aggregates, linear
from antehoc.expression.tree import Node
from antehoc.metrics.calls import metric_calls
from antehoc.plan.analysis import Analysis
from antehoc.plan.rehearsal import Rehearsal
from antehoc.rehearsal.assumed import Draw, Units
from antehoc.rehearsal.redrawing import Redrawer
from antehoc.rehearsal.repeats import Noise
from antehoc.rehearsal.shifting import moved
from antehoc.verdict.batches import Batch, gather
from antehoc.verdict.sample import Sample, is_right_wrong


@dataclass(frozen=True)
class _Population:
    """The pilot's units for contrasts that share their rows."""

    formulas: dict[str, Node]
    batch: Batch
    main: Node

    @property
    def pilot(self) -> Sample:
        return self.batch.sample

    @cached_property
    def redrawer(self) -> Redrawer:
        by_row = {part: calculate(part.arguments[0], self.pilot.scores) for part in aggregates(self.main)}
        return Redrawer(self.pilot.design, calculate(self.main, by_row) if linear(self.main) else None)

    @cached_property
    def right_wrong(self) -> list[Node]:
        return [score for score, values in self.pilot.scores.items() if is_right_wrong(values)]

    def moved_to(self, truths: Mapping[str, float]) -> Sample:
        own = {self.formulas[name]: truth for name, truth in truths.items() if name in self.formulas}
        return moved(self.pilot, own)

    def draw(self, truth: Sample, units: Units, seed: int) -> Sample:
        rng = np.random.default_rng(seed)
        drawn = truth.at(*self.redrawer.draw(units, rng))
        luck = {score: rng.random(drawn.design.rows) for score in self.right_wrong}
        return replace(
            drawn, scores=drawn.scores | {at: (luck[at] < drawn.scores[at]).astype(float) for at in luck}
        )


class PilotWorld:
    """Simulates every contrast that a verdict reads from the pilot's table."""

    def __init__(self, analysis: Analysis, rehearsal: Rehearsal, contrast: str, pilot: pl.DataFrame) -> None:
        with at_key(lambda key: ", ".join(filter(None, ("rehearsal.pilot", key)))):
            self._populations = _populations(analysis, rehearsal, contrast, pilot)
        self.batches = [population.formulas for population in self._populations]
        self._effects = {} if rehearsal.effect is None else {contrast: rehearsal.effect}
        moved_pilots = (population.moved_to(self._effects) for population in self._populations)
        self.expected = {
            name: _value(name, formula, moved_pilot)
            for population, moved_pilot in zip(self._populations, moved_pilots, strict=True)
            for name, formula in population.formulas.items()
        }
        if not all(
            isclose(self.expected[name], x, rel_tol=1e-3, abs_tol=1e-9) for name, x in self._effects.items()
        ):
            fix = "give it on the scores' scale: five points of accuracy are 0.05"
            raise InputError(
                f"the pilot's scores cannot be moved to this effect; {fix}", key="rehearsal.effect"
            )
        self.expected |= self._effects
        design = next(each.pilot.design for each in self._populations if contrast in each.formulas)
        size = (design.n,) if design.seed is None else (design.n, design.blocking.seeds)
        if design.arm is not None:
            size = (int(np.bincount(design.arm).min()),)
        self.units = (*rehearsal.units, *size[len(rehearsal.units) :])
        self.pilot_units: int | None = design.n
        counts = " × ".join(f"{count:,}" for count in (design.n, *size[1:]))
        self.source = f"the pilot's {counts} units"

    def noise(self, contrast: str) -> Noise | None:
        own = next(each for each in self._populations if contrast in each.formulas)
        return Noise.of(own.formulas[contrast], own.batch)

    def at(self, truths: Mapping[str, float]) -> Draw:
        worlds = [
            (population, population.moved_to({**self._effects, **truths})) for population in self._populations
        ]
        return lambda units, seed: [population.draw(truth, units, seed) for population, truth in worlds]


def _populations(
    analysis: Analysis, rehearsal: Rehearsal, main: str, pilot: pl.DataFrame
) -> list[_Population]:
    unread = set(analysis.descriptive()) - {main}
    read = {name: contrast for name, contrast in analysis.contrast.items() if name not in unread}
    tables = {analysis.table_name(main): pilot}
    populations = []
    analysis = analysis.model_copy(update={"contrast": read})
    for batch in gather(analysis, tables, rehearsal.facts, {}, together=True):
        if not isinstance(batch, Batch):
            if batch.contrast == main:
                raise InputError(f'it gives no value for "{main}": {batch.cause}')
            continue
        if corpus := [call.operator for each in batch.formulas.values() for call in metric_calls(each)]:
            raise InputError(f"{corpus[0]} is no mean, so a pilot cannot be moved to a chosen effect")
        if batch.sample.judged:
            raise InputError(
                "a judge's gain cannot be simulated; give the labelled rows alone, or effect and sd"
            )
        blocking = batch.sample.design.blocking
        if blocking.stratum_blocks.min() < 2 or (blocking.seed is not None and blocking.seeds < 2):
            raise InputError("to show any spread, it needs two or more of whatever is resampled")
        first = next(iter(batch.formulas.values()))
        populations.append(_Population(batch.formulas, batch, batch.formulas.get(main, first)))
    return populations


def _value(contrast: str, formula: Node, pilot: Sample) -> float:
    if (value := pilot.value(formula)) is None:
        raise InputError(f'"{contrast}" is undefined on it', key="rehearsal.pilot")
    return value
