"""The functions that a plan calls, in the order in which they run."""

from antehoc import Context
from antehoc.studies.dual_edit.stages.fitting import cross_fit, estimate, match, sensitivity, targets
from antehoc.studies.dual_edit.stages.preparing import decompose, derive, pilot, preflight, sets
from antehoc.studies.dual_edit.stages.scoring import evaluate, generate

__all__ = [  # noqa: RUF022
    "sets",
    "derive",
    "decompose",
    "preflight",
    "pilot",
    "estimate",
    "targets",
    "match",
    "sensitivity",
    "cross_fit",
    "evaluate",
    "generate",
    "stop",
]


def stop(context: Context) -> None:
    """A stop rule. The plan gives its condition as the stage's `when`, and its words as `reason`."""
    context.stop(context.params["reason"])
