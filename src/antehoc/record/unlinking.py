"""Rows from which no reader can tell which item had which label.

Some metrics need each unit's label, and a record is public. So a study with a sealed set records its
units and clusters under numbers that depend on nothing but what else is recorded of them.
"""

import re

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.expression.condition import parse_filter
from antehoc.expression.tree import names
from antehoc.metrics.calls import metric_calls, on_counts
from antehoc.plan.plan import Plan
from antehoc.plan.table import QUESTION_HASH, Table
from antehoc.record.secrets import is_answer_column

_CONTENT, _NUMBER = "#content", "#number"
_SEEDS = re.compile(r"seed|^(run|fold|trial)$", re.IGNORECASE)


def must_unlink(plan: Plan) -> bool:
    """Whether some table could give a sealed label away. Then all are unlinked, or they could be joined."""
    calls = (call for contrast in plan.contrast for call in metric_calls(plan.formula(contrast)))
    columns = (column for name in plan.results for column in plan.columns(name).recorded)
    telling = any(call.metric.reads in ("classes", "scores") for call in calls)
    return bool(plan.seal_names) and (telling or any(map(is_answer_column, columns)))


def hidden_columns(table: Table) -> list[str]:
    """The ids that are recorded under new numbers."""
    # Either of two crossed columns could be the items. The seeds keep their names if those say what they are.
    crossed = [column for column in table.unit[1:] if not _SEEDS.search(column)]
    return [column for column in (*crossed, table.cluster, *table.unit[:1]) if column]


def unlinked(rows: pl.DataFrame, plan: Plan, name: str) -> pl.DataFrame:
    """The same units in the same clusters, with new ids and in a new order."""
    table = plan.results[name]
    hidden = hidden_columns(table)
    crossed = [column for column in table.unit[1:] if column in hidden]
    _refuse_reading_ids(plan, name, hidden)
    original = {new: old for old, new in table.rename.items()}
    hidden = [original.get(column, column) for column in hidden]
    strata = list(table.before_rename(filter(None, [table.strata])))
    if lacking := [column for column in (*hidden, *strata) if column not in rows.columns]:
        raise InputError(f"there is no column {listed(lacking)}", key=plan.table_key(name))
    if QUESTION_HASH not in hidden:
        rows = _without_questions(rows, [*strata, *hidden] or [QUESTION_HASH])
    for at, column in enumerate(hidden):
        keys = [column] if column in table.before_rename(crossed) else [*strata, column]
        rows = _renumbered(rows, keys, unread=hidden[at:])
    return rows.sort(*hidden[-1:], pl.exclude(hidden[-1:]))


def _renumbered(rows: pl.DataFrame, keys: list[str], unread: list[str]) -> pl.DataFrame:
    """Number the last key's groups in the order of their content, so that those which tie are alike."""
    content = pl.struct(pl.exclude(unread)).rank("dense").alias(_CONTENT)
    groups = rows.select(*keys, content).group_by(keys, maintain_order=True).agg(pl.col(_CONTENT).sort())
    numbers = groups.sort(_CONTENT, maintain_order=True).with_row_index(_NUMBER, offset=1)
    found = rows.select(keys).join(numbers.drop(_CONTENT), on=keys, how="left", maintain_order="left")
    return rows.with_columns(found[_NUMBER].cast(pl.Int64).alias(keys[-1]))


def _without_questions(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """A question's hash would name the item. Pairing only asks whether a unit's rows agree in it."""
    if QUESTION_HASH not in rows.columns:
        return rows
    return rows.with_columns(pl.col(QUESTION_HASH).rank("dense").over(keys))


def _refuse_reading_ids(plan: Plan, name: str, hidden: list[str]) -> None:
    table, contrasts = plan.results[name], plan.contrasts_on(name)
    filters = filter(None, [table.where, *(plan.contrast[each].where for each in contrasts)])
    trees = [*map(parse_filter, filters), *(on_counts(plan.formula(each)) for each in contrasts)]
    read = {part.name for tree in trees for part in names(tree)}
    if ids := sorted(read & {*hidden, QUESTION_HASH}):
        raise InputError(
            f"{listed(ids)} is read by a filter or a contrast, but the ids of a sealed set are not recorded "
            "beside its labels; write a column that says which rows to keep",
            key=plan.table_key(name),
        )
