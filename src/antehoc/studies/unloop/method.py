"""From a model's own answers to an edit. These work without a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import ceil, sqrt
from random import Random

from antehoc import InputError, track
from antehoc.studies.language.cases import Case
from antehoc.studies.language.edits import LowRank
from antehoc.studies.language.gains import match_gain
from antehoc.studies.language.generation import Completion, Decoding
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop.drilling import drill_case
from antehoc.studies.unloop.drills import copy_drills, pattern_drills
from antehoc.studies.unloop.fitting import Factors, Metric, fisher_factors, probability_gradient
from antehoc.studies.unloop.losses import Drifting, Forgetting, Looping
from antehoc.studies.unloop.scoring import Arm, Disturbance, answer, repetition
from antehoc.studies.unloop.texts import Prompt, loop_case, ordinary_case, own_case, planted_case
from antehoc.studies.unloop.training import Lesson, Trainer, lessons, shuffled

_MOST_LAYERS = 10
_SIZING_CASES = 16
_DRIFT_WEIGHT = 0.5  # the loss of an edit that spends all of the KL allowed


@dataclass(frozen=True)
class Recipe:
    rank: int = 2
    rounds: int = 3
    """Each after the first adds the loops that remain under the edit so far."""
    steps: int = 30
    """In a round."""
    cases: int = 48
    """The most of each kind: loops, planted loops, ordinary text, and either family of drills."""
    damping: float = 0.1
    kl: float = 0.0085
    """The most that the edit may have on ordinary text, in nats a token."""


def middle_layers(depth: int) -> tuple[int, ...]:
    """Up to ten layers between a half and five sixths of the depth.

    >>> middle_layers(12)
    (6, 7, 8, 9)
    """
    band = range(depth // 2, ceil(depth * 5 / 6))
    return tuple(band[:: ceil(len(band) / _MOST_LAYERS)])


@dataclass(frozen=True)
class _Texts:
    """What to suppress, and what to spare."""

    loops: list[Case]
    planted: list[Case]
    drills: list[Case]
    ordinary: list[Case]
    sizing: list[Case]


def fit_edit(
    model: LanguageModel,
    prompts: Sequence[Prompt],
    answers: Sequence[Completion],
    layers: Sequence[int],
    decoding: Decoding,
    recipe: Recipe = Recipe(),
) -> LowRank:
    """Learn from the model's `answers`, which `decoding` gave, an edit that breaks its loops."""
    pairs, draw = list(zip(prompts, answers, strict=True)), Random(decoding.seed)
    texts = _cut(model, pairs, recipe.cases, decoding.seed)
    disturbance = Disturbance(model, texts.sizing, min(layers))
    metric = _metric(model, layers, texts, recipe.damping, decoding.seed)
    start = metric.steepest(layers, probability_gradient(model, layers, texts.loops), recipe.rank)
    trainer = Trainer(model, metric, start.scaled(gain_for(metric.edit(start), disturbance, recipe.kl)))

    prepared = partial(lessons, model, start=min(layers))
    loops = shuffled(prepared(texts.loops + texts.planted, Looping), draw)
    drills = shuffled(prepared(texts.drills, Forgetting), draw)
    ordinary = shuffled(prepared(texts.ordinary, Drifting), draw)
    # The prompts on which the model repeated itself most are the likeliest to make it loop again.
    hardest = [prompt for prompt, own in sorted(pairs, key=lambda pair: -repetition(pair[1]).repeated)]
    remaining: list[Lesson] = []
    again: Iterator[Lesson] = loops
    total = recipe.rounds * recipe.steps
    for step in track(range(total), "training the edit"):
        if step and step % recipe.steps == 0:
            arm = Arm(f"round {1 + step // recipe.steps}", trainer.edit().at(1), decoding)
            remaining += prepared(_remaining(model, arm, hardest[: recipe.cases]), Looping)
            again = shuffled(remaining, draw) if remaining else loops
        loop = next(again if step % 2 else loops)
        weighted = [(1.0, loop), (1.0, next(drills)), (_DRIFT_WEIGHT / recipe.kl, next(ordinary))]
        trainer.step(weighted, rate=min(1, 2 * (1 - step / total)))
    edit = trainer.edit()
    return edit if disturbance.per_token(edit.at(1)) <= recipe.kl else sized(edit, disturbance, recipe.kl)


def _cut(model: LanguageModel, pairs: Sequence[tuple[Prompt, Completion]], most: int, seed: int) -> _Texts:
    circling = (pair for pair in pairs if repetition(pair[1]).circles)
    loops = [loop_case(*pair, whole=place % 2 == 1) for place, pair in enumerate(circling)]
    if not loops:
        raise InputError(
            f"{model.source}: none of its {len(pairs)} answers loops, so there is nothing to fit"
        )
    draw, cuts = Random(seed), (ordinary_case, own_case)
    planted = [case for pair in pairs if (case := planted_case(model, *pair, draw))]
    families = zip(copy_drills(most, seed, "train"), pattern_drills(most, seed, "train"), strict=True)
    ordinary = [case for place, pair in enumerate(pairs) if (case := cuts[place % 2](*pair))]
    # Training sees the first prompts, so the size is measured on the last.
    sizing = [case for pair in pairs[::-1] if (case := ordinary_case(*pair))][:_SIZING_CASES]
    unseen = ordinary[:-_SIZING_CASES] if len(ordinary) > 2 * _SIZING_CASES else ordinary
    drills = [drill_case(model, drill) for both in families for drill in both]
    return _Texts(loops[:most], planted[:most], drills, unseen[:most], sizing)


def _metric(model: LanguageModel, layers: Sequence[int], texts: _Texts, damping: float, seed: int) -> Metric:
    spared = fisher_factors(model, layers, texts.ordinary, seed)
    drilled = fisher_factors(model, layers, texts.drills[: len(texts.drills) // 2], seed)
    # A copying model is so sure that the Fisher barely sees it. Counting its activations all the same
    # makes the edit slow to read them.
    return Metric(Factors(spared.inputs + drilled.inputs, spared.outputs), damping)


def _remaining(model: LanguageModel, arm: Arm, prompts: Sequence[Prompt]) -> list[Case]:
    pairs = zip(prompts, answer(model, arm, prompts), strict=True)
    return [loop_case(prompt, own, whole=True) for prompt, own in pairs if repetition(own).circles]


def sized(edit: LowRank, disturbance: Disturbance, kl: float) -> LowRank:
    return edit.scaled(gain_for(edit, disturbance, kl))


def gain_for(edit: LowRank, disturbance: Disturbance, kl: float) -> float:
    """The gain that brings `edit` within 5% of `kl`. Where none does, the nearest below it, or zero."""
    tried: dict[float, float] = {}

    @cache
    def measure(gain: float) -> float:
        tried[gain] = disturbance.per_token(edit.at(gain))
        return tried[gain]

    # KL is near quadratic in the gain, so a few rescalings from 1% of a matrix's norm give a tight bracket.
    length = float((edit.write.norm(dim=2) * edit.read.norm(dim=2)).norm())
    gain = 0.01 * float(disturbance.model.weight(edit.layers[0]).float().norm()) / (length or 1)
    for _ in range(6):
        step = min(10, sqrt(kl / max(measure(gain), 1e-12)))
        if 0.85 < step < 1.15:
            break
        gain *= step
    match = match_gain(measure, kl, sorted([gain, gain * step**2]), tolerance=0.05, steps=4)
    return match.gain or max((gain for gain, found in tried.items() if found <= kl), default=0.0)
