"""A selection as a table of text, with a column for each method."""

from collections.abc import Callable, Iterator, Sequence

from antehoc.errors import counted
from antehoc.plan.budget import duration
from antehoc.plan.matrix import label
from antehoc.plan.selection import Select
from antehoc.record.selections import Choice, Tried
from antehoc.report.wording import first_few

_MOST_NAMED = 8


def heading(choice: Choice) -> str:
    return ", ".join(map(str, choice.by.values())) if len(choice.by) == 1 else label(choice.by)


def score(trial: Tried | None) -> str:
    return "no score" if trial is None or trial.score is None else f"{trial.score:.5g}"


def side_by_side(rule: Select, choices: Sequence[Choice]) -> list[list[str]]:
    """Rows that each start with their name. One that is blank for every method is left out."""
    measures: dict[str, Callable[[Choice], str]] = {
        "chosen": lambda choice: label(choice.chosen.values) if choice.chosen else "none",
        rule.metric: lambda choice: (
            score(choice.chosen) + f" (tied with {choice.ties:,})" * bool(choice.ties)
        ),
        "trials": lambda choice: f"{len(choice.trials):,}",
        "with no score": lambda choice: _count(_unscored(choice)),
        "runs": lambda choice: _count(choice.runs if choice.runs > len(choice.trials) else 0),
    }
    rows = [[name, *map(measure, choices)] for name, measure in measures.items()]
    amounts = [choice.planned | choice.counters for choice in choices]
    for name in dict.fromkeys(name for each in amounts for name in each):
        rows.append([name, *(_count(each.get(name, 0)) for each in amounts)])
    for key, name in (("wall", "wall time"), ("cpu", "CPU time"), ("gpu", "GPU time")):
        rows.append([name, *(duration(each.usage[key]) if each.usage[key] else "" for each in choices)])
    return [row for row in rows if any(row[1:])]


def rule_sentences(rule: Select, choices: Sequence[Choice]) -> Iterator[str]:
    sizes = sorted({len(choice.trials) for choice in choices})
    among = counted(sizes[0], "trial") if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,} trials"
    each = f"For each {' and '.join(rule.by)}, the" if rule.by else "The"
    best = "highest" if rule.better == "higher" else "lowest"
    yield f"{each} setting with the {best} {rule.metric} was chosen from {among}."
    unscored = [
        f"{count:,}" + f" ({label(choice.by)})" * bool(choice.by)
        for choice in choices
        if (count := _unscored(choice))
    ]
    if unscored:
        yield f"Trials that failed or gave no score: {'; '.join(first_few(unscored, _MOST_NAMED, 'choice'))}."
    if rule.why_worst:
        yield f"Why the worst score is chosen: {rule.why_worst}"
    if rule.why_unequal:
        yield f"Why the tuning may be unequal: {rule.why_unequal}"
    if rule.why_tested_rows:
        yield f"Why the choice may rest on tested rows: {rule.why_tested_rows}"


def _unscored(choice: Choice) -> int:
    return sum(trial.score is None for trial in choice.trials)


def _count(amount: float) -> str:
    return f"{amount:,.12g}" if amount else ""
