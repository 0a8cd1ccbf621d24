"""More items, or more samples of each?

An item's difference varies by σ² from item to item, and by w / k more if it is the mean of k samples
(Miller 2024, "Adding Error Bars to Evals"). The items that a study needs grow as σ² + w / k.
"""

from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Self

import numpy as np

from antehoc.expression.arithmetic import calculate
from antehoc.expression.formula import aggregates
from antehoc.expression.tree import Node
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.jackknife import Jackknife
from antehoc.stats.sample import Sample
from antehoc.verdict.contrasts import has_gains

if TYPE_CHECKING:
    from antehoc.verdict.batches import Batch

_TRIED = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Noise:
    """Both figures are shares of the pilot's variance."""

    share: float
    """What comes from having only so many samples of each item."""
    of_one_sample: float

    @classmethod
    def of(cls, formula: Node, batch: "Batch") -> Self | None:
        """None unless the contrast is a difference of means, of paired items that have repeats."""
        table, sample, pair = batch.pairing.table, batch.sample, batch.pairing.index.pair_of_slot
        if not table.average_over or table.curve or len(table.unit) != 1 or not has_gains(formula, sample):
            return None
        statistic = sample.statistic(formula)
        by_slot = [calculate(call.arguments[0], batch.slots) for call in aggregates(formula)]
        terms = [weight * x for weight, x in zip(statistic.linear or (), by_slot, strict=True)]
        if all(np.array_equal(np.isnan(x), np.isnan(terms[0])) for x in terms):
            terms = [np.sum(terms, axis=0)]  # the arms' samples are numbered alike, and may share their luck
        variances, counts = np.array([_within(x, pair) for x in terms]).swapaxes(0, 1)[
            ..., batch.pairing.kept
        ]
        jackknife = Jackknife.of(Sample(statistic, sample.design))
        total = jackknife.scale**2 * jackknife.factors[0].variance
        if not (total and (counts > 1).any(axis=1).all()):
            return None
        variances = np.where(counts > 1, variances, np.nanmean(variances, axis=1, keepdims=True))
        weights = (sample.design.blocking.row_weights / sample.design.rows) ** 2
        now, alone = (float((x @ weights).sum()) for x in (variances / counts, variances))
        return cls(min(now / total, 1.0), alone / max(total, now))

    def items(self, needed: int, samples: float) -> int:
        """With so many samples of each, the items that do as well as `needed` do with the pilot's."""
        return max(2, ceil(needed * (1 - self.share + self.of_one_sample / samples) - 1e-9))

    def samples(self, needed: int, items: int) -> int | None:
        """The samples of each with which so many items suffice; None if no number does."""
        room = items / needed - (1 - self.share)
        return max(1, ceil(self.of_one_sample / room - 1e-9)) if room > 0 else None


@dataclass(frozen=True)
class Repeats:
    """What reaches 80% power, for several numbers of samples of each item."""

    noise: float
    """The share of the pilot's variance that more samples could remove."""
    items_for: dict[int, int]
    fewest_items: int
    """With endless samples."""
    planned_items: int
    samples_needed: int | None
    """With the planned items; None if no number is enough."""

    @classmethod
    def of(cls, noise: Noise, needed: int, planned: int) -> Self:
        items = {samples: noise.items(needed, samples) for samples in _TRIED}
        return cls(noise.share, items, noise.items(needed, np.inf), planned, noise.samples(needed, planned))


def _within(values: Floats, pair: Codes) -> tuple[Floats, Floats]:
    """For each pair, the variance of its samples, or NaN if it has one; and their number."""
    pairs, scored = pair.max() + 1, ~np.isnan(values)
    values, pair = values[scored], pair[scored]
    counts = np.bincount(pair, minlength=pairs).astype(float)
    residuals = values - (np.bincount(pair, values, pairs) / np.maximum(counts, 1))[pair]
    return np.bincount(pair, residuals**2, pairs) / np.where(counts > 1, counts - 1, np.nan), counts
