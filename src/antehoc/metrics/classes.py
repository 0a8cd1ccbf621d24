"""Metrics of predicted classes, as scikit-learn defines them. Where a ratio is 0/0 it is 0, as there."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc.errors import InputError, listed
from antehoc.metrics.labels import (
    as_labels,
    as_truths,
    leverage_of,
    loosely,
    minority_leverage,
    require_two_classes,
)
from antehoc.metrics.metric import Metric
from antehoc.stats.arrays import Floats
from antehoc.stats.measures import Measure, Rows, of_sums

if TYPE_CHECKING:
    from polars import Series

_FRACTION = r"^-?[0-9]*\.[0-9]+(e-[0-9]+)?$"


def _correct(prediction: "Series", reference: "Series") -> "Series":
    return as_labels(prediction) == as_labels(reference)


def _codes(prediction: "Series", reference: "Series") -> dict[str, Any]:
    codes = as_labels(prediction).append(as_labels(reference)).rank("dense")
    return {"predicted": codes[: len(prediction)], "true": codes[len(prediction) :]}


def _positives(prediction: "Series", reference: "Series") -> dict[str, Any]:
    predicted, true = as_truths(prediction), as_truths(reference)
    return {"hits": predicted * true, "positives": predicted + true}


def _same_classes(prediction: "Series", reference: "Series") -> None:
    """Probabilities, or names against numbers, would all count as wrong answers."""
    predicted, true = as_labels(prediction).unique().sort(), as_labels(reference).unique().sort()
    unknown = predicted.filter(~predicted.is_in(true.implode()))
    fractions = unknown.filter(unknown.str.contains(_FRACTION))
    if 2 * len(fractions) > len(predicted) and not true.str.contains(_FRACTION).any():
        raise InputError(
            f'"{prediction.name}" holds scores, such as {fractions[0]}, not classes; '
            "threshold them, or use a metric of scores, such as auc"
        )
    if 2 * len(true) > len(reference):  # open answers, not a few classes
        return
    if len(unknown) == len(predicted):
        raise InputError(
            f'no value of "{prediction.name}" ({listed(predicted, most=3)}) is a class of '
            f'"{reference.name}" ({listed(true, most=3)}); spell the classes alike in both'
        )
    _no_other_spellings(unknown, true)


def _no_other_spellings(unknown: "Series", classes: "Series") -> None:
    """Whether "Cat." is the class "cat" or a badly formed answer, only the user can say."""
    meant = dict(zip(loosely(classes), classes, strict=True))
    if len(meant) < len(classes):  # as when "a" and "A" are both classes
        return
    for written, plain in zip(unknown, loosely(unknown), strict=True):
        if plain in meant:
            raise InputError(
                f'"{unknown.name}" has "{written}" where "{classes.name}" has the class "{meant[plain]}"; '
                'spell them alike or, to count such an answer as wrong, write another word, like "invalid"'
            )


def _several_classes(prediction: "Series", reference: "Series") -> None:
    require_two_classes(prediction, reference)
    _same_classes(prediction, reference)


def _of_classes(formula: Callable[..., Floats], leverage: Callable[..., float], lowest: float = 0) -> Metric:
    """`formula` takes each class's hits, predictions and true rows, as (classes, resamples)."""

    def measuring(rows: Rows, /, predicted: Floats, true: Floats) -> Measure:
        classes, codes = np.unique(np.concatenate([predicted, true]), return_inverse=True)
        guess, truth = np.split(codes.astype(float), 2)
        ones = np.ones(len(truth))
        sums = rows.sums_by(len(classes), (truth, 1.0 * (guess == truth)), (guess, ones), (truth, ones))
        return lambda weights: formula(*sums(weights))

    kept = ("predicted", "true")
    return Metric(_codes, "classes", "higher", kept, measuring, (lowest, 1), _several_classes, leverage)


def _class_leverage(_: Floats, true: Floats) -> float:
    """For a mean over classes. Of many classes, one is rare if it has well under an even share."""
    sizes = np.unique(true, return_counts=True)[1]
    return leverage_of(sizes.min(), 2 * sizes.mean()) / len(sizes)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _mean_ratio(above: Floats, below: Floats) -> Floats:
    """Over the classes that are present."""
    return _ratio(above, below).sum(axis=0) / np.count_nonzero(below, axis=0)


def _mcc(hits: Floats, predicted: Floats, true: Floats) -> Floats:
    """Gorodkin's (2004) form, for any number of classes."""

    def pairs_apart(counts: Floats) -> Floats:
        return (counts * (counts.sum(axis=0) - counts)).sum(axis=0)

    agreement = hits.sum(axis=0) * true.sum(axis=0) - (predicted * true).sum(axis=0)
    return _ratio(agreement, np.sqrt(pairs_apart(predicted) * pairs_apart(true)))


ACCURACY = Metric(_correct, "classes", "higher", bounds=(0, 1), check=_same_classes)
BALANCED_ACCURACY = _of_classes(lambda hits, _, true: _mean_ratio(hits, true), _class_leverage)
MACRO_F1 = _of_classes(lambda hits, predicted, true: _mean_ratio(2 * hits, predicted + true), _class_leverage)
MCC = _of_classes(_mcc, minority_leverage, lowest=-1)
F1 = Metric(
    _positives,
    reads="classes",
    better="higher",
    kept=("hits", "positives"),
    combine=of_sums(lambda hits, positives: _ratio(2 * hits, positives)),
    bounds=(0, 1),
    check=require_two_classes,
    leverage=lambda _, positives: leverage_of(positives.sum() / 2, len(positives)),
)
