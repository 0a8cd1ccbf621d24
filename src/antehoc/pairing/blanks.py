"""The rows that a missing cell would have given, with their scores left blank.

Pairing finds a gap only where some arm has the unit. With these it finds a seed that every arm lacks.
"""

from collections.abc import Collection, Sequence

import polars as pl

from antehoc.expression.condition import parse_filter
from antehoc.expression.formula import aggregates
from antehoc.expression.tree import names
from antehoc.inputs.ids import as_text
from antehoc.inputs.source import stack
from antehoc.plan.analysis import Analysis
from antehoc.plan.command import spell
from antehoc.plan.matrix import Point

_PLACE = "#place"


def with_blanks(
    rows: pl.DataFrame, analysis: Analysis, name: str, cells: Sequence[Point], keys: Collection[str]
) -> pl.DataFrame | None:
    """A table with blank rows for these cells, or None if it does not show which rows those are.

    A cell is taken to have the rows of the most like it, among those that differ from it only in the arm, the
    unit or an averaged column. `keys` are the columns that came from the matrix.
    """
    table, matrix = analysis.results[name], [key for key in rows.columns if key in keys]
    contrasts, ids = analysis.contrasts_on(name), table.before_rename(table.id_columns)
    filters = filter(None, [table.where, *(analysis.contrast[each].where for each in contrasts)])
    filtered = table.before_rename(part.name for where in filters for part in names(parse_filter(where)))
    picking = [column for column in rows.columns if column in filtered - ids - {*matrix}]
    calls = [call for each in contrasts for call in aggregates(analysis.formula(each))]
    groups = [part.name for call in calls if call.operator == "worst" for part in names(call.arguments[-1])]
    scores = table.before_rename({part.name for call in calls for part in names(call)} - {*groups})
    if not matrix or scores.intersection(picking):
        return None
    kept = [each for each in rows.columns if each in {*ids, *matrix, *picking, *table.before_rename(groups)}]
    arm = table.before_rename(filter(None, [table.arm]))
    free = arm | table.before_rename([*table.unit, *table.average_over]) if table.unit else set(matrix)

    texts = pl.DataFrame([as_text(rows[key]) for key in matrix]).with_row_index(_PLACE)
    present = texts.group_by(matrix, maintain_order=True).agg(_PLACE).rows()
    blanks = []
    for cell in cells:
        own = {key: _as_column(cell[key], key in arm) for key in matrix if key in cell}
        wanted = {key: as_text(value)[0] for key, value in own.items()}
        differences = (
            ({key for key, text in zip(matrix, values, strict=True) if wanted.get(key, text) != text}, places)
            for *values, places in present
        )
        alike = [(len(differ - arm), places) for differ, places in differences if differ and differ <= free]
        if not alike:
            return None
        model = rows[min(alike, key=lambda each: each[0])[1]].select(kept)
        if picking and model.n_unique(picking) < rows.n_unique(picking):
            return None  # the filter might have kept other rows of the missing cell than of this one
        blanks.append(model.with_columns(pl.lit(value[0]).alias(key) for key, value in own.items()))
    return stack([rows, *blanks])


def _as_column(value: object, is_arm: bool) -> pl.Series:
    return pl.Series([spell(value) if is_arm and isinstance(value, float) else value])
