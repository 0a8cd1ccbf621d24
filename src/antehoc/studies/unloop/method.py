"""From a model's own answers to an edit of a given KL. These work without a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, sqrt

from antehoc import InputError
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.gains import match_gain
from antehoc.studies.language.generation import Completion
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop.drills import drills
from antehoc.studies.unloop.fitting import Factors, fisher_factors, probability_gradient, steepest
from antehoc.studies.unloop.scoring import Disturbance, repetition
from antehoc.studies.unloop.texts import Prompt, drill_case, onset_case, ordinary_case, own_case

_MOST_LAYERS = 10


@dataclass(frozen=True)
class Directions:
    """Two edits from one gradient, of no particular size."""

    fisher: RankOne
    euclidean: RankOne


def middle_layers(depth: int) -> tuple[int, ...]:
    """Up to ten layers between a half and five sixths of the depth.

    >>> middle_layers(12)
    (6, 7, 8, 9)
    """
    band = range(depth // 2, ceil(depth * 5 / 6))
    return tuple(band[:: ceil(len(band) / _MOST_LAYERS)])


def fit_directions(
    model: LanguageModel,
    prompts: Sequence[Prompt],
    answers: Sequence[Completion],
    layers: Sequence[int],
    cases: int = 48,
    damping: float = 0.1,
    seed: int = 0,
) -> Directions:
    """Learn what to suppress from the answers that circle, and what to spare from ordinary text and drills.

    Each of the three kinds of text gives at most `cases` cases.
    """
    pairs = list(zip(prompts, answers, strict=True))
    onsets = [case for prompt, own in pairs if repetition(own).circles and (case := onset_case(prompt, own))]
    if not onsets:
        raise InputError(
            f"{model.source}: none of its {len(pairs)} answers loops, so there is nothing to fit"
        )
    cuts = (ordinary_case, own_case)
    ordinary = [case for place, pair in enumerate(pairs) if (case := cuts[place % 2](*pair))]
    gradient = probability_gradient(model, layers, onsets[:cases])
    spared = fisher_factors(model, layers, (ordinary or onsets)[:cases], seed)
    copying = fisher_factors(
        model, layers, [drill_case(model, d) for d in drills(cases, seed, "train")], seed
    )
    # A copying model is so sure that the Fisher barely sees it. Counting its activations all the same
    # makes the switch stay shut while it copies.
    factors = Factors(spared.inputs + copying.inputs, spared.outputs)
    return Directions(steepest(layers, gradient, factors, damping), steepest(layers, gradient, None))


def scaled(edit: RankOne, gain: float) -> RankOne:
    return replace(edit, write=edit.write * gain)


def sized(edit: RankOne, disturbance: Disturbance, kl: float) -> RankOne:
    """`edit`, scaled to within 5% of `kl`. Where no gain gives that, to the nearest below it, or to zero."""
    tried: dict[float, float] = {}

    @cache
    def measure(gain: float) -> float:
        tried[gain] = disturbance.per_token(edit.at(gain))
        return tried[gain]

    # KL is near quadratic in the gain, so a few rescalings from 1% of a matrix's norm give a tight bracket.
    length = float((edit.write.norm(dim=1) * edit.read.norm(dim=1)).norm())
    gain = 0.01 * float(disturbance.model.weight(edit.layers[0]).float().norm()) / (length or 1)
    for _ in range(6):
        step = min(10, sqrt(kl / max(measure(gain), 1e-12)))
        if 0.85 < step < 1.15:
            break
        gain *= step
    match = match_gain(measure, kl, sorted([gain, gain * step**2]), tolerance=0.05, steps=4)
    under = max((gain for gain, found in tried.items() if found <= kl), default=0.0)
    return scaled(edit, match.gain or under)
