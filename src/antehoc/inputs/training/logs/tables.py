"""The runs and series in a table: wide or tidy, of one run or of many."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.tables import why_not_numbers
from antehoc.inputs.tables.limits import MAX_VALUES
from antehoc.inputs.tables.names import names_an_id, plain
from antehoc.inputs.tables.records import from_records
from antehoc.inputs.tables.values import is_value, mostly_values, type_columns
from antehoc.inputs.training.choice import SPLITS
from antehoc.inputs.training.logs.columns import WANDB_ROW, Columns, Layout
from antehoc.inputs.training.logs.log import SEED_NAMES, Kind, Log
from antehoc.inputs.training.series import Points
from antehoc.metrics.words import words

TABLE = "table"
IN_RUNS = 0.8  # a column parts runs only if they have this share of the rows

# Column names as `plain` spells them. Of several clocks, the earliest here that a series has is used.
_STEPS = (
    *("global_step", "train_global_step", "trainer_global_step", "current_steps"),
    *("step", "steps", "timestep", "timesteps", "iteration", "iter", "batch_idx", "batch"),
)
_EPOCHS = ("epoch", "epochs", "round")
_SIZES = ("batch", "steps", "timesteps")  # which may be clocks or settings
_CONFIGURATIONS = ("experiment", "config", "configuration", "arm", "variant", "method", "model", "optimizer")
_REPEATS = ("sheet", "run", "run_name", "run_id", "run_uuid", "trial", "fold", *sorted(SEED_NAMES))
_RUNS = (*_CONFIGURATIONS, *_REPEATS)
_SPLITS = ("split", "phase", "mode", "stage", "subset", "set", "dataset")
_TAGS = ("tag", "metric", "key", "variable", "name")
_COUNT_IN_TEXT = r"^\D*(\d+)(?: ?/ ?\d+)?$"  # "epoch 3", "3/10"


def table_logs(frame: pl.DataFrame, name: str, *, hides_nan: bool = True) -> list[Log]:
    """One log for each run in a table. With `hides_nan`, a blank may stand for NaN."""
    if runs := _wandb_chart_runs(frame):
        return [
            replace(_log(run, f"{name}/{label}", hides_nan), is_apart=True) for label, run in runs.items()
        ]
    frame = widen(frame)
    keys = _named(frame.columns, _RUNS)
    # A spreadsheet's merged cell, or a header record, names a run only where it starts.
    frame = frame.with_columns(frame[key].forward_fill().backward_fill() for key in keys)
    varying = [key for key in keys if frame[key].n_unique() > 1]
    varying += _unannounced_keys(frame, varying)
    if not varying:
        return [_log(frame.drop(keys), name, hides_nan)]
    parts = {
        "/".join([name, *map(_label, varying, values)]): run.drop(keys + varying, strict=False)
        for values, run in frame.partition_by(varying, as_dict=True).items()
    }
    return [replace(_log(run, label, hides_nan), is_apart=True) for label, run in parts.items()]


def record_logs(path: Path, records: Sequence[Any], name: str) -> list[Log]:
    """The runs in a list of records. A key that is absent is no value; only None may stand for NaN."""
    return table_logs(from_records(path, records).frame, name, hides_nan=any(map(has_null, records)))


def has_null(record: Any) -> bool:
    return record is None or (isinstance(record, dict) and any(map(has_null, record.values())))


def one_run_unless(names: Sequence[str]) -> list[str] | None:
    """The columns that name a run, or None if a header leaves more in doubt."""
    may_be_results = _named(names, ("name",)) or (
        not _named(names, _STEPS + _EPOCHS) and any(map(names_an_id, names))
    )
    is_chart = any(name.endswith("__MIN") for name in names)
    return None if may_be_results or is_chart or _named(names, ("epochs",)) else _named(names, _RUNS)


def size_columns(names: Sequence[str]) -> list[str]:
    """Those that may count steps, or else hold a setting."""
    return _named(names, _SIZES)


def label_columns(frame: pl.DataFrame) -> list[str]:
    """Those that may say which series a row belongs to."""
    return _text_columns(frame, (*_TAGS, *_SPLITS) if _named(frame.columns, ("value",)) else _SPLITS)


def layout_of(frame: pl.DataFrame) -> Layout:
    index = {name: position for position, name in enumerate(frame.columns)}
    clocks = _clocks(frame)
    steps, epochs = ([index[name] for name in _named(clocks, names)] for names in (_STEPS, _EPOCHS))
    return Layout(index, steps, epochs, np.array([kind == pl.String for kind in frame.dtypes]))


def holds_results(frame: pl.DataFrame) -> bool:
    """Whether a table has a row for each item or each run, and so no curve."""
    if not _clocks(frame) and any(names_an_id(name) and plain(name) not in _RUNS for name in frame.columns):
        return True
    keys = _named(frame.columns, (*_RUNS, "name"))
    if not keys:
        return False
    rows = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return rows.height > 1 and rows.select(keys).n_unique() == rows.height


def _log(frame: pl.DataFrame, name: str, hides_nan: bool) -> Log:
    clocks = _clocks(frame)
    metrics = [column.name for column in frame if column.name not in clocks]
    filled = [metric for metric in metrics if frame[metric].null_count() < frame.height]
    kind = Kind.RUN if clocks else Kind.PLAIN_TABLE
    return Log(name, filled or metrics, partial(_points, frame, hides_nan), format=TABLE, kind=kind)


def _points(frame: pl.DataFrame, hides_nan: bool, metric: str) -> Points:
    # The word that kept a column as text may have been in another series or run.
    frame = frame.with_columns(type_columns(frame[metric].to_frame()).frame)
    column = frame[metric]
    if not column.dtype.is_numeric() and column.null_count() < len(column):
        raise InputError(why_not_numbers(column))
    layout = layout_of(frame)
    values = np.full((frame.width, frame.height), np.nan)
    for position in (layout.index[metric], *layout.steps, *layout.epochs):
        values[position] = _numbers(frame.to_series(position), column).to_numpy()
    filled = frame.select(pl.all().is_not_null()).to_numpy().T
    return Columns(layout, values, filled, hides_nan).points(metric)


def _numbers(column: pl.Series, series: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.cast(pl.Float64)
    beside = column.filter(series.is_not_null())
    if len(beside) and mostly_values(beside) and not is_value(beside[-1] or "0"):
        raise InputError(f'column "{column.name}": the last row, "{beside[-1]}", is no step; delete it')
    return column.str.extract(_COUNT_IN_TEXT).cast(pl.Float64, strict=False)


def _unannounced_keys(frame: pl.DataFrame, keys: Sequence[str]) -> list[str]:
    """Columns, such as a learning rate, that part the rows into curves which each start from the beginning.

    Without them the steps would repeat, and all runs but the last would be taken for its false starts.
    """
    clocks = _clocks(frame)
    if not clocks:
        return [name for name in _settings(frame) if frame[name].n_unique() > 1]
    rows = _measured_rows(frame)
    clock = min(clocks, key=lambda name: rows[name].null_count())
    found: list[str] = []
    distinct = rows.select(*keys, *clocks).n_unique()
    for name in frame.columns:
        if distinct == rows.height:
            break
        if name in (*keys, *clocks):
            continue
        parts = [*keys, *found, name]
        if (parted := rows.select(*parts, *clocks).n_unique()) > distinct and _start_alike(
            rows, parts, clock
        ):
            found.append(name)
            distinct = parted
    return found


def _start_alike(rows: pl.DataFrame, parts: Sequence[str], clock: str) -> bool:
    """Whether several parts, with nearly all the rows, begin within one logging interval of the first step.

    Not all need to, or a misspelt cell would merge two runs and hide the earlier one.
    """
    times = rows[clock] if rows[clock].dtype.is_numeric() else rows[clock].rank("dense")
    rows = rows.with_columns(times.cast(pl.Float64))
    steps = pl.col(clock).drop_nulls().unique().sort()
    starts_early = steps.first() - steps.diff().min() <= rows[clock].min()
    sizes = rows.group_by(parts).agg(pl.when(starts_early).then(pl.len()).alias(clock))[clock].drop_nulls()
    return len(sizes) > 1 and sizes.sum() >= IN_RUNS * rows.height


def widen(frame: pl.DataFrame, *, by_first: int | None = None) -> pl.DataFrame:
    """Give each series its own column, where a column of tags or splits says which one a row belongs to.

    Which columns are spread is decided on all rows, or `by_first` so many of them.
    """
    for value in _named(frame.columns, ("value",))[:1]:
        for tag in _text_columns(frame, _TAGS)[:1]:
            frame = _spread(frame, tag, [value], "{label}")
    like = frame[:by_first]
    for split in _text_columns(frame, _SPLITS):
        if any(words(label) & SPLITS for label in like[split].drop_nulls().unique()):
            kept = {split, *_named(frame.columns, (*_STEPS, *_EPOCHS, *_RUNS))}
            measures = [c.name for c in like if c.name not in kept and _is_measure(c)]
            return _spread(frame, split, measures, "{label}/{column}")
    return frame


def varies(name: str) -> pl.Expr:
    """False for a setting, which has to stay whole to tell runs apart."""
    return pl.col(name).n_unique().cast(pl.Int64) ** 2 > pl.len()


def _is_measure(column: pl.Series) -> bool:
    return "loss" in words(column.name) or (
        column.dtype.is_numeric() and column.to_frame().select(varies(column.name)).item()
    )


def _spread(frame: pl.DataFrame, by: str, columns: Sequence[str], naming: str) -> pl.DataFrame:
    labels = frame[by].drop_nulls().unique(maintain_order=True)
    if len(labels) * len(columns) * frame.height > MAX_VALUES:
        raise InputError(f'column "{by}" names too many series for one table; keep those that you judge')
    spread = [
        pl.when(frame[by] == label).then(frame[column]).alias(naming.format(label=label, column=column))
        for label in labels
        for column in columns
    ]
    return frame.drop(by, *columns).with_columns(spread) if spread else frame


def _wandb_chart_runs(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """A chart exported from W&B has the x axis first, then "RUN - METRIC" with a __MIN and a __MAX each."""
    runs: dict[str, list[pl.Series]] = {}
    names = set(frame.columns)
    for column in frame:
        if " - " in column.name and f"{column.name}__MIN" in names:
            run, _, metric = column.name.rpartition(" - ")
            _refuse_group(run, column, frame[f"{column.name}__MIN"])
            columns = runs.setdefault(run, [frame.to_series(0).alias("step")])
            columns += [] if metric == "step" else [column.alias(metric)]
    # The axis goes on past the end of a shorter run.
    return {
        run: pl.DataFrame(columns).filter(pl.any_horizontal(False, *(c.is_not_null() for c in columns[1:])))
        for run, columns in runs.items()
    }


def _refuse_group(label: str, mean: pl.Series, lowest: pl.Series) -> None:
    if (": " in label or label == "Grouped runs") and (mean.cast(pl.String) != lowest.cast(pl.String)).any():
        raise InputError(
            f'column "{mean.name}" is the mean of several runs, which can hide one that failed; '
            "turn the chart's grouping off and export it again"
        )


def _named(columns: Sequence[str], names: Iterable[str]) -> list[str]:
    """The columns that have these names. W&B's `_step` gives way to a `step` of the user's own."""
    spelled = {plain(column): column for column in sorted(columns, key=WANDB_ROW.__eq__)[::-1]}
    return [spelled[name] for name in names if name in spelled]


def _text_columns(frame: pl.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in _named(frame.columns, names) if frame[name].dtype == pl.String]


def _clocks(frame: pl.DataFrame) -> list[str]:
    settings = _settings(frame)
    return [name for name in _named(frame.columns, (*_STEPS, *_EPOCHS)) if name not in settings]


def _settings(frame: pl.DataFrame) -> list[str]:
    """Columns that are named like clocks, but hold a batch size or the length of a run."""
    found = _named(frame.columns, ("epochs",)) if _named(frame.columns, ("epoch",)) else []
    for name in _named(frame.columns, _SIZES):
        cells = _measured_rows(frame)[name].drop_nulls()
        if cells.dtype.is_integer() and 2 * cells.n_unique() < len(cells):
            held = 2 * len(cells.rle()) < len(cells)
            if held or cells.is_in([2**power for power in range(2, 20)]).all():
                found.append(name)
    return found


def _measured_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that hold the loss, or else the likeliest series."""
    measures = frame.drop(_named(frame.columns, (*_STEPS, *_EPOCHS))).select(pl.selectors.numeric())
    main = max(measures, key=lambda c: ("loss" in words(c.name), c.dtype.is_float()), default=None)
    return frame.clear() if main is None else frame.filter(main.is_not_null())


def _label(key: str, value: object) -> str:
    return value if isinstance(value, str) and plain(key) not in SEED_NAMES else f"{key}={value}"
