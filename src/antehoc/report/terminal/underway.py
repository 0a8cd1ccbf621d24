"""The cells that are running, in a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from antehoc.errors import counted
from antehoc.plan.budget import duration
from antehoc.record.underway import RunningCell, Underway
from antehoc.report.terminal.spacing import indented

_MOST_CELLS = 20


def render_underway(underway: Underway) -> RenderableType:
    heading = f"Running {underway.stage}"
    heading += f", about {duration(underway.left)} left." if underway.left else "."
    if underway.budget_left is not None:
        heading += f" The budget has {duration(underway.budget_left)}."
    lines: list[RenderableType] = [Text(heading)]
    for cell in sorted(underway.cells, key=lambda cell: cell.state != "running")[:_MOST_CELLS]:
        lines.append(indented(Text.assemble((cell.name, "bold"), f": {_progress(cell)}")))
        if cell.last_line:
            lines.append(indented(Text(f"| {cell.last_line}", "dim", no_wrap=True, overflow="ellipsis")))
    if (more := len(underway.cells) - _MOST_CELLS) > 0:
        lines.append(indented(Text(f"and {counted(more, 'more cell')}")))
    return Group(*lines)


def _progress(cell: RunningCell) -> str:
    words = {
        "queued": "queued",
        "running": f"{duration(cell.elapsed)} so far",
        "ended": "ended, for `antehoc run` to collect",
    }[cell.state]
    words += f", about {duration(cell.left)} left" if cell.left else ""
    return words + (f" (job {cell.job})" if cell.job else "")
