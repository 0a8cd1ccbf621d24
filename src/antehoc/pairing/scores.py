"""Numbers that must not be averaged with the others: codes for a failure, and another scale.

This needs only NumPy, so that plain arrays are checked without importing Polars.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from antehoc.expression.formula import AGGREGATES, aggregates, operands, text_names
from antehoc.expression.tree import Apply, Name, Node, names, walk
from antehoc.metrics.calls import MetricCall
from antehoc.metrics.words import looks_like_share, looks_right_or_wrong, looks_signed, looks_unbounded
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.table import Scale, Table
from antehoc.stats.arrays import Floats

_FAR_CODES = (-9, -99, -100, -999, -9999, -99999, 99, 999, 9999, 99999)
_FAR = 5  # times the size of every other value
_USUAL_PERCENT = 5
_TELLING = 10  # scores, to show that an arm's scale stops at 0


class Spread(NamedTuple):
    """The lowest, highest and mean score in each of several groups."""

    least: Floats
    most: Floats
    mean: Floats

    @classmethod
    def of(cls, groups: Sequence[Floats]) -> "Spread":
        return cls(*np.array([(each.min(), each.max(), each.mean()) for each in groups]).T)


def averaged_columns(formula: Node) -> list[str]:
    """The columns that a formula computes with, and does not only test for a value."""
    tested = {name.name for name in text_names(formula)}
    read = (name.name for call in aggregates(formula) for part in _averaged(call) for name in names(part))
    return [column for column in dict.fromkeys(read) if column not in tested]


def _averaged(call: Apply) -> tuple[Node, ...]:
    """Of a metric's arguments, only each item's rate is a score."""
    if isinstance(call, MetricCall):
        return call.arguments[:1] if call.metric.reads == "rates" else ()
    return operands(call)


def check_columns(values: Mapping[str, Floats], formulas: Sequence[Node], table: Table) -> list[str]:
    """Check each column that these formulas average for codes, and those they subtract for their scales."""
    read = dict.fromkeys(column for formula in formulas for column in averaged_columns(formula))
    values = {column: values[column] for column in read if column in values and values[column].size}
    for column, numbers in values.items():
        _check_values(column, numbers, table.scale_of(column))
    notes = []
    for pair in dict.fromkeys(pair for formula in formulas for pair in _subtracted(formula)):
        if all(column in values and not table.scale_of(column) for column in pair):
            sides = [values[column] for column in pair]
            check_sides(min(pair, key=lambda column: values[column].min()), sides)
            spread = Spread.of(sides)
            notes += check_scales(pair[0], spread, [f'"{column}"' for column in pair].__getitem__)
    return notes


def _check_values(column: str, values: Floats, scale: Scale | None) -> None:
    """Refuse a value that is off the declared scale or, if there is none, one that looks like a code."""
    values = values[np.isfinite(values)]
    if scale == "any" or not values.size:
        return
    if scale is None:
        code = _code(column, values)
    else:
        code = next((end for end in (values.min(), values.max()) if not scale[0] <= end <= scale[1]), None)
    if code is not None:
        raise _maybe_a_code(column, values, code, scale)


def check_sides(column: str, arms: Sequence[Floats], judge: Sequence[Floats] = ()) -> None:
    """−1 among zeros and ones may be a loss beside ties and wins, but not if an arm or the judge has none."""
    values = np.concatenate(arms)
    if looks_signed(column) or -1 not in values or not np.isin(values, (-1, 0, 1)).all():
        return
    if any(len(arm) >= _TELLING and arm.min() == 0 for arm in (*arms, *judge)):
        raise _maybe_a_code(column, values, -1, None)


def _maybe_a_code(column: str, values: Floats, code: float, scale: Scale | None) -> UnsettledError:
    others = values[values != code]
    low, high = scale if isinstance(scale, tuple) else (others.min(), others.max())
    rest = "off its scale of" if scale else "and all others run from"
    return UnsettledError(
        f'"{column}" is {code:g} in {values.size - others.size:,} of {values.size:,} rows, '
        f"{rest} {low:g} to {high:g}",
        Setting("If that is a code for no score", "missing_codes", [_short(code)]),
        Setting("If it is a true score", "scale", [math.floor(values.min()), math.ceil(values.max())]),
    )


def check_scales(column: str, spread: Spread, describe: Callable[[int], str]) -> list[str]:
    """Refuse shares in one group beside percentages in another. Scores with no upper end get a note."""
    least, most, mean = spread
    shares = np.flatnonzero((least >= 0) & (most > 0) & (most <= 1))
    usual = 1 if looks_like_share(column) else _USUAL_PERCENT
    percents = np.flatnonzero((least >= 0) & (most <= 100) & (mean > usual))
    if not (shares.size and percents.size):
        return []
    clash = (
        f"{describe(shares[0])} scores from 0 to 1 and {describe(percents[0])} up to {most[percents[0]]:g}"
    )
    if looks_unbounded(column):
        return [f"{clash}. Are they on the same scale?"]
    raise UnsettledError(
        f'in "{column}", {clash}',
        Setting("If they are on one scale already", "scale", [0, 100]),
        first="Write all as shares, or all as percentages",
    )


def _subtracted(formula: Node) -> list[tuple[str, str]]:
    """The pairs of columns that are taken from each other as they stand, and so should share a scale.

    >>> from antehoc.expression.parser import parse
    >>> _subtracted(parse("mean(b) - mean(a) + mean(c - d) + mean(e - f / 100)"))
    [('b', 'a'), ('c', 'd')]
    """
    differences = (part for part in walk(formula) if isinstance(part, Apply) and part.operator == "-")
    sides = (map(_column, difference.arguments) for difference in differences)
    return [(left, right) for left, right in sides if left and right and left != right]


def _column(node: Node) -> str | None:
    if isinstance(node, Apply) and node.operator in AGGREGATES:
        node = node.arguments[0]
    return node.name if isinstance(node, Name) else None


def _code(column: str, values: Floats) -> float | None:
    """A lowest or highest value that is a customary code, and lies where no score would."""
    signed = looks_signed(column)
    for end in (values.min(), values.max()):
        if (end != -1 and end not in _FAR_CODES) or not (others := values[values != end]).size:
            continue
        if end == -1:
            is_code = not signed and others.min() >= 0 and not _is_a_step_below(column, others)
        else:
            is_code = abs(end) >= _FAR * np.abs(others).max() and not (signed and abs(end) < 999)
        if is_code and (end < 0 or end >= 999 or not looks_unbounded(column)):
            return float(end)
    return None


def _is_a_step_below(column: str, others: Floats) -> bool:
    """Whether −1 mirrors the highest score, as a loss does a win. No scale runs from −1 to 10."""
    if looks_like_share(column) or looks_right_or_wrong(column):
        return False
    return bool(np.isin(others, (0, 1)).all())


def _short(number: float) -> float:
    return int(number) if number == int(number) else float(number)
