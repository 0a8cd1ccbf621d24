"""What a study's selections chose, in a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from antehoc.record.status import Status
from antehoc.report.choices import heading, rule_sentences, side_by_side


def render_selections(status: Status) -> Iterator[RenderableType]:
    for name, choices in status.selections.items():
        assert status.plan is not None
        rule = status.plan.stage(name).select
        assert rule is not None
        table = Table(box=None, pad_edge=False)
        for title in (name, *map(heading, choices)):
            table.add_column(Text(title), overflow="fold")
        for row in side_by_side(rule, choices):
            table.add_row(*map(Text, row))
        _, *reasons = rule_sentences(rule, choices)
        yield Group(table, *(Text(reason, "yellow") for reason in reasons))
