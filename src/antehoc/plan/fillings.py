"""When a table's `missing` would reward a crash. As with any objection, a stored plan opens all the same."""

import math
from collections.abc import Iterator

from antehoc.errors import InputError, suggest
from antehoc.expression.formula import aggregates, operands
from antehoc.expression.tree import Name, Node, names
from antehoc.metrics.calls import MetricCall
from antehoc.metrics.words import looks_like_cost, looks_like_share, says_higher_is_better, words
from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table

_AT_MOST_ZERO = {"loglikelihood", "logprob", "logprobs", "neg"}


def objections_to_fillings(analysis: Analysis) -> Iterator[InputError]:
    for name, table in analysis.results.items():
        key = f"{analysis.table_key(name)}.missing"
        if isinstance(table.missing, dict):
            read = {each.name for of in analysis.contrasts_on(name) for each in names(analysis.formula(of))}
            read |= set(table.judge.values())
            for column in sorted(table.missing.keys() - read):
                yield InputError(f'no contrast reads "{column}"; {suggest(column, sorted(read))}', key=key)
        elif rewarded := rewarded_columns(analysis, name):
            column, score = rewarded[0], f"{table.missing:g}"
            yield InputError(
                f'a crash would score {score} in "{column}", which rewards it. Give each column a bad score '
                f'of its own, as missing = {{ {column} = SCORE }}, or set missing = "drop". If {score} is '
                f"meant, write missing = {{ {column} = {score} }}",
                key=key,
            )


def rewarded_columns(analysis: Analysis, name: str) -> list[str]:
    """The judged columns of a table in which its one number for all gaps is a good score."""
    table = analysis.results[name]
    if isinstance(score := table.missing, str | dict):
        return []
    sides = dict(_directions(analysis, name))
    if best := [column for column, better in sides.items() if _is_best(score, column, better, table)]:
        return best
    # A score that is high enough to be bad for a cost is good for the rest.
    beside_costs = score > 0 and "lower" in sides.values()
    return [column for column, better in sides.items() if beside_costs and better == "higher"]


def _directions(analysis: Analysis, table: str) -> Iterator[tuple[str, str]]:
    """Each column that a verdict or a ranking reads, with the way in which it is better, if that is known.

    The name comes before `better`, which is turned round if the contrast is baseline minus candidate.
    """
    judged: list[tuple[str, str | None]]
    judged = [(each, None) for name in analysis.verdict for each in analysis.read_by(name)]
    judged += [(verdict.on, verdict.better) for verdict in analysis.verdict.values() if verdict.on]
    for name, ranking in analysis.ranking.items():
        judged += [(each, ranking.better) for each in ranking.scores(name).values()]
        judged += [(each, "lower") for each in ranking.costs(name).values()]
    for contrast, better in judged:
        if analysis.table_name(contrast) != table:
            continue
        for score in _scores(analysis.formula(contrast)):
            for column in (each.name for each in names(score)):
                said = "higher" if says_higher_is_better(column) else "lower" * looks_like_cost(column)
                if side := said or (better if isinstance(score, Name) else None):
                    yield column, side


def _scores(formula: Node) -> list[Node]:
    calls = (call for call in aggregates(formula) if not isinstance(call, MetricCall))
    return [score for call in calls for score in operands(call)]


def _is_best(score: float, column: str, better: str, table: Table) -> bool:
    if isinstance(scale := table.scale_of(column), tuple):
        low, high = scale
    else:
        low, high = 0, 0 if words(column) & _AT_MOST_ZERO else math.inf
        if looks_like_share(column) and score in (1, 100):
            high = score
    return score <= low if better == "lower" else score >= high
