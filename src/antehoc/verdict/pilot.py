"""Simulated units drawn from a pilot, after moving one arm until a contrast has a chosen true value."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from antehoc import stats
from antehoc.errors import InputError
from antehoc.expression.formula import linear, without_arms
from antehoc.expression.tree import Node
from antehoc.plan.analysis import Analysis
from antehoc.plan.rehearsal import Rehearsal
from antehoc.stats.arrays import Codes, Floats
from antehoc.verdict.batches import Batch, gather
from antehoc.verdict.sample import Sample, scores_in
from antehoc.verdict.stated import Draw, Units

_WIDENINGS = 40
_BISECTIONS = 50


class PilotWorld:
    """The pilot's units as a population, for every contrast on its table that a verdict reads."""

    def __init__(self, analysis: Analysis, rehearsal: Rehearsal, contrast: str, pilot: pl.DataFrame) -> None:
        self.batches: list[dict[str, Node]] = []
        self._samples: list[Sample] = []
        read = {
            name: analysis.contrast[name] for name in analysis.contrast if name not in analysis.descriptive()
        }
        wanted = analysis.model_copy(update={"contrast": read | {contrast: analysis.contrast[contrast]}})
        try:
            for batch in gather(wanted, {analysis.table_name(contrast): pilot}, rehearsal.facts, {}):
                if isinstance(batch, Batch):
                    self.batches.append(batch.formulas)
                    self._samples.append(batch.sample)
                elif batch[0] == contrast:
                    raise InputError(f'it gives no value for "{contrast}": {batch[1]}')
            self.expected = self._values()
        except InputError as error:
            raise InputError(f"rehearsal.pilot: {error}") from None

        design = next(
            s.design for s, names in zip(self._samples, self.batches, strict=True) if contrast in names
        )
        size = (design.n,) if design.seed is None else (design.n, design.layout.seeds)
        if min(design.layout.stratum_blocks.min(), size[-1]) < 2:
            raise InputError(
                "rehearsal.pilot: to show any spread, it needs two or more of whatever is resampled"
            )
        self.units = rehearsal.units or size
        self.pilot_units: int | None = design.n
        self.source = f"the pilot's {' × '.join(f'{count:,}' for count in size)} units"

    def _values(self) -> dict[str, float]:
        values = {}
        for formulas, sample in zip(self.batches, self._samples, strict=True):
            for name, formula in formulas.items():
                if (value := sample.value(formula)) is None:
                    raise InputError(f'"{name}" is undefined on it')
                values[name] = value
        return values

    def at(self, truths: Mapping[str, float]) -> Draw:
        populations = [
            (_moved(sample, {formulas[name]: truths[name] for name in truths if name in formulas}), sample)
            for formulas, sample in zip(self.batches, self._samples, strict=True)
        ]
        return lambda units, seed: [
            _drawn(population, pilot, units, np.random.default_rng(seed)) for population, pilot in populations
        ]


def _is_right_wrong(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _moved(sample: Sample, truths: dict[Node, float]) -> Sample:
    """Set each formula by a score that the ones before it do not read. A moved 0/1 score holds chances."""
    readers = Counter(score for formula in truths for score in scores_in(formula))
    pinned: set[Node] = set()
    for formula, truth in truths.items():
        if free := [score for score in scores_in(formula) if score not in pinned]:
            sample = _solved(_lever(sample, formula, min(free, key=readers.__getitem__)), formula, truth)
        pinned.update(free)
    return sample


def _lever(sample: Sample, formula: Node, score: Node) -> Callable[[float], Sample]:
    values = sample.scores[score]
    peers = (
        other for other in scores_in(formula) if other != score and without_arms(other) == without_arms(score)
    )
    peer = sample.scores[next(peers, score)] > 0.5

    def flipped(amount: float) -> Floats:
        # As many flips where the other arm is right as where it is wrong, so that the arms still
        # disagree about as often as they did.
        chances = values.copy()
        for rows in ((values == (amount < 0)) & side for side in (peer, ~peer)):
            if rows.any():
                chances[rows] += np.clip(amount / rows.mean(), -1, 1)
        return chances

    def moved(amount: float) -> Sample:
        if _is_right_wrong(values):
            changed = flipped(amount)
        elif linear(formula) is None:
            changed = values * np.exp(np.clip(amount, -50, 50))
        else:
            changed = values + amount * (np.abs(values).max() or 1)
        return replace(sample, scores=sample.scores | {score: changed})

    return moved


def _solved(lever: Callable[[float], Sample], formula: Node, truth: float) -> Sample:
    """The lever's position at which the formula equals `truth`, or else the nearest that was tried."""

    def excess(amount: float) -> float:
        value = lever(amount).value(formula)
        return np.nan if value is None else value - truth

    start, tried = excess(0.0), {0.0: abs(excess(0.0))}
    for far in (sign * 2.0**power for power in range(-8, _WIDENINGS - 8) for sign in (1, -1)):
        if (miss := excess(far)) * np.sign(start) <= 0:
            near = 0.0
            for _ in range(_BISECTIONS):
                middle = (near + far) / 2
                near, far = (middle, far) if excess(middle) * np.sign(start) > 0 else (near, middle)
            return lever(far)
        tried[far] = np.nan_to_num(abs(miss), nan=np.inf)
    return lever(min(tried, key=tried.__getitem__))


def _drawn(population: Sample, pilot: Sample, units: Units, rng: np.random.Generator) -> Sample:
    """Whole clusters or units within each stratum, then seeds, each with replacement."""
    design, layout = pilot.design, pilot.design.layout
    counts = np.maximum(2, np.round(layout.stratum_blocks * units[0] / design.n)).astype(int)
    blocks = np.repeat(layout.starts, counts) + rng.integers(np.repeat(layout.stratum_blocks, counts))
    rows, copy = _rows_of(blocks, layout.block)
    seed = None
    if layout.seed is not None:
        places, seed = _rows_of(rng.integers(layout.seeds, size=units[1]), layout.seed[rows], layout.seeds)
        rows, copy = rows[places], copy[places]

    drawn = population.at(
        rows,
        stats.Design(
            len(rows),
            item=copy if design.cluster is None else copy * design.n + design.units[rows],
            seed=seed,
            cluster=None if design.cluster is None else copy,
            stratum=None if design.stratum is None else layout.stratum[rows],
            equal_strata=design.equal_strata,
        ),
    )
    tossed = {
        score: (rng.random(len(rows)) < chances).astype(float)
        for score, chances in drawn.scores.items()
        if _is_right_wrong(pilot.scores[score])
    }
    return replace(drawn, scores=drawn.scores | tossed)


def _rows_of(chosen: Codes, group: Codes, groups: int = 0) -> tuple[Codes, Codes]:
    """All rows of each chosen group, and for each the place of its group in `chosen`."""
    sizes = np.bincount(group, minlength=groups)
    copy = np.repeat(np.arange(len(chosen)), sizes[chosen])
    within = np.arange(len(copy)) - (np.cumsum(sizes[chosen]) - sizes[chosen])[copy]
    return np.argsort(group, kind="stable")[(np.cumsum(sizes) - sizes)[chosen][copy] + within], copy
