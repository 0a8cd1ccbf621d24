"""A margin that no result could cross makes a verdict that cannot fail."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from antehoc.errors import InputError
from antehoc.expression.arithmetic import calculate
from antehoc.expression.formula import aggregates, linear
from antehoc.expression.tree import Node
from antehoc.plan.analysis import Analysis
from antehoc.plan.verdict import Verdict
from antehoc.verdict.sample import Sample, scores_in

_LOCATIONS = {"mean", "median", "quantile", "iqm", "worst"}
_MOST_SCORES = 8


def check_margins(analysis: Analysis, formulas: Mapping[str, Node], sample: Sample) -> None:
    for name, verdict in analysis.verdict.items():
        if verdict.on is not None and verdict.on in formulas:
            _check_margin(name, verdict, formulas[verdict.on], sample)


def _check_margin(name: str, verdict: Verdict, formula: Node, sample: Sample) -> None:
    if verdict.bounds is None or (possible := _range_on_shares(formula, sample)) is None:
        return
    if possible[0] == possible[1]:
        raise InputError(
            f"is {possible[0]:g} whatever the scores; is an arm named twice?",
            key=f"contrast.{verdict.on}.value",
        )
    low, high = verdict.bounds
    covered = {"higher": low <= possible[0], "lower": high >= possible[1]}
    if covered[str(verdict.better)] if verdict.preset == "non_inferiority" else all(covered.values()):
        raise InputError(
            f"the scores lie between 0 and 1, so a margin of [{low:g}, {high:g}] covers every possible "
            "result. Give it on the scores' scale: two points of accuracy are 0.02",
            key=f"verdict.{name}.margin",
        )


def _range_on_shares(formula: Node, sample: Sample) -> tuple[float, float] | None:
    """The lowest and highest value of a difference, if all its scores are between 0 and 1."""
    scores, parts = scores_in(formula), aggregates(formula)
    if (
        linear(formula) is None
        or len(scores) > _MOST_SCORES
        or any(p.operator not in _LOCATIONS for p in parts)
    ):
        return None
    if not all(((sample.scores[score] >= 0) & (sample.scores[score] <= 1)).all() for score in scores):
        return None
    corners = dict(zip(scores, np.array(list(product((0.0, 1.0), repeat=len(scores)))).T, strict=True))
    values = calculate(formula, {part: calculate(part.arguments[0], corners) for part in parts})
    return (float(values.min()), float(values.max())) if np.isfinite(values).all() else None
