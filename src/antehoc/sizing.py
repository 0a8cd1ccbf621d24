"""`antehoc.power`: how many units a comparison needs, from stated figures or from a pilot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, sqrt
from numbers import Integral
from os import PathLike
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

from antehoc import stats
from antehoc.errors import InputError, at_key, listed
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.faults import validated
from antehoc.plan.sequential import Stopping
from antehoc.rehearsal.power import Power, plan_power

if TYPE_CHECKING:
    from antehoc.comparison.loading import Loaded

_LUCKY = "A pilot that looked good was often lucky. To plan for the least effect that matters, give --effect."
_NO_REPEATS = "To weigh more items against more samples of each, give a pilot with repeats (--average-over)."


def power(
    *,
    effect: float | None = None,
    sd: float | None = None,
    accuracies: Sequence[float] | None = None,
    disagreement: float | None = None,
    pilot: Any = None,
    units: int | None = None,
    unpaired: bool = False,
    margin: float | None = None,
    non_inferior: bool = False,
    lower_is_better: bool | None = None,
    interval: stats.Method = "calibrated",
    level: float = 0.95,
    seed: int = 0,
    sequential: bool = False,
    **reading: Any,
) -> Power:
    """The units that a comparison needs for 80% and 90% power, and the power of `units`.

    Give the expected `effect` and the `sd` of one unit's difference (if `unpaired`, of one run); or, for
    right/wrong scores, the `accuracies` of baseline and candidate and the share of units on which they
    disagree. With `sequential`, the units are the most that `Sequential` may take, scoring both systems.

    Or give a `pilot`, with any `effect` in place of its own. It is what `compare` takes: one table, or a
    tuple of the baseline's results and the candidate's. Further keywords say how to read it, as there.

    >>> power(effect=0.5, sd=1).units_for(0.8)
    35
    """
    assumed = {"effect": effect, "sd": sd, "accuracies": accuracies, "disagreement": disagreement}
    if isinstance(units, Integral):  # as NumPy's integers are
        units = int(units)
    inference = {"interval": interval, "level": level, "seed": seed}
    stopping = Stopping() if sequential else None
    if pilot is not None:
        reading |= {"unpaired": unpaired, "lower_is_better": lower_is_better}
        rehearsal = assumed | {"pilot": "pilot", "units": () if units is None else units}
        return _from_pilot(pilot, reading, rehearsal, (margin, non_inferior), inference, stopping)
    if reading:
        raise InputError("this says how to read a pilot, but none is given", key=next(iter(reading)))
    if all(value is None for value in assumed.values()):
        raise InputError("give an effect and its sd, two accuracies and their disagreement, or a pilot")
    verdict = {
        "preset": "non_inferiority" if non_inferior else "equivalence",
        "on": "difference",
        "better": "lower" if lower_is_better else "higher",
        "margin": margin,
    }
    document = {
        "results": {"arm": "arm", "unit": "unit", "paired": not unpaired},
        "contrast": {"difference": {"value": "mean(candidate.score) - mean(baseline.score)"}},
        "verdict": {"comparison": verdict},
        "inference": inference,
        "rehearsal": assumed | {"units": 2 if units is None else units},
    }
    with at_key(_as_argument):
        return plan_power(validated(Analysis, document), as_planned=units is not None, stopping=stopping)


def _from_pilot(
    pilot: Any,
    reading: Mapping[str, Any],
    rehearsal: Mapping[str, Any],
    aim: tuple[float | None, bool],
    inference: Mapping[str, Any],
    stopping: Stopping | None,
) -> Power:
    from antehoc.comparison.deciding import in_terms_of_options
    from antehoc.comparison.loading import load
    from antehoc.comparison.options import options_of

    files = isinstance(pilot, list) and all(isinstance(each, str | PathLike) for each in pilot)
    options = options_of(**{"candidates" if key == "candidate" else key: x for key, x in reading.items()})
    loaded = load(pilot if files or isinstance(pilot, tuple) else [pilot], options)
    if len(loaded.arms) > 2:
        others = listed(loaded.arms[1:])
        raise InputError(f'choose one system to compare with "{loaded.arms[0]}": {others}', key="--candidate")
    analysis = loaded.analysis(loaded.verdict(*aim), inference)
    is_of_corpus = bool(loaded.scoring.metric and loaded.scoring.metric.combine)
    with at_key(_as_argument), in_terms_of_options(loaded.place):
        if is_of_corpus and loaded.design.paired and len(loaded.design.unit) == 1 and not stopping:
            found = _from_interval(loaded, rehearsal, aim, inference)
        else:
            analysis = validated(Analysis, analysis.model_dump() | {"rehearsal": rehearsal})
            found = plan_power(analysis, loaded.rows, stopping=stopping)
    notes = [*loaded.notes, *filter(None, [loaded.baseline_note]), *found.notes]
    notes += [_LUCKY] * (rehearsal["effect"] is None)
    notes += [_NO_REPEATS] * (
        loaded.design.paired and not (loaded.design.within_unit or found.seeds or is_of_corpus)
    )
    return replace(found, notes=notes)


def _from_interval(
    loaded: "Loaded",
    rehearsal: Mapping[str, Any],
    aim: tuple[float | None, bool],
    inference: Mapping[str, Any],
) -> Power:
    """For a metric such as BLEU or AUC, whose pilot cannot be moved to another effect.

    Its interval shrinks as a mean's does, so a unit's sd is width × √n / 2z.
    """
    from antehoc.verdict.decision import decide

    if any(rehearsal[key] is not None for key in ("sd", "accuracies", "disagreement")):
        raise InputError("give one of: a pilot; an effect and its sd; accuracies and their disagreement")
    analysis = loaded.analysis(loaded.verdict(*aim), inference)
    [estimate] = decide(analysis, {LONE_TABLE: loaded.rows}).contrasts.values()
    if estimate.low is None or estimate.high is None:
        raise InputError(f"it gives no interval: {estimate.cause}", key="pilot")
    effect = estimate.value if rehearsal["effect"] is None else rehearsal["effect"]
    low, high = (loaded.scoring.metric and loaded.scoring.metric.bounds) or (-inf, inf)
    if abs(effect or 0) >= high - low:
        raise InputError(
            f"{loaded.metric} lies between {low:g} and {high:g}; give it on that scale", key="effect"
        )
    z = NormalDist().inv_cdf((1 + estimate.level) / 2)
    found = power(
        effect=effect,
        sd=(estimate.high - estimate.low) * sqrt(estimate.n) / (2 * z),
        units=rehearsal["units"] or estimate.n,
        margin=aim[0],
        non_inferior=aim[1],
        lower_is_better=loaded.better == "lower",
        level=estimate.level,
    )
    return replace(found, source=f"an interval that shrinks from that of the pilot's {estimate.n:,} units")


def _as_argument(key: str) -> str:
    argument = key.rpartition(".")[2].partition("[")[0]
    return "" if argument == "rehearsal" else argument
