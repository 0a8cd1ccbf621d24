"""What `calibrate` leaves on disk."""

import csv
import json
from pathlib import Path

from antehoc.errors import InputError
from antehoc.gating.calibration import Calibration

CUTOFFS = "cutoffs.json"
TABLE = "backtest.csv"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_calibration(calibration: Calibration, out: Path) -> tuple[Path, Path]:
    """Write the cut-offs and the per-run table into a folder, or, given `NAME.json`, as that and `NAME.csv`.

    Only an earlier calibration is ever replaced.
    """
    cutoffs, table = (out, out.with_suffix(".csv")) if out.suffix == ".json" else (out / CUTOFFS, out / TABLE)
    for path, mark in ((cutoffs, b'"accepted":'), (table, b",left_out")):
        if path.exists() and mark not in path.read_bytes()[:1000]:
            raise InputError(f"{path}: calibrate did not write this file and will not replace it; use --out")
    cutoffs.parent.mkdir(parents=True, exist_ok=True)
    cutoffs.write_text(json.dumps(calibration.cutoffs_json(), indent=2) + "\n", encoding="utf-8")
    rows = calibration.rows()
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(map(_inert, row.values()) for row in rows)])
    return cutoffs, table


def _inert(cell: object) -> object:
    """A spreadsheet would run a name such as "=1+1" as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
