"""Each method's trials and budget side by side, and what was chosen for it."""

from collections.abc import Iterator

from antehoc.errors import counted
from antehoc.plan.matrix import label
from antehoc.plan.selection import Select
from antehoc.record.selections import Choice
from antehoc.record.status import Status
from antehoc.report.choices import heading, rule_sentences, score, side_by_side
from antehoc.report.document.blocks import Block, Group, Heading, Line, Paragraph, Table
from antehoc.report.wording import sentence

_MOST_TRIALS = 200


def tuning(status: Status) -> Iterator[Block]:
    for name, choices in status.selections.items():
        assert status.plan is not None
        rule = status.plan.stage(name).select
        assert rule is not None
        if len(status.selections) > 1:
            yield Heading(name)
        yield Paragraph(" ".join(map(sentence, rule_sentences(rule, choices))))
        yield Table(["", *map(heading, choices)], side_by_side(rule, choices))
        yield from (_trials(rule, choice) for choice in choices)


def _trials(rule: Select, choice: Choice) -> Group:
    rows: list[list[Line]] = [[label(trial.values), score(trial)] for trial in choice.trials[:_MOST_TRIALS]]
    table = Table(["Setting", rule.metric], rows, numeric=[1], marked=0 if choice.chosen else None)
    which = "The best " if len(rows) < len(choice.trials) else "The "
    return Group(
        "fold", [table], which + counted(len(rows), "trial") + f" of {heading(choice)}" * bool(choice.by)
    )
