"""How many units a verdict needs, found by trying the verdict itself."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from math import prod, sqrt
from statistics import fmean
from typing import TYPE_CHECKING, Any

from antehoc.errors import InputError, suggest
from antehoc.notebook import Printed
from antehoc.plan.analysis import Analysis
from antehoc.plan.faults import validated
from antehoc.plan.rehearsal import MAX_UNITS
from antehoc.plan.sequential import Stopping
from antehoc.progress import track
from antehoc.rehearsal.calculated import Calculator
from antehoc.rehearsal.repeats import Repeats
from antehoc.rehearsal.scenarios import caveats
from antehoc.rehearsal.simulation import Simulator
from antehoc.verdict.rules import UNDECIDED, judge

if TYPE_CHECKING:
    import polars as pl

POWERS = (0.8, 0.9)
_RESOLUTION = 1.03  # the search ends when it has the number of units within this factor
_BATCH = 25
_LARGE_STUDY = 20_000
_SOURCES = ({"pilot"}, {"effect", "sd"}, {"accuracies", "disagreement"})


@dataclass(frozen=True)
class Need:
    power: float
    units: int | None
    """None if no size that can be simulated is enough."""
    cost: float | None = None
    """If the study stops early: the share of those units that it takes, on average."""


@dataclass(frozen=True)
class Power(Printed):
    verdict: str
    labels: list[str]
    """The labels that are right if the effect is as expected. Power is the chance of one of them."""
    effect: float
    source: str
    seeds: int | None
    """For crossed factors. It is held as planned while the items vary."""
    needs: list[Need]
    planned: Need | None
    """The power of the planned number of units."""
    notes: list[str]
    calculated: bool = False
    """Whether the sizes are free of simulation error."""
    paired: bool = True
    """If not, units are counted for each arm."""
    repeats: Repeats | None = None
    """If a pilot has several samples of each item."""

    def units_for(self, power: float = 0.8) -> int | None:
        return {need.power: need.units for need in self.needs}[power]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def plan_power(
    analysis: Analysis,
    pilot: "pl.DataFrame | None" = None,
    verdict: str | None = None,
    as_planned: bool = True,
    stopping: Stopping | None = None,
) -> Power:
    """The units that one of a plan's verdicts needs, by default its first, under its `[rehearsal]`."""
    if analysis.rehearsal is None:
        raise InputError(
            "the plan gives nothing to draw from; add a pilot, or an effect and its sd", key="rehearsal"
        )
    simulator = Simulator(analysis, analysis.rehearsal, pilot, stopping)
    name = verdict or next(iter([*simulator.verdicts, *analysis.verdict]))
    if name not in analysis.verdict:
        raise InputError(f'there is no verdict "{name}"; {suggest(name, analysis.verdict)}', key="verdict")
    if name in simulator.skipped:
        raise InputError(f'"{name}" cannot be simulated: {simulator.skipped[name]}', key="rehearsal")

    search, world = _Search(simulator, name), simulator.world
    contrast = next(iter(analysis.judged(name)), simulator.contrast)
    needs = [search.need(wanted, search.units_for(wanted)) for wanted in track(POWERS, "Simulating")]
    noise, needed = world.noise(contrast), needs[0].units
    return Power(
        verdict=name,
        labels=search.labels,
        effect=world.expected[contrast],
        source=world.source,
        seeds=world.units[1] if len(world.units) == 2 else None,
        needs=needs,
        planned=search.need(search.rate(world.units[0]), world.units[0]) if as_planned else None,
        notes=list(caveats(simulator)),
        calculated=search.calculator is not None,
        paired=simulator.table.paired,
        repeats=Repeats.of(noise, needed, world.units[0]) if noise and needed else None,
    )


