"""Whether equal ids mean equal items."""

from typing import Any

import polars as pl

from antehoc.errors import listed
from antehoc.inputs.source import FILTER, TASK
from antehoc.inputs.tables.names import find_column, plain
from antehoc.pairing.refusals import TRUST, Setting, UnsettledError
from antehoc.pairing.rowwise import holds_single_values
from antehoc.plan.table import QUESTION_HASH, Table

SUBJECTS = (TASK, FILTER, "dataset", "benchmark", "subset", "split")  # what a whole run was about


def with_question_check(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Pairing checks each id's question whenever the rows have a hash of it, and its text does as well."""
    question = find_column("question", rows.columns)
    if table.trust_ids or QUESTION_HASH in rows.columns or question is None:
        return rows
    if question in table.before_rename(table.id_columns) or not holds_single_values(rows[question]):
        return rows
    return rows.with_columns(pl.col(question).alias(QUESTION_HASH))


def check_subjects(rows: pl.DataFrame, arm: str, repeats: tuple[str, ...]) -> None:
    """Refuse arms that have no task, data set or split in common."""
    for column in rows.columns:
        if plain(column) not in SUBJECTS or column in (arm, *repeats):
            continue
        if not holds_single_values(rows[column]):
            continue
        seen = rows.select(arm, column).drop_nulls().unique().sort(pl.all())
        subjects: dict[str, list[Any]] = {
            name: own[column].to_list() for (name,), own in seen.group_by(arm, maintain_order=True)
        }
        if subjects and not set.intersection(*map(set, subjects.values())):
            each = "; ".join(f'"{name}" has {listed(found, most=3)}' for name, found in subjects.items())
            raise UnsettledError(
                f"the systems share no {column}: {each}", TRUST, first="Compare like with like"
            )


def check_same_mix(rows: pl.DataFrame, table: Table) -> None:
    """Refuse unpaired arms whose units are spread differently over tasks, unless those are strata."""
    arm = str(table.arm)
    for column in rows.columns:
        is_subject = plain(column) in (*SUBJECTS, "game", "env", "environment")
        if not is_subject or column in table.id_columns or not holds_single_values(rows[column]):
            continue
        counts = rows.group_by(arm, column).agg(pl.len().alias("#"))
        shares = counts.with_columns(pl.col("#") / pl.col("#").sum().over(arm))
        if shares.n_unique([column, "#"]) * rows[arm].n_unique() != shares.height:
            raise UnsettledError(
                f'the systems have different mixes of "{column}", which would pass for an effect',
                Setting("To compare within each", "strata", column),
                Setting("If the mix does not matter", "trust_ids", True),
            )
