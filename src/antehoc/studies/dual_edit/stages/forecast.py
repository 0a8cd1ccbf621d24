"""Time the study's operations on two problems, and from that forecast its stages."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import torch

from antehoc.studies.dual_edit.cases import CasePair
from antehoc.studies.dual_edit.effects import LoopMeter
from antehoc.studies.dual_edit.geometry import Geometry, Resources
from antehoc.studies.dual_edit.stages.settings import Settings
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.generation import generate
from antehoc.studies.language.model import LanguageModel

_PILOT_ROWS, _PILOT_TOKENS = 32, 8


@dataclass(frozen=True)
class Timings:
    """Seconds for one problem of the set's mean length."""

    whole: float
    """A loop case through the whole model."""
    upper: float
    """A loop case from the first edited layer up."""
    product: float
    """One `Gv`. Linearising takes about as long, and a single push or pull half as long."""
    token: float
    """One generated token, in a batch."""


@dataclass(frozen=True)
class Forecast:
    seconds: float = 0
    per: dict[str, float] = field(default_factory=dict)


def time_operations(
    model: LanguageModel, switch: RankOne, pairs: Sequence[CasePair], resources: Resources, settings: Settings
) -> Timings:
    """Run on the two problems of middling length."""
    by_length = sorted(pairs, key=lambda pair: len(pair.loop.tokens))
    two = by_length[len(pairs) // 2 - 1 :][:2]
    loops, vector = [pair.loop for pair in two], switch.write.flatten()[None]
    scale = (
        sum(len(pair.loop.tokens) for pair in pairs) / len(pairs) / sum(len(loop.tokens) for loop in loops)
    )

    geometry = Geometry(model, switch, [pair.productive for pair in two], resources)
    meter = LoopMeter(model, loops, min(switch.layers), resources)
    prompts = [loops[0].tokens[:1]] * _PILOT_ROWS
    brief = replace(settings.generation.decoding, max_new_tokens=_PILOT_TOKENS)
    generated = _PILOT_ROWS * _PILOT_TOKENS
    clock = time.process_time if settings.forecast_clock == "cpu" else time.perf_counter
    return Timings(
        whole=scale * _seconds(clock, lambda: LoopMeter(model, loops, min(switch.layers), resources)),
        upper=scale * _seconds(clock, lambda: meter.effect(switch.at(1))),
        product=scale * _seconds(clock, lambda: geometry.products(vector)),
        token=_seconds(clock, lambda: generate(model.network, prompts, brief, stop=())) / generated,
    )


def _seconds(clock: Callable[[], float], work: Callable[[], object]) -> float:
    """The quicker of two runs: the first also pays for warming up."""
    durations = []
    for _ in range(2):
        start = clock()
        work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        durations.append(clock() - start)
    return min(durations)


def forecast(timings: Timings, settings: Settings, answers: int) -> dict[str, Forecast]:
    """By stage, if every solve and search takes all its steps. `answers` is the number for one arm."""
    estimator, sizes, gammas = settings.estimator, settings.sets, len(settings.estimator.gammas)
    passes, width, samples, solves = estimator.iterations, 1, 0, 1
    if estimator.solver == "preconditioned":  # each damping has products of its own
        width, samples, solves = gammas, estimator.preconditioner_samples, gammas
    gradient = timings.whole + timings.upper * settings.cases.targets
    sweeps = estimator.probes + samples / 5  # most samples run on the targets alone
    estimate = timings.whole + timings.product * (sweeps / 2 + passes * (width + 1) + gammas)
    cross_fit = timings.whole + timings.product * (2 * passes * solves + gammas)

    def matching(arms: int) -> float:
        return sizes.matching * (
            timings.whole + timings.upper * arms * (settings.search.points + settings.search.steps)
        )

    edits = 4 * len(settings.gains) + gammas
    tokens = answers * settings.generation.expected_tokens
    return {
        "loops": Forecast(
            sizes.matching * (2 * timings.whole + timings.product), {"estimation_problems": gradient}
        ),
        "estimate": Forecast(per={"estimation_problems": estimate}),
        "match": Forecast(matching(3)),
        "match_local": Forecast(matching(3)),
        "sensitivity": Forecast(matching(gammas - 1)),
        "cross_fit": Forecast(per={"estimation_problems": cross_fit}),
        "evaluate": Forecast(
            sizes.evaluation * (4 * timings.whole + 2 * edits * timings.upper + 4 * timings.product)
        ),
        "generate": Forecast(3 * (tokens * timings.token + answers * timings.whole / 2)),
    }
