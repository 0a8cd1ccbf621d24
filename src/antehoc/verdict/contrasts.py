"""The intervals of contrasts that share a sample."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from antehoc import stats
from antehoc.errors import InputError
from antehoc.expression.arithmetic import calculate, why_undefined
from antehoc.expression.formula import aggregates, arms, linear, operands
from antehoc.expression.tree import Apply, Node
from antehoc.plan.analysis import Analysis
from antehoc.verdict.judged import judged_estimate
from antehoc.verdict.outcome import Estimate
from antehoc.verdict.sample import Sample


def resampling_of(analysis: Analysis, released: bool = False) -> stats.Resampling:
    inference = analysis.inference
    return stats.Resampling(inference.resamples, inference.seed, inference.draws, one_tally=released)


def undefined(analysis: Analysis, contrast: str, cause: str | None) -> Estimate:
    """An estimate that holds only what the plan asked for."""
    asked = analysis.contrast[contrast]
    level = asked.level or analysis.inference.level
    if analysis.family == "simultaneous" and contrast in (family := analysis.confirmatory()):
        level = stats.simultaneous_level(level, len(family))
    exact = analysis.results[analysis.table_name(contrast)].exact
    return Estimate(None, None, None, 0, cause, "exact" if exact else _method(analysis, contrast), level)


def estimate_all(
    analysis: Analysis,
    formulas: Mapping[str, Node],
    sample: Sample,
    resampling: stats.Resampling,
    robust: Collection[str],
) -> dict[str, Estimate]:
    """Intervals from one set of resamples, and robustness figures for the contrasts in `robust`."""
    asked = {name: undefined(analysis, name, None) for name in formulas}
    estimates = {}
    for name in [name for name, formula in formulas.items() if sample.is_judged(formula)]:
        if asked[name].interval != "calibrated":
            raise InputError("only the calibrated interval can be corrected by a judge", key="judge")
        estimates[name] = judged_estimate(asked[name], formulas[name], sample, resampling)
    formulas = {name: formula for name, formula in formulas.items() if name not in estimates}
    statistics = {name: sample.statistic(_on_its_scale(formula)) for name, formula in formulas.items()}
    if sample.weights:
        values = (sample.value(_on_its_scale(formula)) for formula in formulas.values())
        intervals = [stats.Interval(value, value, value, sample.design.n) for value in values]
    else:
        requests = [stats.Request(statistics[n], _method(analysis, n), asked[n].level) for n in formulas]
        intervals = stats.intervals(requests, sample.design, resampling)

    for (name, formula), interval in zip(formulas.items(), intervals, strict=True):
        if _on_its_scale(formula) is not formula:
            interval = _exponentiated(interval)
        if interval.value is None:
            interval = replace(interval, cause=_why_no_value(formula, sample) or interval.cause)
        estimate = replace(asked[name], **vars(interval))
        if name in robust and interval.value is not None and has_gains(formula, sample):
            estimate = replace(estimate, **vars(stats.robustness(statistics[name], sample.design)))
        estimates[name] = estimate
    return estimates


def has_gains(formula: Node, sample: Sample) -> bool:
    """Whether the contrast is an average of each unit's own difference."""
    form = linear(formula)
    return bool(form and form.of_means) and not (sample.weights or sample.arms or sample.is_judged(formula))


def _method(analysis: Analysis, contrast: str) -> stats.Method:
    return analysis.contrast[contrast].interval or analysis.inference.interval


def _on_its_scale(formula: Node) -> Node:
    """`exp(r)` gets the interval of `r`, so that a ratio and its logarithm can never disagree."""
    return formula.arguments[0] if isinstance(formula, Apply) and formula.operator == "exp" else formula


def _exponentiated(interval: stats.Interval) -> stats.Interval:
    def exp(end: float | None) -> float | None:
        return None if end is None or end > np.log(np.finfo(float).max) else float(np.exp(end))

    value, low, high = exp(interval.value), exp(interval.low), exp(interval.high)
    if interval.cause is None and high is None:
        return replace(interval, value=value, low=None, high=None, cause="its upper end is too large to hold")
    return replace(interval, value=value, low=low, high=high)


def _why_no_value(formula: Node, sample: Sample) -> str | None:
    parts = aggregates(formula)
    for operand in (operand for part in parts for operand in operands(part)):
        own = sample.read_by(operand) if arms(operand) else sample
        if broken := np.count_nonzero(~np.isfinite(calculate(operand, own.scores))):
            return f"{operand.span.text} is not a finite number for {broken:,} of {own.design.rows:,} units"
    values = {part: value for part in parts if (value := sample.aggregate_value(part)) is not None}
    if len(values) < len(parts):
        return "an aggregate has no value on these units" if sample.weights else None
    return why_undefined(formula, values)
