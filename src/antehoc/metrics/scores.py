"""Metrics of a score for the positive class, as scikit-learn defines them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc.errors import InputError
from antehoc.metrics.labels import as_numbers, as_truths, minority_leverage, require_two_classes
from antehoc.metrics.metric import Metric
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.measures import Measure, Measuring, Rows

if TYPE_CHECKING:
    from polars import Series

_BINS = 10


def _ranks(score: "Series", reference: "Series") -> dict[str, Any]:
    """Only the order of the scores matters, so only that is kept."""
    return {"rank": np.unique(as_numbers(score), return_inverse=True)[1], "true": as_truths(reference)}


def _probabilities(score: "Series") -> Floats:
    values = as_numbers(score)
    if len(outside := values[(values < 0) | (values > 1)]):
        raise InputError(f'"{score.name}" must hold probabilities, from 0 to 1, but has {outside[0]:g}')
    return values


def _squared_error(score: "Series", reference: "Series") -> Floats:
    return (_probabilities(score) - as_truths(reference)) ** 2


def _binned(score: "Series", reference: "Series", k: int = _BINS) -> dict[str, Any]:
    """The bins are those of scikit-learn's `calibration_curve`: equally wide, and closed on the right."""
    if k > max(len(score), _BINS):
        raise InputError(f"{k:,} bins are more than there are rows")
    chance = _probabilities(score)
    return {
        "bin": np.searchsorted(np.linspace(0, 1, k + 1)[1:-1], chance),
        "gap": as_truths(reference) - chance,
    }


def _ece(rows: Rows, /, bins: Floats, gap: Floats) -> Measure:
    """Σ (bin's share of the rows) × |its frequency − its mean probability| (Naeini et al. 2015)."""
    filled, codes = np.unique(bins, return_inverse=True)
    gaps, size = rows.sums_by(len(filled), (codes.astype(float), gap)), rows.sums(np.ones(len(gap)))
    return lambda weights: np.abs(gaps(weights)[0]).sum(axis=0) / size(weights)[0]


class _Descending:
    """One class's rows, sorted once from the highest score down. A resample only weighs them."""

    def __init__(self, rows: Rows, rank: Floats, members: Any) -> None:
        order = np.flatnonzero(members)[np.argsort(-rank[members], kind="stable")]
        self.rank, self._block = rank[order], rows.block[order]

    def above(self, ranks: Floats, *, or_tied: bool) -> Codes:
        """How many of its rows lie above each of some ranks."""
        return np.searchsorted(-self.rank, -ranks, "right" if or_tied else "left")

    def weights(self, of_blocks: Floats) -> Floats:
        return of_blocks.take(self._block, axis=1)

    def running(self, of_blocks: Floats) -> Floats:
        """The weight of its first 0, 1, 2, … rows, as (resamples, rows + 1)."""
        sums = np.zeros((len(of_blocks), len(self.rank) + 1))
        np.cumsum(self.weights(of_blocks), axis=1, out=sums[:, 1:])
        return sums


def _auc(rows: Rows, /, rank: Floats, true: Floats) -> Measure:
    """The chance that a positive outscores a negative; a tie counts half."""
    positives, negatives = (_Descending(rows, rank, true == side) for side in (1, 0))
    over, level = (positives.above(negatives.rank, or_tied=tied) for tied in (False, True))

    def measure(weights: Floats) -> Floats:
        positive, negative = positives.running(weights), negatives.weights(weights)
        beaten_by = positive.take(over, axis=1) + positive.take(level, axis=1)
        return np.einsum("ij,ij->i", negative, beaten_by) / (2 * positive[:, -1] * negative.sum(axis=1))

    return measure


def _average_precision(rows: Rows, /, rank: Floats, true: Floats) -> Measure:
    """The mean, over the positives, of the precision at each one's score."""
    positives, negatives = (_Descending(rows, rank, true == side) for side in (1, 0))
    hits, misses = (side.above(positives.rank, or_tied=True) for side in (positives, negatives))

    def measure(weights: Floats) -> Floats:
        positive = positives.running(weights)
        right = positive.take(hits, axis=1)
        flagged = right + negatives.running(weights).take(misses, axis=1)
        precision = np.divide(right, flagged, out=right, where=flagged > 0)
        return np.einsum("ij,ij->i", positives.weights(weights), precision) / positive[:, -1]

    return measure


def _leverage(rank: Floats, true: Floats) -> float:
    """A row that goes the other way seldom goes to the far end. The share was set by simulation."""
    return 0.75 * minority_leverage(rank, true)


def _of_ranks(measuring: Measuring) -> Metric:
    kept = ("rank", "true")
    return Metric(_ranks, "scores", "higher", kept, measuring, (0, 1), require_two_classes, _leverage)


AUC = _of_ranks(_auc)
AVERAGE_PRECISION = _of_ranks(_average_precision)
BRIER = Metric(_squared_error, "scores", "lower", bounds=(0, 1))
ECE = Metric(_binned, "scores", "lower", ("bin", "gap"), _ece, (0, 1))
