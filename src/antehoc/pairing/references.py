"""Each row's reference: the same for all arms, whether their own rows hold it or another arm's do."""

from collections.abc import Sequence

import polars as pl

from antehoc.errors import InputError, counted
from antehoc.inputs.ids import as_text
from antehoc.metrics.labels import as_labels
from antehoc.pairing.refusals import TRUST, Setting, UnsettledError
from antehoc.plan.table import Table

_VALUE, _SPELLED = "#value", "#spelled"


def shared(references: pl.Series, rows: pl.DataFrame, table: Table) -> pl.Series:
    """The references in the arms' own rows. An arm that has none takes another's."""
    ids = [column for column in (table.strata, *table.unit, *table.average_over) if column]
    if not (table.arm and ids):
        return references
    keyed = _keyed(references, rows, ids)
    if not table.trust_ids and (unit := _in_dispute(keyed, ids)):
        if own := _in_dispute(_keyed(references, rows, [table.arm, *ids]), [table.arm, *ids]):
            raise InputError(
                f'there are several references, in "{references.name}", for {own}. Name the column that '
                "tells those items apart: as the unit or, if the units are runs, as what to average over"
            )
        raise UnsettledError(
            f'the systems have different references, in "{references.name}", for {unit}',
            TRUST,
            first="Score all of them against one version of the data",
        )
    if not references.has_nulls():
        return references
    known = keyed.drop_nulls(_VALUE).unique(ids, keep="first")
    others = keyed.select(ids).join(known, on=ids, how="left", maintain_order="left")[_VALUE]
    return references.zip_with(references.is_not_null(), others)


def from_arm(
    references: pl.Series,
    own: pl.DataFrame,
    rows: pl.DataFrame,
    answered: pl.DataFrame,
    table: Table,
    *,
    strict: bool,
) -> tuple[pl.Series, list[str]]:
    """For each of `rows`, the reference in `own` row with its ids; and notes.

    `answered` holds the rows of every arm. With `strict`, a reference that none of them answers is refused:
    files with a segment a line are out of step if one is shorter.
    """
    item, finer = next(iter(table.unit), ""), [*table.unit[1:], table.strata, *table.average_over]
    if not item or own[item].has_nulls():
        raise InputError(f'the references need the ids of the units, in "{item}", in every row')
    ids = [item, *(column for column in finer if column and not own[column].has_nulls())]
    keyed = _keyed(references, own, ids)
    if unit := _in_dispute(keyed, ids):
        raise InputError(f'there are several references, in "{references.name}", for {unit}; keep one')
    keyed = keyed.drop_nulls(_VALUE).unique(ids, keep="first")
    found = _ids(rows, ids).join(keyed, on=ids, how="left", maintain_order="left")[_VALUE]
    if not found.count():
        raise InputError(f'no reference has the "{item}" of any unit; check that both use the same ids')
    if not (left := keyed.join(_ids(answered, ids), on=ids, how="anti").height):
        return found.alias(references.name), []
    unanswered = f"{left:,} of the {keyed.height:,} references"
    if strict and table.missing != "drop":
        raise UnsettledError(
            f"no system answers {unanswered}", Setting("To leave them out", "missing", "drop")
        )
    return found.alias(references.name), [f"Left out {unanswered}, which no system answers."]


def _ids(rows: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame([as_text(rows[column]) for column in ids])


def _keyed(references: pl.Series, rows: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    return _ids(rows, ids).with_columns(references.alias(_VALUE))


def _in_dispute(keyed: pl.DataFrame, ids: Sequence[str]) -> str | None:
    """How many units have more than one reference, with an example."""
    values = keyed[_VALUE]
    spelled = values if values.dtype != pl.String else as_labels(values.str.strip_chars())
    distinct = keyed.select(*ids, spelled.alias(_SPELLED)).drop_nulls(_SPELLED).unique()
    units = distinct.filter(pl.len().over(ids) > 1).select(ids).unique().sort(ids)
    if units.is_empty():
        return None
    example = ", ".join(f'{column} "{value:.40}"' for column, value in units.row(0, named=True).items())
    return f"{counted(units.height, 'unit')}, such as {example}"
