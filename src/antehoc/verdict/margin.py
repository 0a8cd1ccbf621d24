"""A margin that no result could cross makes a verdict that cannot fail."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from antehoc.errors import InputError
from antehoc.expression.arithmetic import calculate
from antehoc.expression.formula import aggregates, linear, probabilities
from antehoc.expression.tree import Node
from antehoc.metrics.calls import MetricCall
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
    if verdict.bounds is None or linear(formula) is None:
        return
    scale = _scale_of_metric(formula)
    possible = _range_of_metric(formula, scale) if scale else _range_on_shares(formula, sample)
    if possible is None:
        return
    if possible[0] == possible[1]:
        raise InputError(
            f"is {possible[0]:g} whatever the scores; is an arm named twice?",
            key=f"contrast.{verdict.on}.value",
        )
    low, high = verdict.bounds
    covered = {"higher": low <= possible[0], "lower": high >= possible[1]}
    if covered[str(verdict.better)] if verdict.preset == "non_inferiority" else all(covered.values()):
        least, most = scale or (0, 1)
        raise InputError(
            f"the scores lie between {least:g} and {most:g}, so a margin of [{low:g}, {high:g}] covers every "
            "possible result. Give it on the scores' scale: two points of accuracy are 0.02",
            key=f"verdict.{name}.margin",
        )


def _scale_of_metric(formula: Node) -> tuple[float, float] | None:
    """The bounds that all of a formula's aggregates share, if they are metrics of a whole corpus."""
    if probabilities(formula):
        return 0.0, 1.0
    scales = {part.metric.bounds if isinstance(part, MetricCall) else None for part in aggregates(formula)}
    return scales.pop() if len(scales) == 1 else None


def _range_of_metric(formula: Node, scale: tuple[float, float]) -> tuple[float, float]:
    form = linear(formula)
    assert form
    ends = np.sort(np.outer(list(form.coefficients.values()), scale)).sum(axis=0) + form.offset
    return float(ends[0]), float(ends[1])


def _range_on_shares(formula: Node, sample: Sample) -> tuple[float, float] | None:
    """The lowest and highest value of a difference, if all its scores are between 0 and 1."""
    scores, parts = scores_in(formula), aggregates(formula)
    if len(scores) > _MOST_SCORES or any(p.operator not in _LOCATIONS for p in parts):
        return None
    if any(((sample.scores[score] < 0) | (sample.scores[score] > 1)).any() for score in scores):
        return None
    corners = dict(zip(scores, np.array(list(product((0.0, 1.0), repeat=len(scores)))).T, strict=True))
    values = calculate(formula, {part: calculate(part.arguments[0], corners) for part in parts})
    return (float(values.min()), float(values.max())) if np.isfinite(values).all() else None
