"""What an overall accuracy hides: accuracy by group, flips under a harmless change, and log loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antehoc import InputError
from antehoc.studies.shortcut.columns import Floats, as_array, categories, checked_weights, flags, numbers

_ROUNDING = 0.01  # how far a row of half-precision probabilities may sum from 1


@dataclass(frozen=True)
class GroupAccuracy:
    overall: float
    groups: Mapping[Any, float]
    """Accuracy in each group that has any weight; keys are tuples if there were several columns."""
    shares: Mapping[Any, float]
    """Each group's part of the total weight."""

    @property
    def worst_group(self) -> Any:
        return min(self.groups, key=self.groups.__getitem__)

    @property
    def worst(self) -> float:
        return self.groups[self.worst_group]


def group_accuracy(correct: ArrayLike, *by: ArrayLike, weights: ArrayLike | None = None) -> GroupAccuracy:
    """Accuracy within each combination of the columns `by` that occurs.

    >>> animals, grounds = ["cow", "cow", "camel", "cow"], ["grass", "grass", "sand", "sand"]
    >>> result = group_accuracy([1, 1, 1, 0], animals, grounds)
    >>> result.overall, result.worst, result.worst_group
    (0.75, 0.0, ('cow', 'sand'))
    """
    if not by:
        raise InputError("give at least one column to group by: group_accuracy(correct, labels, backgrounds)")
    right = flags(correct, "correct")
    weight = checked_weights(weights, len(right))
    columns = [categories(values, f"group column {n}", len(right)) for n, values in enumerate(by, 1)]

    group = np.zeros(len(right), dtype=np.intp)
    for values in columns:
        names, codes = np.unique(values, return_inverse=True)
        _, example, group = np.unique(group * len(names) + codes, return_index=True, return_inverse=True)
    parts = [values[example].tolist() for values in columns]
    keys = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))

    total = np.bincount(group, weight)
    hits = np.bincount(group, right if weight is None else right * weight)
    occupied, whole = np.flatnonzero(total), total.sum()
    return GroupAccuracy(
        overall=float(hits.sum() / whole),
        groups={keys[n]: float(hits[n] / total[n]) for n in occupied},
        shares={keys[n]: float(total[n] / whole) for n in occupied},
    )


def flip_rate(before: ArrayLike, after: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Share of predictions that differ after a change that should not matter.

    A prediction may have several parts, such as an answer and its citation. It flips if any part does.

    >>> flip_rate([("2", "notice"), ("yes", "map")], [("2", "notice"), ("yes", "menu")])
    0.5
    """
    shape, shape_after = as_array(before).shape, as_array(after).shape
    if shape != shape_after or not shape:
        raise InputError(f"before and after must pair up, but have shapes {shape} and {shape_after}")
    first, second = _predicted_parts(before, "before"), _predicted_parts(after, "after")
    if (first.dtype.kind == "U") != (second.dtype.kind == "U"):
        raise InputError("one of before and after holds text and the other numbers; convert one of them")
    flipped = (first != second).reshape(shape[0], -1).any(axis=1)
    return float(np.average(flipped, weights=checked_weights(weights, len(flipped))))


def log_loss(
    labels: ArrayLike,
    *,
    logits: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """Mean of −ln p(label), in nats. Nothing is clipped, so a certain mistake costs infinity.

    With one score per example, it is for the label 1 against 0 (or −1). With a row of scores per
    example, labels are column numbers.

    >>> round(log_loss([1, 0], probabilities=[0.8, 0.2]), 6)
    0.223144
    """
    truth = numbers(labels, "labels")
    if logits is not None and probabilities is None:
        log_p = _from_logits(_score_rows(logits, "logits", len(truth)))
    elif probabilities is not None and logits is None:
        log_p = _from_probabilities(_score_rows(probabilities, "probabilities", len(truth)))
    else:
        raise InputError("give either logits= or probabilities=")

    classes = log_p.shape[1]
    if classes == 2 and (np.abs(truth) == 1).all():
        truth = np.maximum(truth, 0)
    if (unknown := truth[~np.isin(truth, np.arange(classes))]).size:
        raise InputError(f"labels must be class numbers from 0 to {classes - 1}, but one is {unknown[0]:g}")
    losses = -log_p[np.arange(len(truth)), truth.astype(np.intp)]
    if (weight := checked_weights(weights, len(truth))) is not None:
        losses[weight == 0] = 0  # or 0 × ∞ would make the mean NaN
    return float(np.average(losses, weights=weight))


def _predicted_parts(values: ArrayLike, name: str) -> NDArray[Any]:
    array = as_array(values)
    if array.dtype.kind == "U":  # in which a missing part would have become the text "nan"
        array = np.asarray(values, dtype=object)
    parts = categories(array.ravel(), name)
    if parts.dtype.kind == "f" and (parts != parts.round()).any():
        raise InputError(f"{name} holds fractions, which look like scores; pass the predicted classes")
    return parts


def _score_rows(values: ArrayLike, name: str, examples: int) -> Floats:
    array = as_array(values)
    if array.ndim not in (1, 2) or len(array) != examples:
        raise InputError(
            f"{name} has shape {array.shape}; give a score or a row for each of {examples:,} labels"
        )
    return numbers(array.ravel(), name).reshape(examples, -1)


def _from_logits(logits: Floats) -> Floats:
    if logits.shape[1] == 1:
        return -np.logaddexp(0, np.hstack([logits, -logits]))
    if not np.isfinite(logits.max(axis=1)).all():
        raise InputError("the largest logit in each row must be finite")
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def _from_probabilities(probabilities: Floats) -> Floats:
    if probabilities.shape[1] == 1:
        probabilities = np.hstack([1 - probabilities, probabilities])
    if probabilities.min() < 0 or np.abs(probabilities.sum(axis=1) - 1).max() > _ROUNDING:
        raise InputError(
            "probabilities must lie in [0, 1] and each row must sum to 1; for raw scores use logits="
        )
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
