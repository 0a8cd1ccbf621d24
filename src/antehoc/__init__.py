"""Pre-registered ML experiments: freeze the plan, run it, and let anyone recompute the verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from antehoc.comparison import compare as compare
    from antehoc.comparison.drawing import draw as draw
    from antehoc.errors import AntehocError as AntehocError
    from antehoc.errors import InputError as InputError
    from antehoc.errors import RefusedError as RefusedError
    from antehoc.errors import listed as listed
    from antehoc.errors import require_extra as require_extra
    from antehoc.errors import suggest as suggest
    from antehoc.estimation import estimate as estimate
    from antehoc.gating import calibrate as calibrate
    from antehoc.gating import gate as gate
    from antehoc.inputs.reading import read_rows as read_rows
    from antehoc.inputs.tables import read_sheet as read_sheet
    from antehoc.progress import track as track
    from antehoc.ranking import rank as rank
    from antehoc.record.splits import split as split
    from antehoc.record.splits import text_hash as text_hash
    from antehoc.record.status import Status as Status
    from antehoc.report.document.chart import chart as chart
    from antehoc.run.context import Context as Context
    from antehoc.sealing import seal as seal
    from antehoc.sequential import Sequential as Sequential
    from antehoc.sequential import stop_early as stop_early
    from antehoc.sizing import power as power
    from antehoc.study import Study as Study

# Names load on first use, so that `--help` and each cell's process pay only for what they touch.
_HOMES = {
    "AntehocError": "errors",
    "Context": "run.context",
    "InputError": "errors",
    "RefusedError": "errors",
    "Sequential": "sequential",
    "Status": "record.status",
    "Study": "study",
    "calibrate": "gating",
    "chart": "report.document.chart",
    "compare": "comparison",
    "draw": "comparison.drawing",
    "estimate": "estimation",
    "gate": "gating",
    "listed": "errors",
    "power": "sizing",
    "rank": "ranking",
    "read_rows": "inputs.reading",
    "read_sheet": "inputs.tables",
    "require_extra": "errors",
    "seal": "sealing",
    "split": "record.splits",
    "stop_early": "sequential",
    "suggest": "errors",
    "text_hash": "record.splits",
    "track": "progress",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'antehoc' has no attribute {name!r}")
    return getattr(import_module(f"antehoc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
