"""The runs and series in a table: wide or tidy, of one run or of many."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.tables import why_not_numbers
from antehoc.inputs.tables.limits import MAX_CELLS
from antehoc.inputs.tables.names import names_an_id, plain
from antehoc.inputs.tables.values import is_value, mostly_values
from antehoc.inputs.training.choice import HELD_OUT, TRAINING
from antehoc.inputs.training.logs.log import SEED_NAMES, Kind, Log
from antehoc.inputs.training.series import Series
from antehoc.plan.gate import words
from antehoc.stats.arrays import Floats

# Column names as `plain` spells them. Of several clocks, the earliest here that a series has is used.
_STEPS = ("global_step", "step", "steps", "timestep", "timesteps", "iteration", "iter", "batch_idx", "batch")
_EPOCHS = ("epoch", "epochs", "round")
_CONFIGURATIONS = ("experiment", "config", "configuration", "arm", "variant", "method", "model", "optimizer")
_REPEATS = ("sheet", "run", "run_name", "run_id", "run_uuid", "trial", "fold", *sorted(SEED_NAMES))
_RUNS = (*_CONFIGURATIONS, *_REPEATS)
_SPLITS = ("split", "phase", "mode", "stage", "subset", "set", "dataset")
_TAGS = ("tag", "metric", "key", "variable", "name")

_TURNS_BLANK = (
    "it turns blank where a value was due, which counts as NaN because pandas saves NaN so; "
    "if it was only measured no further, save it without those rows"
)
_RECENT_GAPS = 5


def table_logs(frame: pl.DataFrame, name: str) -> list[Log]:
    """One log for each run in a table."""
    if runs := _wandb_chart_runs(frame):
        return [_log(run, f"{name}/{label}") for label, run in runs.items()]
    frame = _widen(_during_training(frame))
    keys = _named(frame, _RUNS)
    # A spreadsheet's merged cell, or a header record, names a run only where it starts.
    frame = frame.with_columns(frame[key].forward_fill().backward_fill() for key in keys)
    varying = [key for key in keys if frame[key].n_unique() > 1]
    varying += _unannounced_keys(frame, varying)
    if not varying:
        return [_log(frame.drop(keys), name)]
    return [
        _log(run.drop(keys + varying, strict=False), "/".join([name, *map(_label, varying, values)]))
        for values, run in frame.partition_by(varying, as_dict=True).items()
    ]


def holds_results(frame: pl.DataFrame) -> bool:
    """Whether a table has a row for each item or each run, and so no curve."""
    if not _clocks(frame) and any(names_an_id(name) and plain(name) not in _RUNS for name in frame.columns):
        return True
    keys = _named(frame, (*_RUNS, "name"))
    if not keys:
        return False
    rows = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return rows.height > 1 and rows.select(keys).n_unique() == rows.height


def _log(frame: pl.DataFrame, name: str) -> Log:
    clocks = _clocks(frame)
    metrics = [column.name for column in frame if column.name not in clocks]
    filled = [metric for metric in metrics if frame[metric].null_count() < frame.height]
    kind = Kind.STEPPED_TABLE if clocks else Kind.PLAIN_TABLE
    return Log(name, kind, filled or metrics, partial(series_in, frame))


def _during_training(frame: pl.DataFrame) -> pl.DataFrame:
    """Hugging Face's log, less its closing summary and whatever follows that at the same step.

    A closing `evaluate()` may score the best checkpoint, and would hide how the run really ended.
    """
    if not {"train_runtime", "step"} <= set(frame.columns) or not frame["train_runtime"].has_nulls():
        return frame
    return frame.filter(pl.col("train_runtime").cum_count().over(pl.col("step").rle_id()) == 0)


def series_in(frame: pl.DataFrame, metric: str) -> Series:
    """One column of a run's table. A blank is no value, unless the series ends in blanks too soon."""
    column = frame[metric]
    if not column.dtype.is_numeric() and column.null_count() < len(column):
        raise InputError(why_not_numbers(column))
    rows = _rows_of(frame, metric)
    logged = rows[metric].is_not_null()
    if (due := _missed_row(logged)) is not None:
        logged[due] = True
    clocks = pl.DataFrame([rows[clock].filter(logged) for clock in _clocks(frame)])
    for clock in clocks.select(pl.selectors.string()):
        if mostly_values(clock) and not is_value(clock[-1] or "0"):
            raise InputError(f'column "{clock.name}": the last row, "{clock[-1]}", is no step; delete it')
    series = Series.logged(metric, _floats(rows[metric].filter(logged)), _positions(clocks))
    return series if due is None else replace(series, notes=(*series.notes, _TURNS_BLANK))


def _rows_of(frame: pl.DataFrame, metric: str) -> pl.DataFrame:
    """The rows that could hold a series, oldest first: not those of a test, or of training steps."""
    if not frame[metric].has_nulls():
        return frame
    beside = frame.filter(frame[metric].is_not_null())
    clocks = [pl.col(clock) for clock in _clocks(frame) if beside[clock].count()]
    # A word such as "diverged" does not make a new step another kind of row.
    same_step = ~pl.any_horizontal(False, *(clock != clock.shift() for clock in clocks)).fill_null(False)
    foreign = (
        pl.col(column.name).is_not_null() & (column.dtype != pl.String or same_step)
        for column in beside
        if not column.count()
    )
    dated = pl.any_horizontal(not clocks, *(clock.is_not_null() for clock in clocks))
    rows = frame.filter(pl.col(metric).is_not_null() | (dated & ~pl.any_horizontal(False, *foreign)))
    steps = _positions(beside.select(clocks))
    return rows.reverse() if steps is not None and len(steps) > 1 and (np.diff(steps) < 0).all() else rows


