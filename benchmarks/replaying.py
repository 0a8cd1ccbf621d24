"""Scores that are all known, fed to the engine behind `Sequential`: what the stopping benchmarks share."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from antehoc.plan.analysis import Analysis
from antehoc.plan.sequential import Stopping
from antehoc.stats import Design
from antehoc.verdict.growing import GrowingPair
from antehoc.verdict.schedule import Order, Schedule

WINNERS = ("SUPERIOR", "INFERIOR")


@dataclass(frozen=True)
class Stop:
    verdict: str
    share: float  # of the items that were used
    low: float
    high: float

    @classmethod
    def of(cls, pair):
        outcome = pair.course.looks[-1].outcome
        gain = outcome.contrasts["gain"]
        low, high = (np.nan if end is None else end for end in (gain.low, gain.high))
        return cls(outcome.verdicts["main"].label, len(pair.counted()[0]) / len(pair.order.place), low, high)


@cache
def analysis(margin=None, preset="equivalence"):
    return Analysis.model_validate(
        {
            "results": {"arm": "system", "unit": "item"},
            "contrast": {"gain": {"value": "mean(candidate.score) - mean(baseline.score)"}},
            "verdict": {"main": {"preset": preset, "on": "gain", "better": "higher", "margin": margin}},
        }
    )


def waiting(baseline, seed, history=None, *, cluster=None, known=True, rules=None, **stopping):
    """A pair that waits for the candidate's scores. If the baseline is not `known`, it corrects nothing."""
    design = Design(len(baseline), cluster=cluster)
    order = Order.of(design, seed)
    schedule = Schedule.of(order.blocks, Stopping(**stopping))
    return GrowingPair(rules or analysis(), design, order, schedule, baseline if known else None, history)


def replayed(baseline, candidate, seed, history=None, **options):
    pair = waiting(baseline, seed, history, **options)
    pair.replay(candidate[None], baseline)
    return Stop.of(pair)


def full_run(baseline, candidate, rules=None):
    """One look, at every item and at 95%: what `compare` gives."""
    return replayed(baseline, candidate, 0, looks=1, rules=rules)
