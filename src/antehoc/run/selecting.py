"""A `select` stage: the trials' scores go into the ledger, so that any reader can make the choice again."""

from collections.abc import Callable

from antehoc.plan.matrix import label
from antehoc.plan.selection import Select, leaders
from antehoc.plan.stage import Stage
from antehoc.record import events
from antehoc.record.store import Record


def choose(record: Record, stage: Stage, rule: Select, say: Callable[[str], None]) -> None:
    """Make each choice that is left. One among trials that all lack a score stops the study."""
    from antehoc.record.trial_scores import trial_scores

    history = record.history
    due = [cell for cell in history.cells(stage.name) if cell.name not in history.complete]
    for cell, scores in [(cell, trial_scores(history, cell, record.paths.work)) for cell in due]:
        best = leaders(rule, history.plan.trials[cell.name], scores)
        record.append(events.Selected(cell=cell.name, scores=scores, chosen=best[0].name if best else ""))
        if not best:
            return
        say(f"{stage.name}: {label(history.choices.values(cell))}")
