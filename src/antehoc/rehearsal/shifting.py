"""Moving one arm of a pilot until a contrast has a chosen true value."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from antehoc.expression.formula import linear, without_arms
from antehoc.expression.tree import Node
from antehoc.stats.arrays import Floats
from antehoc.verdict.sample import Sample, is_right_wrong, scores_in

Shift = Callable[[float], Sample]

_REACHES = [sign * 2.0**power for power in range(-8, 32) for sign in (1, -1)]
_BISECTIONS = 50


def moved(sample: Sample, truths: dict[Node, float]) -> Sample:
    """Set each formula by a score that the ones before it do not read.

    A right/wrong score that was moved holds each row's chance of being right.
    """
    readers = Counter(score for formula in truths for score in scores_in(formula))
    pinned: set[Node] = set()
    waiting = dict(truths)
    while waiting:
        # What touches a pinned score goes first, while it still has another to move.
        formula = min(waiting, key=lambda each: pinned.isdisjoint(scores_in(each)))
        truth = waiting.pop(formula)
        if free := [score for score in scores_in(formula) if score not in pinned]:
            sample = _solved(_shift(sample, formula, min(free, key=readers.__getitem__)), formula, truth)
        pinned.update(free)
    return sample


def _shift(sample: Sample, formula: Node, score: Node) -> Shift:
    values = sample.scores[score]
    peers = [
        each for each in scores_in(formula) if each != score and without_arms(each) == without_arms(score)
    ]

    def at(amount: float) -> Sample:
        if is_right_wrong(values):
            changed = _flipped(values, sample.scores[peers[0]] if peers else values, amount)
        elif linear(formula) is None:
            changed = values * np.exp(np.clip(amount, -50, 50))
        else:
            changed = values + amount * np.nanmax(np.abs(values))
        return replace(sample, scores=sample.scores | {score: changed})

    return at


def _flipped(values: Floats, other_arm: Floats, amount: float) -> Floats:
    """Flip as many where the other arm is right as where it is wrong, so that the two disagree as often."""
    chances, may_flip = values.copy(), values == (amount < 0)
    for rows in (may_flip & (other_arm > 0.5), may_flip & (other_arm <= 0.5)):
        if rows.any():
            chances[rows] += np.clip(amount / rows.mean(), -1, 1)
    return chances


def _solved(shift: Shift, formula: Node, truth: float) -> Sample:
    """The shift at which the formula equals `truth`, or else the nearest that was tried."""

    def excess(amount: float) -> float:
        value = shift(amount).value(formula)
        return np.nan if value is None else value - truth

    side, misses = np.sign(excess(0.0)), {}
    for far in (0.0, *_REACHES):
        if (miss := excess(far)) * side <= 0:
            near = 0.0
            for _ in range(_BISECTIONS):
                middle = (near + far) / 2
                near, far = (middle, far) if excess(middle) * side > 0 else (near, middle)
            return shift(far)
        misses[far] = np.inf if np.isnan(miss) else abs(miss)
    return shift(min(misses, key=misses.__getitem__))
