"""Several samples of each unit, as pass@k reads them."""

import re
from collections import Counter
from collections.abc import Collection

import polars as pl

from antehoc.errors import InputError, counted, listed
from antehoc.expression.formula import aggregates
from antehoc.expression.tree import Apply, Constant, Name, Node
from antehoc.inputs.ids import as_text
from antehoc.inputs.tables.names import plain
from antehoc.metrics.labels import as_labels
from antehoc.pairing.questions import SUBJECTS
from antehoc.pairing.refusals import Setting, TooFewSamplesError, UnsettledError
from antehoc.pairing.rowwise import holds_single_values
from antehoc.plan.table import Table

_SAMPLE_NUMBERS = re.compile(
    r"(sample|trial|attempt|epoch|rollout|completion|repeat)(_(id|idx|index|number))?"
)
_CONDITIONS = (*SUBJECTS, "temperature", "top_p", "checkpoint", "language")  # samples have these in common
_PASSED = "#passed"


def numbers_samples(column: str) -> bool:
    return bool(_SAMPLE_NUMBERS.fullmatch(plain(column)))


def tallied(
    passed: pl.Series, rows: pl.DataFrame, table: Table, read: Collection[str]
) -> tuple[pl.Series, pl.Series, pl.Series]:
    """For each row, its unit's successes and trials, and whether it only adds a sample to an earlier row.

    Samples are rows with the same ids, or else the levels of a column that is averaged over. `read` names
    the columns that the analysis needs, which must not be lost with the further rows.
    """
    ids = table.id_columns
    further = rows.select(~pl.struct(ids).is_first_distinct()).to_series()
    if further.any():
        _require_alike(rows, ids, read)
    elif table.average_over:
        ids = [column for column in ids if column != _sample_column(table)]
    labels = as_labels(passed)
    if odd := sorted(set(labels.drop_nulls().unique()) - {"0", "1"}):
        raise InputError(
            f'"{passed.name}" must say whether each sample passed, as 0 or 1, but has {listed(odd, most=3)}. '
            'Give the number of trials too, or a test such as "reward >= 1" in a formula'
        )
    outcomes = labels.cast(pl.Int64)
    if (filling := table.filling(passed.name)) in (0, 1):
        outcomes = outcomes.fill_null(int(filling == 1))
    each = pl.col(_PASSED)
    tally = rows.with_columns(outcomes.alias(_PASSED)).select(
        pl.when(~each.has_nulls()).then(each.sum()).over(ids).alias("successes"),
        pl.len().over(ids).alias("trials"),
    )
    return tally["successes"], tally["trials"], further


def enough_samples(trials: pl.Series, k: int, rows: pl.DataFrame, table: Table) -> pl.Series:
    """The trials, blank where they are fewer than k, if the table says what to do about a missing score."""
    if not trials.dtype.is_numeric() or not (few := (trials < k).fill_null(False)).any():
        return trials
    if table.missing != "refuse" and not few.all():
        return trials.set(few, None)
    short = rows.filter(few)
    if table.unit:
        short = short.unique([column for column in table.id_columns if column not in table.average_over])
    arms = as_text(short[table.arm]).to_list() if table.arm else [""] * short.height
    counts = dict(sorted(Counter(arms).items()))
    each = ", ".join(counted(n, "unit") + (arm and f' of "{arm}"') for arm, n in list(counts.items())[:5])
    problem = f"k = {k:,} is above the number of samples, which is as low as {trials.min()!s}, in {each}"
    raise TooFewSamplesError(problem + (" and more" if len(counts) > 5 else ""), counts, all_short=few.all())


def refuse_mean_for_pass(formula: Node, rows: pl.DataFrame, table: Table) -> None:
    """`mean(reward > 0)` looks like pass@k, but the test comes before the averaging, so it is pass@1."""
    for call in aggregates(formula) if table.average_over else ():
        match call:
            case Apply("mean", (Apply(">", (Name(_, column) as score, Constant(0))),)) if column in rows:
                values = rows[column].drop_nulls()
                of_samples = any(map(numbers_samples, table.average_over))
                if of_samples or (holds_single_values(values) and set(as_labels(values)) <= {"0", "1"}):
                    test = call.arguments[0].span.text
                    raise call.span.fault(
                        f'each "{table.average_over[0]}" is tested before they are averaged, so this is the '
                        f"share of trials that pass. If that is meant, write mean({score.span.text} != 0) or "
                        f"pass@1({test}). For the chance that any of k trials passes, write pass@K({test})"
                    )


def _sample_column(table: Table) -> str:
    named = [column for column in table.average_over if numbers_samples(column)]
    if len(choices := named or table.average_over) > 1:
        raise InputError(
            f"{listed(choices)} could each number the samples; leave that column out of average_over"
        )
    return choices[0]


def _require_alike(rows: pl.DataFrame, ids: list[str], read: Collection[str]) -> None:
    units = rows.n_unique(ids)
    for column in rows.columns:
        if column in ids or not (column in read or plain(column) in _CONDITIONS):
            continue
        if holds_single_values(rows[column]) and rows.n_unique([*ids, column]) > units:
            raise UnsettledError(
                f'the rows of one unit are taken as its samples, but they differ in "{column}"',
                Setting("If they are different items", "strata", column),
                first=f'Keep one "{column}" with a filter, or number the samples and average over them',
            )
