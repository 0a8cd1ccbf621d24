"""The curves that one cell of a stage left in its folder."""

import os
import re
from contextlib import suppress
from pathlib import Path

from antehoc.errors import InputError
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.reading import Filter, find_runs
from antehoc.inputs.training.series import Run
from antehoc.plan.gate import Gate

CELL_LOG = "curves.jsonl"


def cell_runs(folder: Path, gate: Gate) -> list[Run]:
    """The gate's curves: those of `Context.log` if it has them, or else those of any other log.

    An error names no absolute path, so it can go on the record.
    """
    with suppress(InputError):  # the search of the whole folder meets any fault again
        return _runs_with_curves(folder / CELL_LOG, gate)
    try:
        return _runs_with_curves(folder, gate)
    except InputError as error:
        message = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "the cell's folder")
        message = re.sub(r"--restart (\w+)", r'restart = "\1"', message)
        raise InputError(re.sub(r"--(metric|experiment|name)\b", r"the key \1", message)) from None


def _runs_with_curves(place: Path, gate: Gate) -> list[Run]:
    wanted = Wanted(gate.metrics, gate.higher_is_better)
    runs = list(find_runs(place, wanted, Filter(gate.experiment, gate.name), gate.restart).runs)
    if any(run.series and not _is_result(run) for run in runs):
        runs = [run for run in runs if not _is_result(run)]
    if missing := next((run for run in runs if run.series is None), None):
        raise InputError(f"{missing.name}: {missing.problem}")
    return runs


def _is_result(run: Run) -> bool:
    """A cell's results may hold a final loss too."""
    return run.name.startswith("results.") and (run.series is None or len(run.series.values) == 1)
