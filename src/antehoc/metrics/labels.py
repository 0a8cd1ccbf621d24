"""A metric's columns as classes, truths or numbers, however a file stored them."""

from typing import TYPE_CHECKING

import numpy as np

from antehoc.errors import InputError, listed
from antehoc.metrics.words import TRUTHS
from antehoc.stats.arrays import Floats

if TYPE_CHECKING:
    from polars import Series

_RARE = 0.2


def as_labels(column: "Series") -> "Series":
    """Classes as text, in which 1, 1.0 and true are one class, as a word's Unicode forms are."""
    if column.dtype.is_nested():
        raise InputError(f'"{column.name}" holds lists; give one class or number in each row')
    text = column.cast(str).str.normalize("NFC").str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    truth = text.str.to_lowercase().replace_strict(TRUTHS, default=None)
    return truth.zip_with(truth.is_not_null(), text)


def loosely(names: "Series") -> "Series":
    """Names without what a slip in typing would change: case, width, outer spaces and a full stop."""
    return names.str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.strip_chars_end(".")


def as_truths(column: "Series") -> Floats:
    """1 for the positive class and 0 for the other, which may be written 0, false or −1."""
    labels = as_labels(column)
    found = set(labels.unique())
    if not (found <= {"0", "1"} or found <= {"-1", "1"}):
        raise InputError(
            f'"{column.name}" must hold 0 and 1, or false and true, but has {listed(sorted(found), most=3)}. '
            "Name the positive class: with --positive CLASS, or in a formula as COLUMN == 'CLASS'"
            + ". Or, for all classes at once, use macro_f1"
            * (2 < len(found) < len(labels) / 2)
        )
    return (labels == "1").to_numpy().astype(float)


def as_numbers(column: "Series") -> Floats:
    numbers = column if column.dtype.is_numeric() else as_labels(column)
    values = numbers.cast(float, strict=False).to_numpy()
    if (bad := ~np.isfinite(values)).any():
        raise InputError(
            f'"{column.name}" must hold finite numbers, but has "{column[int(bad.argmax())]!s:.40}"'
        )
    return values


def require_two_classes(_: "Series", reference: "Series") -> None:
    if len(classes := as_labels(reference).unique()) == 1:
        raise InputError(f'"{reference.name}" holds one class only, "{classes[0]}"; this metric needs two')


def leverage_of(rows: float, among: float) -> float:
    """One row's share of its class, if the class has under a fifth of the rows that it is `among`."""
    return 1 / rows if 0 < rows < _RARE * among else 0.0


def minority_leverage(_: Floats, true: Floats) -> float:
    """For a metric that turns on the rows outside the commonest class."""
    return leverage_of(len(true) - np.unique(true, return_counts=True)[1].max(), len(true))
