"""What an evaluation tool's own files say about a run, and the check of its samples against them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Declared:
    """A plain table declares nothing. The mappings are by metric, that is, by column of scores."""

    status: str | None = None
    """How the run ended, in the tool's own word."""
    planned: int | None = None
    """How many samples the run was to score."""
    unfinished: str | None = None
    """Why the rows are not the whole run, as a clause that starts with "it"."""
    better: Mapping[str, Better] = field(default_factory=dict)
    cluster: Mapping[str, str] = field(default_factory=dict)
    """The column that groups the items which are not independent."""
    reducer: Mapping[str, str] = field(default_factory=dict)
    """How an item's repeats became one score. The reader has applied it to each of the item's rows."""
    totals: Mapping[str, float] = field(default_factory=dict)
    """The tool's own figure for the whole run."""
    files: tuple[Path, ...] = ()
    """The files, other than the source itself, that all this was read from."""


def why_unfinished(found: int, planned: int | None, status: str | None = None) -> str | None:
    """What is amiss with a run, if anything. Give `status` only if it is not that of success.

    >>> why_unfinished(12, 30, "error")
    'it has status "error" and 12 of 30 planned samples'
    >>> why_unfinished(30, 30) is None
    True
    """
    causes = [f'status "{status}"'] if status else []
    if planned and found < planned:
        causes.append(f"{found:,} of {planned:,} planned samples")
    return f"it has {' and '.join(causes)}" if causes else None


def is_total(total: float, mean: float) -> bool:
    """Whether a tool's figure is this mean, perhaps in per cent and rounded to four decimals."""
    return any(math.isclose(total, scale * mean, rel_tol=1e-6, abs_tol=5.1e-5) for scale in (1, 100))


def plain_mean(metric: str) -> str:
    """The column of the samples' own scores, where the tool's metric is not their mean."""
    return f"{metric}.mean"


def not_the_total(metric: str, mean: float, total: float) -> str:
    return (
        f"its samples average {mean:.6g}, but the tool reports {total:.6g}, so either that is not "
        f'a mean or the file was edited; to compare their mean all the same, name "{plain_mean(metric)}"'
    )
