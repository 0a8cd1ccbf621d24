"""How often each label would come out, and what is wrong with the plan, before anything is spent."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from math import sqrt
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from antehoc.plan.analysis import Analysis
from antehoc.plan.plan import Plan
from antehoc.plan.verdict import Verdict
from antehoc.progress import track
from antehoc.rehearsal.simulation import Simulator
from antehoc.verdict.outcome import Outcome
from antehoc.verdict.rules import UNDECIDED

if TYPE_CHECKING:
    import polars as pl

_RARE = 0.05
_SMALL_PILOT = 20
_USE_THE_DEFAULT = 'Use interval = "calibrated", or more units.'
# Further true values, in interval widths from no effect, that only serve to see which labels can come out.
_PROBES = (-3.0, -0.75, 0.75, 3.0)
_STUDIES_PER_PROBE = 20


@dataclass(frozen=True)
class Scenario:
    name: str
    truths: dict[str, float]
    """The true value of each simulated contrast that the scenario sets."""
    rates: dict[str, dict[str, float]]
    """Verdict → label → share of the simulated studies."""
    cost: float | None = None
    """With a sequential stage: the share of the planned units that a study takes, on average."""


@dataclass(frozen=True)
class Rehearsed:
    contrast: str
    units: list[int]
    source: str
    simulations: int
    simulation_error: float
    """The largest standard error that a rate can have."""
    scenarios: list[Scenario]
    warnings: list[str]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Rehearsed":
        from pydantic import TypeAdapter

        return TypeAdapter(cls).validate_python(document)


def rehearse(analysis: Analysis, pilot: "pl.DataFrame | None" = None) -> Rehearsed | None:
    """Try the plan's verdicts on simulated studies. None if the plan has no `[rehearsal]`."""
    if (rehearsal := analysis.rehearsal) is None:
        return None
    simulator, count = Simulator(analysis, rehearsal, pilot), rehearsal.simulations
    world, nulls = simulator.world, simulator.nulls()
    as_expected = "as in the pilot" if rehearsal.pilot else "as expected"
    planned = {"no difference": nulls} if nulls else {}
    if margins := _margins(simulator):
        planned["at the margin"] = nulls | margins
    planned[as_expected] = {}

    scenarios, studies = [], {}
    for name, truths in planned.items():
        drawn = simulator.costed(world.at(truths), world.units, range(count))
        studies[name], costs = map(list, zip(*track(drawn, f"Rehearsing: {name}", total=count), strict=True))
        cost = fmean(costs) if simulator.stopper else None
        scenarios.append(Scenario(name, truths or world.expected, _rates(simulator, studies[name]), cost))

    warnings = [
        *_other_size(simulator),
        *_false_winners(simulator, studies.get("no difference", [])),
        *_unreachable(simulator, scenarios, studies[as_expected]),
        *_undecided(scenarios[-1], studies[as_expected]),
    ]
    error = 0.5 / sqrt(count)
    notes = list(caveats(simulator))
    return Rehearsed(
        simulator.contrast, list(world.units), world.source, count, error, scenarios, warnings, notes
    )


def caveats(simulator: Simulator) -> Iterator[str]:
    """What the simulation leaves out."""
    skipped = simulator.skipped
    for reason in dict.fromkeys(skipped.values()):
        names = [name for name in skipped if skipped[name] == reason]
        others = f", like {len(names) - 1:,} more" if names[1:] else ""
        yield f'"{names[0]}" is left out{others}: {reason}.'
    size, grouping = simulator.world.pilot_units, simulator.table.cluster or simulator.table.strata
    if size is None and grouping:
        yield f'Without a pilot, units are simulated as independent, whatever their "{grouping}".'
    if size is not None and size < _SMALL_PILOT:
        yield f"A pilot of {size} units gives only a rough idea of the effect and its spread."


def _other_size(simulator: Simulator) -> Iterator[str]:
    analysis, stopper = simulator.analysis, simulator.stopper
    if isinstance(analysis, Plan) and (span := analysis.span) and stopper and stopper.over is not None:
        rehearsed, planned = simulator.world.units[stopper.over], len(span.values)
        if rehearsed != planned and not simulator.table.strata:
            yield f'The stage has {planned:,} values of "{span.axis}", not {rehearsed:,}; set `units`.'


