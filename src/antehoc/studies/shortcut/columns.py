"""Turn lists, arrays, series and tensors into checked NumPy columns, one entry per example."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antehoc import InputError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def as_array(values: Any) -> NDArray[Any]:
    """The values in NumPy, also from a tensor that is on a GPU, in bfloat16 or part of a graph."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
        return values.numpy()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"every row must have the same length: {error}") from None


def column(values: ArrayLike, name: str, length: int | None = None) -> NDArray[Any]:
    """One entry per example. Nothing is broadcast: (n, 1) is read as (n,), and other shapes are refused."""
    array = as_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} must hold one value per example, but has shape {array.shape}")
    if length is not None and len(array) != length:
        raise InputError(f"{name} has {len(array):,} values for {length:,} examples")
    return array


def numbers(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """A column of numbers, none of them missing."""
    array = column(values, name, length)
    try:
        result = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if np.isnan(result.min()):
        raise _missing(name, np.isnan(result))
    return result


def flags(values: ArrayLike, name: str) -> Flags:
    """A column of True and False, or of 1 and 0."""
    array = column(values, name)
    if array.dtype == bool:
        return array
    scores = numbers(array, name)
    if (other := scores[(scores != 0) & (scores != 1)]).size:
        raise InputError(
            f"{name} must be true or false (such as predicted == labels), but holds {other[0]:g}"
        )
    return scores == 1


def categories(values: ArrayLike, name: str, length: int | None = None) -> NDArray[Any]:
    """A column of names or numbers that will be compared for equality, none of them missing."""
    array = column(values, name, length)
    # NumPy would turn the NaN in a list of strings into the text "nan".
    if array.dtype == object or (array.dtype.kind == "U" and not isinstance(values, np.ndarray)):
        entries = np.asarray(values, dtype=object).ravel().tolist()
        present = np.array([_is_present(entry) for entry in entries])
        array = np.array(entries)
    else:
        present = array == array
    if not present.all():
        raise _missing(name, ~present)
    return array


def checked_weights(weights: ArrayLike | None, length: int) -> Floats | None:
    """Weights on any scale: counts, probabilities or importance ratios."""
    if weights is None:
        return None
    result = numbers(weights, "weights", length)
    if result.min() < 0 or not 0 < result.sum() < np.inf:
        raise InputError("weights must be finite, none below zero and at least one above")
    return result


def _is_present(entry: Any) -> bool:
    same = entry == entry  # False for NaN, and no boolean at all for pandas' NA
    return entry is not None and isinstance(same, bool | np.bool_) and bool(same)


def _missing(name: str, where: Flags) -> InputError:
    return InputError(
        f"{name} is missing or NaN for {where.sum():,} of {len(where):,} examples, first at index "
        f"{where.argmax()}; fill them in or leave those examples out"
    )