def _missed_row(logged: pl.Series) -> int | None:
    """The row after a series' last value at which another was due, by the longest of its recent gaps.

    >>> _missed_row(pl.Series([True, True, False])), _missed_row(pl.Series([True, False, True, False]))
    (2, None)
    """
    rows = np.flatnonzero(logged.to_numpy())
    if len(rows) < 2:
        return None
    due = int(rows[-1] + np.diff(rows)[-_RECENT_GAPS:].max())
    return due if due < len(logged) else None


def _positions(clocks: pl.DataFrame) -> Floats | None:
    """Where each point lies in the run, or None if only the order of the rows can tell."""
    steps, epochs = (_first_complete(clocks, names) for names in (_STEPS, _EPOCHS))
    if epochs is None:
        return steps
    if steps is None:
        # Several evaluations in each epoch are not a resumed run.
        several_each = (np.diff(epochs) >= 0).all() and len(epochs) > 1.5 * len(np.unique(epochs))
        return None if several_each else epochs
    if ((np.diff(steps) <= 0) & (np.diff(epochs) > 0)).any():  # the step starts afresh in each epoch
        _, ranks = np.unique(np.column_stack([epochs, steps]), axis=0, return_inverse=True)
        return ranks.ravel().astype(float)
    return steps


def _first_complete(frame: pl.DataFrame, names: Sequence[str]) -> Floats | None:
    columns = (_floats(frame[name]) for name in _named(frame, names) if frame[name].dtype.is_numeric())
    return next((column for column in columns if np.isfinite(column).all()), None)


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
    return len(sizes) > 1 and sizes.sum() >= 0.8 * rows.height


def _widen(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each series its own column, where a column of tags or splits says which one a row belongs to."""
    for value in _named(frame, ("value",))[:1]:
        for tag in _text_columns(frame, _TAGS)[:1]:
            frame = _spread(frame, tag, [value], "{label}")
    for split in _text_columns(frame, _SPLITS):
        if any(words(label) & (TRAINING | HELD_OUT) for label in frame[split].drop_nulls().unique()):
            kept = {split, *_named(frame, (*_STEPS, *_EPOCHS, *_RUNS))}
            measures = [c.name for c in frame if c.name not in kept and _varies_within_runs(frame, c)]
            return _spread(frame, split, measures, "{label}/{column}")
    return frame


def _varies_within_runs(frame: pl.DataFrame, column: pl.Series) -> bool:
    """False for a setting, which has to stay whole to tell runs apart."""
    return "loss" in words(column.name) or (
        column.dtype.is_numeric() and column.n_unique() ** 2 > frame.height
    )


def _spread(frame: pl.DataFrame, by: str, columns: Sequence[str], naming: str) -> pl.DataFrame:
    labels = frame[by].drop_nulls().unique(maintain_order=True)
    if len(labels) * len(columns) * frame.height > MAX_CELLS:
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
            columns = runs.setdefault(run, [frame.to_series(0).alias("step")])
            columns += [] if metric == "step" else [column.alias(metric)]
    # The axis goes on past the end of a shorter run.
    return {
        run: pl.DataFrame(columns).filter(pl.any_horizontal(False, *(c.is_not_null() for c in columns[1:])))
        for run, columns in runs.items()
    }


def _named(frame: pl.DataFrame, names: Iterable[str]) -> list[str]:
    columns = {plain(column): column for column in reversed(frame.columns)}
    return [columns[name] for name in names if name in columns]


def _text_columns(frame: pl.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in _named(frame, names) if frame[name].dtype == pl.String]


def _clocks(frame: pl.DataFrame) -> list[str]:
    settings = _settings(frame)
    return [name for name in _named(frame, (*_STEPS, *_EPOCHS)) if name not in settings]


def _settings(frame: pl.DataFrame) -> list[str]:
    """Columns that are named like clocks, but hold a batch size or the length of a run."""
    found = _named(frame, ("epochs",)) if _named(frame, ("epoch",)) else []
    for name in _named(frame, ("batch", "steps", "timesteps")):
        cells = _measured_rows(frame)[name].drop_nulls()
        if cells.dtype.is_integer() and 2 * cells.n_unique() < len(cells):
            held = 2 * len(cells.rle()) < len(cells)
            if held or cells.is_in([2**power for power in range(2, 20)]).all():
                found.append(name)
    return found


def _measured_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that hold the loss, or else the likeliest series."""
    measures = frame.drop(_named(frame, (*_STEPS, *_EPOCHS))).select(pl.selectors.numeric())
    main = max(measures, key=lambda c: ("loss" in words(c.name), c.dtype.is_float()), default=None)
    return frame.clear() if main is None else frame.filter(main.is_not_null())


def _floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def _label(key: str, value: object) -> str:
    return value if isinstance(value, str) and plain(key) not in SEED_NAMES else f"{key}={value}"