def _margins(simulator: Simulator) -> dict[str, float]:
    """The end of each margin at which a wrong claim matters: the worse one for non-inferiority."""
    ends: dict[str, float] = {}
    for verdict in (simulator.analysis.verdict[name] for name in simulator.verdicts):
        if verdict.on in simulator.world.expected and verdict.bounds:
            upper = (verdict.better != "lower") != (verdict.preset == "non_inferiority")
            ends.setdefault(str(verdict.on), verdict.bounds[upper])
    return ends


def _rates(simulator: Simulator, studies: list[Outcome]) -> dict[str, dict[str, float]]:
    rates = {}
    for name in simulator.verdicts:
        counts = Counter(study.verdicts[name].label for study in studies)
        rates[name] = {
            label: counts[label] / len(studies) for label in simulator.analysis.verdict[name].labels
        }
    return rates


def _false_winners(simulator: Simulator, studies: list[Outcome]) -> Iterator[str]:
    for name, null in simulator.nulls().items():
        estimates = [study.contrasts[name] for study in studies]
        misses = sum(
            e.low is not None and e.high is not None and not e.low <= null <= e.high for e in estimates
        )
        rate, promised = misses / len(studies), 1 - estimates[0].level
        if rate > promised + max(0.2 * promised, 2.5 * sqrt(promised * (1 - promised) / len(studies))):
            method = estimates[0].interval
            fix = "Plan more units." if method == "calibrated" else _USE_THE_DEFAULT
            yield (
                f'Too many false winners: with no true difference, the {method} interval of "{name}" shows '
                f"one in {rate:.0%} of studies, where its level promises {100 * promised:.2g}%. {fix}"
            )


def _unreachable(simulator: Simulator, scenarios: list[Scenario], studies: list[Outcome]) -> Iterator[str]:
    seen = [scenario.rates for scenario in scenarios]

    def rare(name: str) -> list[str]:
        labels = _claims(simulator.analysis.verdict[name])
        return [label for label in labels if max(rates[name][label] for rates in seen) < _RARE]

    widths = {name: _usual_width(name, studies) for name in simulator.nulls()}
    for distance in _PROBES:
        if any(map(rare, simulator.verdicts)):
            truths = {name: null + distance * widths[name] for name, null in simulator.nulls().items()}
            probes = simulator.studies(
                simulator.world.at(truths), simulator.world.units, range(_STUDIES_PER_PROBE)
            )
            seen.append(_rates(simulator, list(probes)))
    for name in simulator.verdicts:
        for label in rare(name):
            needs_margin = label in ("EQUIVALENT", "NON_INFERIOR")
            fix = "The interval is too wide for the margin." if needs_margin else "Check its rule."
            yield f'"{name}" can hardly reach {label}: at any effect tried, under {_RARE:.0%} did. {fix}'


def _claims(verdict: Verdict) -> list[str]:
    """The labels that a study might hope for or fear, not those that it falls back on."""
    labels = dict.fromkeys(rule.label for rule in verdict.rules if rule.when and not rule.explain)
    return [label for label in labels if label not in UNDECIDED]


def _usual_width(contrast: str, studies: list[Outcome]) -> float:
    estimates = (study.contrasts[contrast] for study in studies)
    return median([e.high - e.low for e in estimates if e.low is not None and e.high is not None] or [0.0])


def _undecided(scenario: Scenario, studies: list[Outcome]) -> Iterator[str]:
    for name, rates in scenario.rates.items():
        causes = Counter(cause for study in studies if (cause := study.verdicts[name].cause))
        if causes.total() > _RARE * len(studies):
            share = causes.total() / len(studies)
            yield f'"{name}" cannot be read in {share:.0%} of studies, as when {causes.most_common(1)[0][0]}.'
        if (share := sum(rates.get(label, 0.0) for label in UNDECIDED)) > 0.5:
            yield (
                f'"{name}" will most likely end undecided: {share:.0%} of studies do, if the effect is '
                f"{scenario.name}."
            )
