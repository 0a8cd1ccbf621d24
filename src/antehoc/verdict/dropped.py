"""Would a verdict stand if the dropped units had scored as badly, or as well, as any unit did?"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from antehoc.expression.formula import without_arms
from antehoc.expression.parser import quote
from antehoc.expression.tree import Node
from antehoc.plan.analysis import Analysis
from antehoc.stats import Resampling
from antehoc.stats.arrays import Floats
from antehoc.verdict.batches import Batch
from antehoc.verdict.contrasts import estimate_all
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import Facts, judge
from antehoc.verdict.sample import is_right_wrong, scores_in

_MOST_CROSSED = 6


def extremes(analysis: Analysis, contrast: str, batch: Batch, resampling: Resampling) -> list[Estimate]:
    """The contrast on all units, with gaps filled to pull it down, and then to push it up."""
    formula = batch.formulas[contrast]
    scores = scores_in(formula)
    fillings = {
        score: [batch.pairing.scores(score, batch.slots[score], end) for end in _range(score, scores, batch)]
        for score in scores
    }
    middle = {score: (low + high) / 2 for score, (low, high) in fillings.items()}

    def value_with(score: Node, values: Floats) -> float:
        return replace(batch.whole, scores=middle | {score: values}).value(formula) or 0.0

    for score, ends in fillings.items():
        ends.sort(key=partial(value_with, score))
    samples = (
        replace(batch.whole, scores={at: ends[side] for at, ends in fillings.items()}) for side in (0, 1)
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


def _range(score: Node, scores: list[Node], batch: Batch) -> tuple[float, float]:
    """0 to 1 for right/wrong scores; otherwise the lowest and highest that any of the arms scored."""
    alike = np.concatenate(
        [batch.slots[each] for each in scores if without_arms(each) == without_arms(score)]
    )
    seen = alike[np.isfinite(alike)]
    return (0.0, 1.0) if is_right_wrong(seen) else (float(seen.min()), float(seen.max()))
