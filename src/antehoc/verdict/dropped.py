"""Would a verdict stand if the dropped units had scored as badly, or as well, as any unit did?"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from antehoc.expression.formula import without_arms
from antehoc.expression.parser import quote
from antehoc.expression.tree import Name, Node
from antehoc.metrics.calls import Count, MetricCall, metric_calls
from antehoc.plan.analysis import Analysis
from antehoc.stats import Resampling
from antehoc.stats.arrays import Floats
from antehoc.stats.measures import extreme_rows
from antehoc.verdict.batches import Batch
from antehoc.verdict.contrasts import estimate_all
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import Facts, judge
from antehoc.verdict.sample import is_right_wrong, scores_in

_MOST_CROSSED = 6
_Scores = dict[Node, Floats]


def extremes(analysis: Analysis, contrast: str, batch: Batch, resampling: Resampling) -> list[Estimate]:
    """The contrast on all units, with gaps filled to pull it down, and then to push it up."""
    formula = batch.formulas[contrast]
    scores = [score for score in scores_in(formula) if not isinstance(score, Count)]

    def filled(gaps: Iterable[tuple[Node, float]]) -> _Scores:
        return {score: batch.pairing.scores(score, batch.slots[score], gap) for score, gap in gaps}

    bounds = [[filled([(score, end)]) for end in _range(score, scores, batch)] for score in scores]
    middle = {score: (low[score] + high[score]) / 2 for low, high in bounds for score in low}
    for call in metric_calls(formula):
        bounds.append([filled(zip(call.arguments, row, strict=True)) for row in _extreme_rows(call, batch)])
        middle |= bounds[-1][0]

    for ends in bounds:
        ends.sort(key=lambda end: replace(batch.whole, scores=middle | end).value(formula) or 0.0)
    samples = (
        replace(batch.whole, scores={at: values for ends in bounds for at, values in ends[side].items()})
        for side in (0, 1)
    )
    return [
        estimate_all(analysis, {contrast: formula}, each, resampling, [contrast])[contrast]
        for each in samples
    ]


def with_worst_filling(
    outcome: Outcome, analysis: Analysis, filled: Mapping[str, list[Estimate]], facts: Facts
) -> Outcome:
    """Note, on each verdict that rests on dropped units, which other labels the extremes give."""
    verdicts = dict(outcome.verdicts)
    for name, decision in outcome.verdicts.items():
        needs = analysis.needs(quote(name))
        if read := sorted(needs.contrasts & set(filled)):
            choices = [filled[contrast] for contrast in read]
            cases = product(*choices) if len(read) <= _MOST_CROSSED else zip(*choices, strict=True)
            variants = (outcome.contrasts | dict(zip(read, case, strict=True)) for case in cases)
            labels = {judge(analysis, each, facts, needs.verdicts)[name].label for each in variants}
            verdicts[name] = replace(decision, worst_filling=tuple(sorted(labels - {decision.label})))
    return replace(outcome, verdicts=verdicts)


def _extreme_rows(call: MetricCall, batch: Batch) -> Floats:
    """The counts of the two rows, among the arm's own, that would move its metric furthest each way."""
    assert call.metric.combine
    counts = np.column_stack([batch.slots[count] for count in call.arguments])
    seen = counts[np.isfinite(counts).all(axis=1)]
    return extreme_rows(call.metric.combine, seen, copies=max(1, len(counts) - len(seen)))


def _range(score: Node, scores: list[Node], batch: Batch) -> tuple[float, float]:
    """The plan's `scale`, or 0 to 1 for right/wrong scores; or else the lowest and highest of any arm."""
    if isinstance(score, Name) and isinstance(scale := batch.pairing.table.scale_of(score.name), tuple):
        return scale
    alike = np.concatenate(
        [batch.slots[each] for each in scores if without_arms(each) == without_arms(score)]
    )
    seen = alike[np.isfinite(alike)]
    return (0.0, 1.0) if is_right_wrong(seen) else (float(seen.min()), float(seen.max()))
