"""Which rows and which score a comparison reads."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from antehoc.comparison.answers import no_such_metric, sounds_computed
from antehoc.comparison.guessing import guess_metric, score_columns
from antehoc.comparison.options import Options, Where
from antehoc.comparison.table import LongTable
from antehoc.errors import InputError, at_key, listed, suggest
from antehoc.expression.condition import parse_filter
from antehoc.expression.parser import literal, quote
from antehoc.expression.tree import names
from antehoc.inputs.objects import as_builtin
from antehoc.inputs.source import FILTER, TASK, require_numbers
from antehoc.inputs.tables import find_column
from antehoc.metrics import METRICS
from antehoc.pairing.spelling import passing

_SHORTHAND = re.compile(r"\s*([^=!<>'\"`()]+?)\s*=\s*([^=]*?)\s*")  # column=value


def condition(table: LongTable, where: Where, metric: str | None) -> str | None:
    """All that narrows the rows, as one expression."""
    given: list[str | Mapping[str, Any]] = [where] if isinstance(where, str | Mapping) else list(where or ())
    if answer_filter := _split_metric(table, metric)[1]:
        given.append({FILTER: answer_filter})
    tests = [test for part in given for test in _tests(table, part)]
    return " and ".join(f"({test})" if len(tests) > 1 else test for test in tests) or None


def narrowed(table: LongTable, where: str | None, *, keep_every_arm: bool) -> LongTable:
    if where is None:
        return table
    with at_key("--where"):
        tree = parse_filter(where)
        rows = passing(table.rows, tree)
    kept = table.with_rows(rows)
    read = [name.name for name in names(tree)]
    lost = set(table.arms()) - set(kept.arms())
    if rows.is_empty() or (lost and keep_every_arm and table.arm not in read):
        theirs = table.rows.filter(pl.col(table.arm).is_in(lost))
        values = "".join(f"; its {name} is {listed(theirs[name].unique().sort())}" for name in read[:1])
        raise InputError(f"--where: no row of {listed(sorted(lost))} has {where}{values}")
    return kept


def with_grades(table: LongTable, options: Options, where: str | None) -> LongTable:
    """Pass and Fail as 1 and 0, in whichever column may be the score, unless `where` reads its words."""
    if options.reads not in (None, "samples") and not find_column(options.metric or "", table.rows.columns):
        return table
    if options.references or options.positive is not None:
        return table
    filtered = [name.name for name in names(parse_filter(where))] if where else []
    named = find_column(options.prediction or options.metric or "", table.rows.columns)
    columns = [named] if named else score_columns(table.rows, [table.arm, *options.ids])
    return table.graded([name for name in columns if name not in filtered], options)


def tasks_note(whole: LongTable, chosen: LongTable) -> list[str]:
    """Choosing one task's filter leaves out every task that has no such filter."""
    if TASK not in whole.rows.columns or not any(source.log for source in whole.sources):
        return []
    left_out = set(whole.rows[TASK].unique().drop_nulls()) - set(chosen.rows[TASK].unique())
    return [f"Tasks left out: {listed(sorted(left_out))}."] if left_out else []


def choose_metric(table: LongTable, options: Options, where: str | None) -> str:
    logs = [source.log for source in table.sources if source.log]
    if table.metric:
        metric = table.metric
    elif (asked := _split_metric(table, options.metric)[0]) is not None:
        for log in logs:
            if asked in log.unusable:
                raise InputError(
                    f'--metric: "{asked}" cannot be compared item by item: {log.unusable[asked]}'
                )
        if not (metric := find_column(asked, table.rows.columns) or ""):
            hint = suggest(asked, table.rows.columns)
            hint = near if "did you" in (near := suggest(asked, [*METRICS, *table.rows.columns])) else hint
            if sounds_computed(asked) and "did you" not in suggest(asked, table.rows.columns):
                hint = f"and {no_such_metric(asked)}"
            raise InputError(f'--metric: there is no column "{asked}" in {table.place}; {hint}')
    elif logs and len(logs) == len(table.sources):
        scored = dict.fromkeys(find_column(name, table.rows.columns) for log in logs for name in log.metrics)
        metric = guess_metric([name for name in scored if name and table.rows[name].count()], [], table.place)
    elif table.sources and all(source.bare for source in table.sources):
        metric = "score"
    else:
        filtered = [name.name for name in names(parse_filter(where))] if where else []
        candidates = score_columns(table.rows, [table.arm, *options.ids])
        candidates = [name for name in candidates if name not in filtered] or candidates
        metric = guess_metric(candidates, [c for c in table.rows.columns if c != table.arm], table.place)
    require_numbers(table.sources, metric)
    _require_scores(table, metric, by_task=bool(logs) and TASK in table.rows.columns)
    return metric


def _split_metric(table: LongTable, metric: str | None) -> tuple[str | None, str | None]:
    """The harness prints "exact_match,strict-match" for a metric under one of a task's filters."""
    if metric is None or metric in table.rows.columns or FILTER not in table.rows.columns:
        return metric, None
    name, _, answer_filter = metric.partition(",")
    return name, answer_filter.strip() or None


def _tests(table: LongTable, where: str | Mapping[str, Any]) -> list[str]:
    if isinstance(where, str):
        if not (short := _SHORTHAND.fullmatch(where)):
            return [where]
        where = {short[1]: short[2].strip("'\"")}
    tests = []
    for name, wanted in where.items():
        column = quote(table.column(name, "--where"))
        if isinstance(wanted := as_builtin(wanted), list):
            tests.append(f"{column} in [{', '.join(map(literal, wanted))}]")
        else:
            tests.append(f"{column} == {literal(wanted)}")
    return tests


def _require_scores(table: LongTable, metric: str, by_task: bool) -> None:
    """Refuse a metric that a whole system or task lacks, which is not a matter of missing items."""
    for column in (table.arm, TASK) if by_task else (table.arm,):
        counts = table.rows.group_by(column).agg(scores=pl.col(metric).count())
        if lacking := counts.filter(pl.col("scores") == 0)[column].sort().to_list():
            fix = "give the score the same name everywhere, or choose another with --metric"
            if column != table.arm:
                fix = f'keep the other tasks with --where "task not in [{", ".join(map(repr, lacking))}]"'
            raise InputError(f'{table.place}: {listed(lacking)} has no "{metric}" at all; {fix}')
