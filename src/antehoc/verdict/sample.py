"""Paired scores, and a contrast's formula turned into a statistic of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from antehoc import stats
from antehoc.expression.arithmetic import calculate, poles
from antehoc.expression.formula import AGGREGATES, aggregates, arms, linear, operands
from antehoc.expression.tree import Apply, Constant, Node, names, walk
from antehoc.metrics.calls import MetricCall
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.improvement import ProbHigher
from antehoc.stats.statistic import Combine


@dataclass(frozen=True)
class Sample:
    """All that intervals are computed from. Every array has one entry for each row of `design`."""

    design: stats.Design
    scores: dict[Node, Floats]
    """The values of each expression that reads a single arm. A metric's counts may be (rows, repeats)."""
    groups: dict[Node, Codes] = field(default_factory=dict)
    """The groups of each `worst`."""
    weights: dict[str | None, Floats] = field(default_factory=dict)
    """By arm, if the arms of an exact table weigh their rows differently."""
    arms: tuple[str, ...] = ()
    """If they are not paired, the name behind each of the design's codes. Other arms' scores are NaN."""
    judged: dict[Node, Node] = field(default_factory=dict)
    """For each score that is NaN but for the labelled units, the judge's score."""

    def at(self, rows: Codes, design: stats.Design | None = None) -> "Sample":
        """Some of the rows, as they were arranged or in a new design."""
        return Sample(
            design or self.design.at(rows),
            {score: values[rows] for score, values in self.scores.items()},
            {by: codes[rows] for by, codes in self.groups.items()},
            {arm: weights[rows] for arm, weights in self.weights.items()},
            self.arms,
            self.judged,
        )

    def statistic(self, formula: Node) -> stats.Statistic:
        parts, outline = _outline(formula)
        aggregated = tuple(self.read_by(part)._aggregate(part) for part in parts)
        return outline(aggregated, arms=tuple(map(self._codes, parts)) if self.arms else ())

    def read_by(self, node: Node) -> "Sample":
        """The rows of an expression's arms: all rows, if they are paired."""
        return self.at(self.design.rows_of(self._codes(node))) if self.arms else self

    def is_judged(self, formula: Node) -> bool:
        return bool(self.judged) and any(score in self.judged for score in scores_in(formula))

    def aggregate_value(self, aggregate: Apply) -> float | None:
        design = self.design
        if self.weights:
            design = replace(design, weight=self.weights[names(aggregate)[0].owner])
        return stats.point_value(self.statistic(aggregate), design)

    def aggregate_values(self, formula: Node) -> dict[str, float | None]:
        return {part.span.text: self.aggregate_value(part) for part in aggregates(formula)}

    def value(self, formula: Node) -> float | None:
        """The formula's value, without an interval."""
        values = {part: self.aggregate_value(part) for part in aggregates(formula)}
        value = float(calculate(formula, {part: np.nan if v is None else v for part, v in values.items()}))
        return value if np.isfinite(value) else None

    def _codes(self, node: Node) -> tuple[int, ...]:
        return tuple(map(self.arms.index, arms(node)))

    def _aggregate(self, call: Apply) -> stats.Aggregate:
        if isinstance(call, MetricCall) and (metric := call.metric).combine:
            counts = tuple(self.scores[count] for count in call.arguments)
            return stats.Corpus(call.operator, counts, metric.combine, metric.bounds, metric.leverage)
        x, *rest = (calculate(operand, self.scores) for operand in operands(call))
        x = np.broadcast_to(x, self.design.rows)
        match call.operator, call.arguments[-1]:
            case "mean", operand:
                return stats.Mean(x, signed=_may_be_negative(operand))
            case "median", _:
                return stats.Quantile(x, 0.5)
            case "quantile", Constant(share):
                return stats.Quantile(x, float(share))
            case "iqm", _:
                return stats.Iqm(x)
            case "var", _:
                return stats.Var(x)
            case "corr", _:
                return stats.Corr(x, np.broadcast_to(rest[0], self.design.rows))
            case "prob_higher", _:
                first = np.isin(np.asarray(self.design.arm), self._codes(call.arguments[0]))
                return ProbHigher.of(np.where(first, x, rest[0]), first.astype(int), self.design)
            case _, by:
                return stats.Worst(x, self.groups[by])


@lru_cache(maxsize=256)
def _outline(formula: Node) -> tuple[list[Apply], partial[stats.Statistic]]:
    """A formula's aggregates, and its statistic but for their scores. A rehearsal asks thousands of times."""
    parts = aggregates(formula)

    def combining(node: Node) -> Combine:
        def combine(values: Sequence[Floats]) -> Floats:
            return calculate(node, dict(zip(parts, values, strict=True)))

        return combine

    form = linear(formula)
    return parts, partial(
        stats.Statistic,
        combine=combining(formula),
        linear=tuple(form.coefficients[part] for part in parts) if form else None,
        denominators=tuple(combining(pole) for pole in poles(formula, AGGREGATES) if aggregates(pole)),
    )


def scores_in(formula: Node) -> list[Node]:
    """The largest parts of a formula's aggregates that read one arm each. They are computed row by row."""

    def split(node: Node) -> list[Node]:
        owners = {name.owner for name in names(node)}
        if len(owners) > 1 and isinstance(node, Apply):
            return [score for argument in node.arguments for score in split(argument)]
        return [node] if owners else []

    read = (operand for aggregate in aggregates(formula) for operand in operands(aggregate))
    return list(dict.fromkeys(score for operand in read for score in split(operand)))


def is_scored(values: Floats) -> NDArray[np.bool_]:
    """Which rows have a score, in every repeat."""
    return np.asarray(~np.isnan(values).reshape(len(values), -1).any(axis=1))


def is_right_wrong(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _may_be_negative(operand: Node) -> bool:
    """Whether 0s and 1s could be differences that happen never to be −1. `1 - x` is still a share."""
    steps = (step for step in walk(operand) if isinstance(step, Apply) and step.operator in ("-", "neg"))
    return any(step.operator == "neg" or step.arguments[0] != Constant(1.0, step.span) for step in steps)
