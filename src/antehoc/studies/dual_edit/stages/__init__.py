"""The functions that a plan calls, in the order in which they run."""

from antehoc.studies.dual_edit.stages.fitting import cross_fit, estimate, loops, match, sensitivity
from antehoc.studies.dual_edit.stages.preparing import decompose, derive, pilot, preflight, sets
from antehoc.studies.dual_edit.stages.scoring import evaluate, generate

__all__ = [  # noqa: RUF022
    "sets",
    "derive",
    "decompose",
    "preflight",
    "pilot",
    "loops",
    "estimate",
    "match",
    "sensitivity",
    "cross_fit",
    "evaluate",
    "generate",
]
