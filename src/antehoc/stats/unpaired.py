"""Arms that share no units: each is a sample of its own, and is resampled alone.

Every arm, or every stratum of an arm, is a stratum of the whole design. So the jackknife of a difference
of means gives Welch's (1947) variance, s₁²/n₁ + s₂²/n₂, and its degrees of freedom.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import hypot
from typing import Any

import numpy as np

from antehoc.stats import score
from antehoc.stats.aggregates import Aggregate
from antehoc.stats.arrays import Floats
from antehoc.stats.design import Blocking, Design
from antehoc.stats.draws import Resamples
from antehoc.stats.jackknife import NORMAL
from antehoc.stats.request import Ends, UndefinedError
from antehoc.stats.sample import Engines, Sample
from antehoc.stats.statistic import Statistic


class Unpaired(Sample):
    """Each aggregate holds the rows of its own arms only."""

    def blocking_of(self, aggregate: Aggregate) -> Blocking:
        return self._parts[self.statistic.arms[self.statistic.aggregates.index(aggregate)]].blocking

    @property
    def summed_columns(self) -> None:
        return None

    def _start(self, design: Design) -> None:
        members: dict[tuple[int, ...], list[Aggregate]] = {}
        for aggregate, arms in zip(self.statistic.aggregates, self.statistic.arms, strict=True):
            members.setdefault(arms, []).append(aggregate)
        self._parts = {arms: _Part(aggregates, design, arms) for arms, aggregates in members.items()}

    def _aggregates(self, ask: Callable[[Any], list[Floats]]) -> list[Floats]:
        answers = {arms: iter(ask(part)) for arms, part in self._parts.items()}
        return [next(answers[arms]) for arms in self.statistic.arms]


class _Part:
    """The aggregates of some arms, which the blocks of other arms do not move."""

    def __init__(self, aggregates: Sequence[Aggregate], design: Design, arms: tuple[int, ...]) -> None:
        rows, whole = design.rows_of(arms), design.blocking
        if not np.isin(arms, np.asarray(design.arm)).all():
            raise UndefinedError("an arm has no units")
        self.blocking = design.at(rows).blocking
        self._engines = Engines(aggregates, self.blocking)
        self._blocks, self._all_blocks = np.unique(whole.block[rows]), whole.blocks
        self._strata = np.unique(whole.stratum[rows])

    def whole(self) -> list[Floats]:
        return self._engines.ask(lambda engine: engine.whole())

    def without_blocks(self) -> list[Floats]:
        moved = [np.repeat(value, self._all_blocks) for value in self.whole()]
        for values, own in zip(moved, self._engines.ask(lambda engine: engine.without_blocks()), strict=True):
            values[self._blocks] = own
        return moved

    def resampled(self, resamples: Resamples) -> list[Floats]:
        own = replace(resamples, strata=tuple(resamples.strata[at] for at in self._strata))
        return self._engines.ask(lambda engine: engine.resampled(own))


def sample_of(statistic: Statistic, design: Design) -> Sample:
    return (Sample if design.arm is None else Unpaired)(statistic, design)


def around_shares(sample: Sample, level: float) -> Ends | None:
    """For right/wrong scores, Newcombe's (1998) interval, from each arm's Wilson interval (l, u).

    For p₁ − p₂ it reaches √((p₁ − l₁)² + (u₂ − p₂)²) below, and likewise above.
    """
    terms, z = sample.statistic.terms or [], NORMAL.inv_cdf((1 + level) / 2)
    right = next((r for r in (1, 100) if all(np.isin(mean.x, (0, r)).all() for _, mean in terms)), None)
    if right is None:
        return None
    reaches = []
    for weight, mean in terms:
        blocking = sample.blocking_of(mean)
        share = blocking.share_of(mean.x > 0)
        # Where rows are grouped, the t interval carries their spread; this still bounds the unseen.
        n = blocking.rows if 0 < share < 1 else blocking.blocks
        reaches.append(sorted(weight * right * (end - share) for end in score.wilson(share, n, z)))
    below, above = (hypot(*side) for side in zip(*reaches, strict=True))
    return sample.estimate - below, sample.estimate + above
