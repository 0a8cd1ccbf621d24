"""`prepare`: what every table goes through between its reader and its verdict, whichever way it came in."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from antehoc.errors import at_key, listed
from antehoc.expression.condition import parse_filter
from antehoc.expression.formula import arms
from antehoc.expression.tree import Node
from antehoc.inputs.source import Source
from antehoc.metrics.calls import columns_counted
from antehoc.metrics.words import looks_like_share
from antehoc.pairing.counting import with_counts
from antehoc.pairing.declarations import check_declarations
from antehoc.pairing.questions import check_same_mix, check_subjects, with_question_check
from antehoc.pairing.reach import rows_read
from antehoc.pairing.rowwise import holds_single_values
from antehoc.pairing.samples import refuse_mean_for_pass
from antehoc.pairing.scores import Spread, averaged_columns, check_columns, check_scales, check_sides
from antehoc.pairing.spelling import in_one_form, typed_in
from antehoc.pairing.totals import without_totals
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.columns import Columns
from antehoc.plan.design import as_judged
from antehoc.plan.table import Table
from antehoc.stats.arrays import Floats

_TELLING = 5  # rows, to show a group's scale when the score's name does not


@dataclass(frozen=True)
class Prepared:
    rows: pl.DataFrame
    """Ready for `decide` and for the record, so not yet renamed or filtered."""
    totals: list[str]
    """The labels of the rows that were left out, as they sum up the others."""
    notes: list[str]


def prepare(
    rows: pl.DataFrame,
    analysis: Analysis,
    name: str = LONE_TABLE,
    *,
    sources: Sequence[Source] = (),
    parts: Collection[str] = (),
) -> Prepared:
    """The rows of one of an analysis's tables, less totals and codes and with its metrics' counts.

    What is ambiguous is refused, with the setting that settles it.

    Args:
        rows: The whole table, as it was read or as it was recorded.
        analysis: What will be computed from it.
        name: Which of the analysis's tables it is.
        sources: The files that the rows came from, whose declarations the analysis must agree with.
        parts: Columns that tell apart rows which were written separately, such as a stage's matrix.
    """
    if rows.is_empty():
        return Prepared(rows, [], [])
    table, scores = analysis.results[name], analysis.columns(name).scores
    with at_key(analysis.table_key(name)):
        check_declarations(sources, analysis, name)
        formulas = [formula for each in _formulas_by_filter(analysis, name).values() for formula in each]
        rows = _labelled_alike(rows, analysis.columns(name))
        averaged = [
            column for each in formulas for column in (*averaged_columns(each), *columns_counted(each))
        ]
        rows = _without_codes(rows, table.before_rename(averaged), table.missing_codes)
        rows, totals = without_totals(rows, table, scores)
        notes = totals_note(totals)
        for where, formulas in _formulas_by_filter(analysis, name).items():
            compared = [arm for formula in formulas for arm in arms(formula)]
            notes += _check(rows_read(rows, table, compared, where), table, formulas, parts)
        rows, of_counting = with_counts(with_question_check(rows, table), analysis, name)
    return Prepared(rows, totals, notes + of_counting)


def totals_note(labels: Sequence[str]) -> list[str]:
    return [f"Left out the rows {listed(dict.fromkeys(labels))}, which sum up the others."] if labels else []


def _formulas_by_filter(analysis: Analysis, name: str) -> dict[str | None, list[Node]]:
    formulas: dict[str | None, list[Node]] = {}
    for contrast in analysis.contrasts_on(name):
        formula = analysis.formula(contrast)
        judged = as_judged(formula, analysis.results[name])
        formulas.setdefault(analysis.contrast[contrast].where, []).extend(dict.fromkeys([formula, judged]))
    return formulas


def _labelled_alike(rows: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Labels in one Unicode form. Units that differ only so within one arm, as tokens may, stay apart."""
    table, typed = columns.table, typed_in([*columns.formulas, *map(parse_filter, columns.filters)])
    alike = in_one_form(rows, columns.labels, typed)
    ids = sorted(table.before_rename(table.id_columns) & set(rows.columns))
    if alike is rows or not ids or alike.n_unique(ids) == rows.n_unique(ids):
        return alike
    return in_one_form(rows, columns.labels - table.before_rename(table.unit), typed)


def _without_codes(rows: pl.DataFrame, columns: Collection[str], codes: Sequence[float]) -> pl.DataFrame:
    if not codes:
        return rows
    coded = [pl.col(column) for column in columns if column in rows and rows[column].dtype.is_numeric()]
    return rows.with_columns(pl.when(~each.cast(pl.Float64).is_in(codes)).then(each) for each in coded)


def _check(rows: pl.DataFrame, table: Table, formulas: list[Node], parts: Collection[str]) -> list[str]:
    """Check the rows that some contrasts share. What is not there to check, `decide` will ask for."""
    usable = {column.name for column in rows if holds_single_values(column)}
    numeric = {column.name for column in rows if column.dtype.is_numeric() or column.dtype == pl.Boolean}
    columns = [
        column
        for column in dict.fromkeys(c for f in formulas for c in averaged_columns(f))
        if column in numeric
    ]
    for formula in formulas:
        refuse_mean_for_pass(formula, rows, table)
    by_arm = [table.arm] if table.arm and table.arm in usable else []
    if by_arm and not table.trust_ids:
        check_subjects(rows, by_arm[0], table.average_over)
        if not table.paired:
            check_same_mix(rows, table)
    finer = [*by_arm, table.strata, *table.average_over, *table.unit[1:], *parts]
    by_part = [column for column in dict.fromkeys(finer) if column and column in usable]

    values = {column: _numbers(rows[column]) for column in columns}
    notes = check_columns(values, formulas, table)
    for labels, judge in table.judge.items():  # -1 may stand for an item that was not labelled
        if {labels, judge} <= values.keys() and table.scale_of(labels) is None and -1 in values[labels]:
            check_sides(labels, [values[labels]], judge=[values[judge]])
    for column in columns:
        if table.scale_of(column) is None and by_arm and -1 in values[column]:
            check_sides(column, [_numbers(arm[column]) for arm in rows.partition_by(by_arm)])
        if table.scale_of(column) is None and (values[column] > 1).any() and (values[column] <= 1).any():
            notes += _check_groups(rows, column, by_arm, fewest=1)
            if by_part != by_arm:
                _check_groups(rows, column, by_part, fewest=1 if looks_like_share(column) else _TELLING)
    return notes


def _numbers(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).fill_nan(None).drop_nulls().to_numpy()


def _check_groups(rows: pl.DataFrame, column: str, by: list[str], fewest: int) -> list[str]:
    if not by or column in by:
        return []
    scores = pl.col(column).cast(pl.Float64).fill_nan(None)
    figures = {"#least": scores.min(), "#most": scores.max(), "#mean": scores.mean(), "#rows": scores.count()}
    groups = rows.group_by(by).agg(**figures).filter(pl.col("#rows") >= fewest).sort(by)

    def describe(group: int) -> str:
        ids = groups.select(by).row(group, named=True)
        return ", ".join(f'{key} "{value}"' if len(by) > 1 else f'"{value}"' for key, value in ids.items())

    return check_scales(column, Spread(*(groups[key].to_numpy() for key in list(figures)[:3])), describe)
