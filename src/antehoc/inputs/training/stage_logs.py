"""The curves that one cell of a stage left in its folder."""

import os
from contextlib import suppress
from pathlib import Path

from antehoc.errors import InputError
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.reading import find_runs
from antehoc.inputs.training.series import Run, Series

CELL_LOG = "curves.jsonl"


def cell_series(folder: Path, metric: str | None = None, *, higher_is_better: bool = False) -> list[Series]:
    """The wanted curves: those of `Context.log` if it has them, or else those of any other log.

    An error names no absolute path, so it can go on the record.
    """
    wanted = Wanted((metric,) if metric else (), higher_is_better)
    with suppress(InputError):  # the search of the whole folder meets any fault again
        return _all_series(folder / CELL_LOG, wanted)
    try:
        return _all_series(folder, wanted)
    except InputError as error:
        message = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "the cell's folder")
        raise InputError(message.replace("--metric", "the key metric")) from None


def _all_series(place: Path, wanted: Wanted) -> list[Series]:
    runs = find_runs(place, wanted).runs
    if any(run.series and not _is_result(run) for run in runs):
        runs = tuple(run for run in runs if not _is_result(run))
    if missing := next((run for run in runs if run.series is None), None):
        raise InputError(f"{missing.name}: {missing.problem}")
    return [run.series for run in runs if run.series]


def _is_result(run: Run) -> bool:
    """A cell's results may hold a final loss too."""
    return run.name.startswith("results.") and (run.series is None or len(run.series.values) == 1)
