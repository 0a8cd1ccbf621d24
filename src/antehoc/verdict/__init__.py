"""From tables and facts to verdicts. Nothing here reads or writes a file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from antehoc.verdict.decision import decide as decide
    from antehoc.verdict.decision import unit_differences as unit_differences
    from antehoc.verdict.margin import MarginError as MarginError
    from antehoc.verdict.outcome import Outcome as Outcome
    from antehoc.verdict.rules import holds as holds

# Names load on first use: showing a recorded outcome, or estimating from arrays, needs no Polars.
_HOMES = {
    "MarginError": "margin",
    "Outcome": "outcome",
    "decide": "decision",
    "holds": "rules",
    "unit_differences": "decision",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
