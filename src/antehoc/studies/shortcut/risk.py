"""Selective prediction: how often a model is wrong if it answers only when it is confident."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antehoc import InputError
from antehoc.studies.shortcut.columns import Flags, Floats, as_array, checked_weights, flags, numbers


class Selection(NamedTuple):
    coverage: float
    risk: float | None
    """None if nothing is covered: a model that never answers has not shown itself to be safe."""


@dataclass(frozen=True, eq=False)
class RiskCoverage:
    """One point for each distinct confidence, from the highest down."""

    thresholds: NDArray[np.floating]
    """As precise as the confidences were."""
    coverage: Floats
    """Share of the weight whose confidence is at least the threshold."""
    risk: Floats
    """Wrong weight over covered weight."""

    def at(self, threshold: float) -> Selection:
        """Coverage and risk of answering when confidence ≥ `threshold`."""
        if np.isnan(threshold):
            raise InputError("the threshold is NaN")
        rounded = self.thresholds.dtype.type(threshold)  # or a float32 confidence of 0.9 would fall under 0.9
        reached = len(self.thresholds) - np.searchsorted(self.thresholds[::-1], rounded)
        if reached == 0:
            return Selection(0.0, None)
        return Selection(float(self.coverage[reached - 1]), float(self.risk[reached - 1]))

    @property
    def area(self) -> float:
        """Area under the curve as a step function of coverage (AURC); lower is better."""
        return float(np.diff(self.coverage, prepend=0) @ self.risk)


def risk_coverage(
    correct: ArrayLike, confidence: ArrayLike, *, weights: ArrayLike | None = None
) -> RiskCoverage:
    """The whole risk–coverage curve, from one sort. Equal confidences enter together.

    >>> curve = risk_coverage([1, 0, 1, 0], [0.95, 0.9, 0.9, 0.6])
    >>> curve.coverage
    array([0.25, 0.75, 1.  ])
    >>> curve.at(0.99)
    Selection(coverage=0.0, risk=None)
    """
    wrong, given = ~flags(correct, "correct"), as_array(confidence)
    scores = numbers(given, "confidence", len(wrong))
    weight = checked_weights(weights, len(wrong))
    if weight is None:
        scores, errors = _most_confident_first(scores, wrong)
        covered = np.arange(1.0, len(scores) + 1)
    else:
        if not weight.all():
            scores, wrong, weight = scores[weight > 0], wrong[weight > 0], weight[weight > 0]
        order = np.argsort(scores)[::-1]
        scores, covered = np.sort(scores)[::-1], weight[order]  # sorting again is faster than scores[order]
        errors = covered * wrong[order]
        np.cumsum(covered, out=covered)
    # In place from here on: at millions of predictions, each fresh array costs a good part of the sort.
    np.cumsum(errors, out=errors)

    last_of_tie = np.append(scores[:-1] != scores[1:], True)
    if not last_of_tie.all():
        scores, errors, covered = scores[last_of_tie], errors[last_of_tie], covered[last_of_tie]
    errors /= covered
    covered /= covered[-1]
    thresholds = scores.astype(given.dtype, copy=False) if given.dtype.kind == "f" else scores
    return RiskCoverage(thresholds=thresholds, coverage=covered, risk=errors)


def _most_confident_first(scores: Floats, wrong: Flags) -> tuple[Floats, Floats]:
    if scores.min() < 0:
        order = np.argsort(scores)[::-1]
        return scores[order], wrong[order].astype(np.float64)
    # Non-negative floats order as their bits do, and their sign bit is spare. Shifting it out makes
    # room for `wrong`, so a plain sort does the work of the several times slower argsort.
    keys = scores.view(np.uint64) << 1
    keys |= wrong
    keys.sort()
    errors = (keys.astype(np.uint8) & 1)[::-1].astype(np.float64)
    keys >>= 1
    return keys.view(np.float64)[::-1], errors
