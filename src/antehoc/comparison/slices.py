"""A prepared table, cut by the values of a column."""

import polars as pl

from antehoc.comparison.loading import Loaded
from antehoc.comparison.runs import EachRunsMetric
from antehoc.errors import InputError, at_key
from antehoc.inputs.ids import as_text
from antehoc.inputs.source import EPOCH
from antehoc.pairing.declarations import check_own_epochs
from antehoc.pairing.rowwise import holds_single_values
from antehoc.pairing.samples import numbers_samples
from antehoc.pairing.unpaired import items_of_runs

_MOST_SLICES = 1000
_BLANK = "(blank)"
_SLICE = "#slice"


def sliced(loaded: Loaded, by: str, *, qualified: bool = False) -> dict[str, pl.DataFrame]:
    """The rows of each slice, by name. A `qualified` name says which column: "level=2"."""
    return {
        f"{by}={name}" if qualified else name: _with_every_arm(rows, loaded)
        for name, rows in _slices(loaded, loaded.column(by, "--by")).items()
    }


def _with_every_arm(rows: pl.DataFrame, loaded: Loaded) -> pl.DataFrame:
    """A system that skipped the whole slice gets a blank row, so that `missing` applies to it too."""
    design, arm = loaded.design, str(loaded.design.arm)
    absent = sorted(set(loaded.arms) - set(rows[arm].unique())) if design.paired else []
    blank = rows.head(1).select(design.id_columns)
    return pl.concat(
        [rows, *(blank.with_columns(pl.lit(name).alias(arm)) for name in absent)], how="diagonal"
    )


def _is_computed_over(loaded: Loaded, by: str) -> bool:
    if isinstance(loaded.scoring, EachRunsMetric):
        return by in items_of_runs(loaded.rows, loaded.design)
    return bool(loaded.scoring.metric and loaded.scoring.metric.reads == "samples") and numbers_samples(by)


def _slices(loaded: Loaded, by: str) -> dict[str, pl.DataFrame]:
    """If one system's rows say where an item belongs, all follow."""
    rows, design = loaded.rows, loaded.design
    if by == design.arm or by in loaded.scoring.columns[:1] or not holds_single_values(rows[by]):
        raise InputError(f'"{by}" does not sort items into groups', key="--by")
    if by == EPOCH:
        with at_key("--by"):
            check_own_epochs(loaded.logs, loaded.scoring.columns)
    if _is_computed_over(loaded, by):
        fix = f"pick one with --where {by}=VALUE, or leave this out"
        raise InputError(f'{loaded.metric} is computed over all values of "{by}" at once; {fix}', key="--by")
    # Ids are matched as text. Repeats of an item stay together, unless it is they that are sliced.
    ids = [name for name in (design.strata, *design.unit, by if by in design.average_over else None) if name]
    if not design.paired:  # the arms share no unit, and with no id each row is one
        ids = [str(design.arm), *ids, *([] if design.unit else [by])]
    ids = list(dict.fromkeys(ids))
    keys = pl.DataFrame([*(as_text(rows[name]) for name in ids), as_text(rows[by]).alias(_SLICE)])
    names = keys[_SLICE].drop_nulls().unique().sort()
    numbered = keys.with_columns(pl.col(_SLICE).cast(pl.Enum(names)).to_physical())  # faster than text
    ends = numbered.select(first=pl.col(_SLICE).min().over(ids), last=pl.col(_SLICE).max().over(ids))
    labels = pl.DataFrame({end.name: names.gather(end) for end in ends})
    if (split := labels["first"] != labels["last"]).any():
        row = int(split.arg_true()[0])
        unit = ", ".join(f'{name} "{keys[name][row]}"' for name in ids)
        first, last = labels.row(row)
        raise InputError(
            f'{unit} has both "{first}" and "{last}" in "{by}"; each item belongs to one slice',
            key="--by",
        )
    if (count := labels["first"].n_unique()) > _MOST_SLICES:
        raise InputError(f'"{by}" has {count:,} values; the limit is {_MOST_SLICES:,}', key="--by")
    parts = rows.with_columns(labels["first"].fill_null(_BLANK).alias(_SLICE))
    found = parts.partition_by(_SLICE, as_dict=True, include_key=False)
    return {str(name): found[name,] for (name,) in sorted(found)}
