"""What each selection chose, with the trials and the budget that it had."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from antehoc.plan.matrix import Point
from antehoc.plan.objections import planned_budget
from antehoc.plan.selection import Select, leaders
from antehoc.plan.stage import Cell
from antehoc.record import events
from antehoc.record.history import History


@dataclass(frozen=True)
class Tried:
    values: Point
    """Less those of `by`."""
    score: float | None


@dataclass(frozen=True)
class Choice:
    by: Point
    """The method, or whatever else this is the choice for."""
    trials: tuple[Tried, ...]
    """The chosen one, if any has a score, and then the rest from best to worst."""
    ties: int
    """How many other trials had the best score."""
    runs: int
    """The trials' cells."""
    planned: dict[str, float]
    """The trials' sum of keys such as `epochs`."""
    usage: dict[str, float]
    """`wall`, `cpu` and `gpu` seconds, over all attempts at those cells."""
    counters: dict[str, float]

    @property
    def chosen(self) -> Tried | None:
        return self.trials[0] if self.trials[0].score is not None else None


def selections(history: History) -> dict[str, tuple[Choice, ...]]:
    """By `select` stage, the choices that it has made under the present plan."""
    rules = {stage.name: stage.select for stage in history.plan.stages if stage.select}
    attempts = defaultdict(list)
    for event in history.events if rules else ():
        if isinstance(event, events.Finished):
            attempts[event.cell].append(event)
    found = {
        name: tuple(
            _choice(history, rule, cell, attempts)
            for cell in history.cells(name)
            if cell.name in history.complete or (history.halted and history.halted.cell == cell.name)
        )
        for name, rule in rules.items()
    }
    return {name: choices for name, choices in found.items() if choices}


def _choice(history: History, rule: Select, cell: Cell, attempts: dict[str, list[events.Finished]]) -> Choice:
    trials, scores = history.plan.trials[cell.name], history.choices.made[cell.name].scores
    best, sign = leaders(rule, trials, scores), -1 if rule.better == "higher" else 1
    tried = {
        trial.name: Tried(
            {key: each for key, each in trial.values.items() if key not in rule.by}, trial.score(scores)
        )
        for trial in trials
    }
    first = [tried.pop(trial.name) for trial in best]
    rest = sorted(tried.values(), key=lambda each: (each.score is None, sign * (each.score or 0)))
    cells = [each for trial in trials for each in trial.cells]
    ended = [attempt for each in cells for attempt in attempts[each.name]]
    counters: Counter[str] = Counter()
    for attempt in ended:
        counters.update(attempt.counters)
    return Choice(
        by=cell.values,
        trials=(*first, *rest),
        ties=len(best[1:]),
        runs=len(cells),
        planned=planned_budget(history.plan, rule, trials),
        usage={name: sum(getattr(each.usage, name) for each in ended) for name in ("wall", "cpu", "gpu")},
        counters=dict(counters),
    )