def reassumed(analysis: Analysis, assumed: Mapping[str, Any], units: int | None) -> Analysis:
    """The analysis with another effect and spread in its `[rehearsal]`, or another number of items."""
    if not assumed and (units is None or analysis.rehearsal is None):
        return analysis
    old = analysis.rehearsal.model_dump() if analysis.rehearsal else {}
    for source in _SOURCES:
        if assumed and not assumed.keys() & source:
            old = {key: value for key, value in old.items() if key not in source}
    planned = old.get("units") or (2,)
    new = {**old, **assumed, "units": (units or planned[0], *planned[1:])}
    return validated(type(analysis), analysis.model_dump() | {"rehearsal": new})


class _Search:
    """Bisection on power. If that is simulated, then only until its side of the target is clear."""

    def __init__(self, simulator: Simulator, verdict: str) -> None:
        self.simulator, self.verdict = simulator, verdict
        self.draw, self.seeds = simulator.world.at({}), simulator.world.units[1:]
        self.largest = MAX_UNITS // prod(self.seeds)
        self.labels = self._right_labels()
        self.calculator = Calculator.of(simulator, verdict, self.labels)
        self.hits: dict[int, list[bool]] = {}
        self.costs: dict[int, list[float]] = {}

    def need(self, power: float, units: int | None) -> Need:
        return Need(power, units, fmean(self.costs[units]) if units and self.simulator.stopper else None)

    def units_for(self, wanted: float) -> int | None:
        short, enough = 1, 4
        while self.rate(enough, against=wanted) < wanted:
            if enough >= self.largest:
                return None
            short, enough = enough, min(2 * enough, self.largest)
        while enough > max(short + 1, short * (1 if self.calculator else _RESOLUTION)):
            middle = max(short + 1, int(sqrt(short * enough)))
            if self.rate(middle, against=wanted) < wanted:
                short = middle
            else:
                enough = middle
        return enough

    def rate(self, items: int, against: float | None = None) -> float:
        if self.calculator:
            return self.calculator.power(items)
        hits, units = self.hits.setdefault(items, []), (items, *self.seeds)
        most = 1000 if prod(units) <= _LARGE_STUDY and not self.simulator.stopper else 300
        while len(hits) < most and not (against and _clearly_not(hits, against)):
            for study, cost in self.simulator.costed(self.draw, units, range(len(hits), len(hits) + _BATCH)):
                hits.append(study.verdicts[self.verdict].label in self.labels)
                self.costs.setdefault(items, []).append(cost)
        return sum(hits) / len(hits)

    def _right_labels(self) -> list[str]:
        """What the verdict would be if the true values were known, and any weaker claim that is true."""
        simulator, verdict = self.simulator, self.simulator.analysis.verdict[self.verdict]
        [large] = simulator.studies(self.draw, (min(_LARGE_STUDY, self.largest), *self.seeds), range(1))
        known = {
            name: replace(large.contrasts[name], value=truth, low=truth, high=truth, cause=None)
            for name, truth in simulator.world.expected.items()
        }
        label = judge(simulator.analysis, known, simulator.facts)[self.verdict].label
        if label in (*UNDECIDED, verdict.rules[-1].label):
            raise InputError(
                f"at this effect the verdict is {label} however many units there are. "
                "To show that there is no difference, give a margin",
                key="rehearsal",
            )
        return list(dict.fromkeys([label, *self._also_right(label)]))

    def _also_right(self, label: str) -> Iterator[str]:
        verdict = self.simulator.analysis.verdict[self.verdict]
        if verdict.preset in ("equivalence", "difference") and verdict.bounds:
            if verdict.bounds[0] < self.simulator.world.expected[str(verdict.on)] < verdict.bounds[1]:
                yield "EQUIVALENT"
        elif verdict.preset == "robust_gain" and label == "PARTIAL":
            yield "SUPPORTED"


def _clearly_not(hits: list[bool], rate: float) -> bool:
    return bool(hits) and abs(sum(hits) / len(hits) - rate) > 2.5 * sqrt(rate * (1 - rate) / len(hits))
