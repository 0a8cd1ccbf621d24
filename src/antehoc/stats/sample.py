"""A statistic on one design: its value, its leave-one-out values and its resampled values."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from antehoc.stats.aggregates import Aggregate, Corpus, Mean, Moment, Ranked, resolution, scores
from antehoc.stats.arrays import EPSILON, Floats, magnitude, origin
from antehoc.stats.corpus import Corpora
from antehoc.stats.design import Blocking, Design
from antehoc.stats.draws import Resamples
from antehoc.stats.moments import Moments
from antehoc.stats.ranks import Ranks
from antehoc.stats.request import UndefinedError
from antehoc.stats.statistic import Statistic


class Engines:
    """For some aggregates, the engine of each family."""

    def __init__(self, aggregates: Sequence[Aggregate], blocking: Blocking) -> None:
        if not all(np.isfinite(x).all() for each in aggregates for x in scores(each)):
            raise UndefinedError("a score is infinite or not a number (a division by zero within a row?)")
        moments = [each for each in aggregates if isinstance(each, Moment)]
        ranked = [each for each in aggregates if isinstance(each, Ranked)]
        corpora = [each for each in aggregates if isinstance(each, Corpus)]
        self.corpora = Corpora(corpora, blocking) if corpora else None
        self.moments = Moments(moments, blocking) if moments else None
        self.ranks = Ranks(ranked, blocking) if ranked else None
        self._aggregates = aggregates

    def ask(self, question: Callable[[Any], list[Floats]]) -> list[Floats]:
        """Put a question to each engine, and its answers in the order of the aggregates."""
        engines = (self.moments, self.ranks, self.corpora)
        moments, ranked, corpora = (iter(question(engine) if engine else ()) for engine in engines)
        return [
            next(ranked if isinstance(each, Ranked) else corpora if isinstance(each, Corpus) else moments)
            for each in self._aggregates
        ]


class Sample:
    """Every value that this gives is measured from `offset`, which keeps the digits of large scores.

    A statistic that is linear in means becomes the mean of one `column`: a paired difference is
    subtracted row by row, before anything is summed. Use under `np.errstate(all="ignore")`.
    """

    def __init__(self, statistic: Statistic, design: Design) -> None:
        if not design.rows:
            raise UndefinedError("there are no units")
        self.statistic = statistic
        self.blocking = design.blocking
        self.constant = self.offset = 0.0
        self.column: Floats | None = None
        self._computed = statistic
        self._start(design)
        self._whole = self._aggregates(lambda engine: engine.whole())
        self.estimate = float(self._computed.combine(self._whole)[0])
        if not np.isfinite(self.value):
            raise UndefinedError(self._why_undefined())

    @property
    def value(self) -> float:
        return self.offset + self.estimate

    @property
    def aggregate_values(self) -> list[float]:
        return [float(value[0]) for value in self._whole]

    @property
    def summed_columns(self) -> Floats | None:
        """(columns, blocks), if the statistic depends on nothing but their sums."""
        engines = self._engines
        parts = [engine.columns for engine in (engines.moments, engines.corpora) if engine]
        known = [part for part in parts if part is not None]
        if engines.ranks or len(known) < len(parts) or (engines.corpora and not self.blocking.plain):
            return None
        return known[0] if len(known) == 1 else np.concatenate(known)

    @cached_property
    def rounding(self) -> float:
        """The rounding error that a row of `column` may hold."""
        terms = self.statistic.terms or []
        return 4 * EPSILON * sum(abs(weight) * magnitude(mean.x) for weight, mean in terms)

    @cached_property
    def noise(self) -> float:
        """Differences in the statistic up to this size are rounding error."""
        if self.column is not None:
            # Where the rows differ by more than their own rounding, no narrow interval is an artefact.
            return self.rounding if np.ptp(self.column) <= self.rounding else 0.0
        pairs = zip(self.statistic.aggregates, self.aggregate_values, strict=True)
        moves = self.moved_by([16 * EPSILON * resolution(*pair) for pair in pairs])
        return float(np.nansum(np.abs(moves)))

    def blocking_of(self, aggregate: Aggregate) -> Blocking:
        """How the rows that an aggregate holds were sampled."""
        return self.blocking

    @property
    def rare_class_error(self) -> float:
        """The error that one more unit of a rare class would add, if it went the other way.

        A few units often all go one way, and so hide how they vary. Agresti and Min (2005) add such a
        unit to paired shares.
        """
        steps = [
            each.leverage(*(x.reshape(len(x), -1)[:, 0] for x in each.inputs)) * self.blocking.seeds
            if isinstance(each, Corpus) and each.leverage
            else 0.0
            for each in self._computed.aggregates
        ]
        return float(np.nan_to_num(np.abs(self.moved_by(steps)).max())) if any(steps) else 0.0

    def moved_by(self, steps: Sequence[float]) -> Floats:
        """How far the statistic moves if each aggregate in turn rises by its step."""
        moved = [value + step for value, step in zip(self._whole, np.diag(steps), strict=True)]
        return self._computed.combine(moved) - self.estimate

    def without_blocks(self) -> Floats:
        return self._computed.combine(self._aggregates(lambda engine: engine.without_blocks()))

    def block_ranges(self) -> list[float]:
        """For each aggregate, how far apart its values are with one block or another left out."""
        return [float(np.ptp(values)) for values in self._aggregates(lambda engine: engine.without_blocks())]

    def without_seeds(self) -> Floats:
        return self._computed.combine(self._aggregates(lambda engine: engine.without_seeds()))

    def without_cells(self) -> Floats | None:
        """(seeds, blocks); not for ranked aggregates."""
        if self._engines.ranks:
            return None
        return self._computed.combine(self._aggregates(lambda engine: engine.without_cells()))

    def resampled(self, resamples: Resamples) -> Floats:
        """NaN where the statistic is undefined, or a denominator has passed through zero."""
        values = self._aggregates(lambda engine: engine.resampled(resamples))
        result = self._computed.combine(values)
        sound = np.isfinite(result)
        for denominator in self._computed.denominators:
            sound &= np.sign(denominator(values)) == np.sign(denominator(self._whole))
        return np.where(sound, result, np.nan)

    def _start(self, design: Design) -> None:
        if terms := self.statistic.terms:
            self._collapse(terms)
        self._engines = Engines(self._computed.aggregates, design.blocking)

    def _collapse(self, terms: list[tuple[float, Mean]]) -> None:
        (weight, mean), *others = terms
        self.column = mean.x if weight == 1 else weight * mean.x
        for weight, mean in others:
            self.column = self.column + weight * mean.x
        self.constant = float(self.statistic.combine([np.zeros(1)] * len(terms))[0])
        shift = origin(self.column)
        self.offset = self.constant + shift
        self._computed = Statistic.of(Mean(self.column - shift if shift else self.column))

    def _aggregates(self, ask: Callable[[Any], list[Floats]]) -> list[Floats]:
        return self._engines.ask(ask)

    def _why_undefined(self) -> str:
        for aggregate, value in zip(self._computed.aggregates, self._whole, strict=True):
            if not np.isfinite(value[0]):
                if isinstance(aggregate, Corpus):
                    return f"{aggregate.name} has no value on these units (is a class absent?)"
                name = type(aggregate).__name__.lower()
                return f"{name}() has no value: too few units, or scores that are constant or overflow"
        if any(denominator(self._whole)[0] == 0 for denominator in self._computed.denominators):
            return "a denominator is zero"
        return "it divides by zero, overflows, or takes the log or root of a number that has none"
