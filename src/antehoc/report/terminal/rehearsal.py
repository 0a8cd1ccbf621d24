"""The rehearsal as a table, and the units that a verdict needs in words."""

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from antehoc.errors import counted
from antehoc.plan.rehearsal import MAX_UNITS
from antehoc.report.terminal.spacing import indented

if TYPE_CHECKING:
    from antehoc.rehearsal.power import Need, Power
    from antehoc.rehearsal.repeats import Repeats
    from antehoc.rehearsal.scenarios import Rehearsed

EXPECTED_COST = "units used, on average"


def render_rehearsal(rehearsed: "Rehearsed") -> RenderableType:
    heading = Text.assemble(("Rehearsal", "bold"), f" of {simulated(rehearsed)}")
    remarks = [
        Text(error_sentence(rehearsed), "dim"),
        *(Text(note, "dim") for note in rehearsed.notes),
        *(Text.assemble(("Warning: ", "bold yellow"), warning) for warning in rehearsed.warnings),
    ]
    if rehearsed.warnings:
        remarks.append(Text("`antehoc power` finds how many units a verdict needs.", "dim"))
    return Group(heading, indented(Group(_rates(rehearsed), *remarks)))


def simulated(rehearsed: "Rehearsed") -> str:
    size = " × ".join(f"{count:,}" for count in rehearsed.units)
    return f"{size} units, drawn from {rehearsed.source}"


def truths(rehearsed: "Rehearsed") -> list[str]:
    """The contrast's true value in each scenario."""
    values = (scenario.truths.get(rehearsed.contrast) for scenario in rehearsed.scenarios)
    return ["" if value is None else f"{value:.4g}" for value in values]


def error_sentence(rehearsed: "Rehearsed") -> str:
    return (
        f"{rehearsed.simulations:,} simulated studies in each column; "
        f"a rate's standard error is at most {100 * rehearsed.simulation_error:.2g} points."
    )


def _rates(rehearsed: "Rehearsed") -> Table:
    scenarios = rehearsed.scenarios
    table = Table(box=None, pad_edge=False, header_style="none")
    table.add_column(overflow="fold")
    for scenario in scenarios:
        table.add_column(scenario.name, justify="right", no_wrap=True)
    table.add_row(Text(f"true {rehearsed.contrast}"), *truths(rehearsed), style="dim")
    for verdict, labels in scenarios[0].rates.items():
        table.add_row(Text(verdict, "bold"))
        for label in labels:
            table.add_row(Text(f"  {label}"), *(f"{each.rates[verdict][label]:.1%}" for each in scenarios))
    if any(costs := expected_costs(rehearsed)):
        table.add_row(Text(EXPECTED_COST, "bold"), *costs)
    return table


def expected_costs(rehearsed: "Rehearsed") -> list[str]:
    """Blank unless the plan stops early."""
    return ["" if each.cost is None else f"{each.cost:.0%}" for each in rehearsed.scenarios]


def render_power(found: "Power") -> RenderableType:
    each = "" if found.paired else " of each system"
    goal = Text(" or ".join(found.labels), "bold")
    lines = [
        Text.assemble("To reach ", goal, f" when the true effect is {found.effect:.4g}:"),
        *(
            Text(f"  {need.power:.0%} power takes {size(need.units, found.seeds)}{each}{_cost(need)}")
            for need in found.needs
        ),
    ]
    if planned := found.planned:
        units = size(planned.units, found.seeds)
        lines.append(Text(f"  {units}{each} give {planned.power:.0%} power{_cost(planned)}"))
    if found.repeats:
        lines += map(Text, ["", *repeat_lines(found.repeats), ""])
    return Group(*lines, *(Text(note, "dim") for note in power_notes(found)))


def repeat_lines(repeats: "Repeats") -> list[str]:
    planned, enough = f"{repeats.planned_items:,} items", repeats.samples_needed
    return [
        f"More items, or more samples of each? Sampling is {repeats.noise:.0%} of the pilot's variance.",
        *(
            f"  80% power takes {items:,} items × {counted(samples, 'sample')} = {items * samples:,}"
            for samples, items in repeats.items_for.items()
        ),
        f"More items: no number of samples makes {planned} enough; it needs {repeats.fewest_items:,}."
        if enough is None
        else f"{planned} are enough with {counted(enough, 'sample')} of each."
        + " New items, if you have them, cost fewer samples." * (enough > 1),
    ]


def _cost(need: "Need") -> str:
    return "" if need.cost is None else f"; stopping early uses {need.cost:.0%} of them on average"


def power_notes(found: "Power") -> list[str]:
    simulation = f"Simulated from {found.source}; a count is good to about 10%."
    notes = [f"Calculated for {found.source}." if found.calculated else simulation, *found.notes]
    if found.seeds and any(need.units is None for need in found.needs):
        notes.append("More items cannot make up for differences between seeds; plan more seeds.")
    return notes


def size(units: int | None, seeds: int | None) -> str:
    count = f"more than {MAX_UNITS // (seeds or 1):,}" if units is None else f"{units:,}"
    return f"{count} × {seeds} units" if seeds else f"{count} units"
