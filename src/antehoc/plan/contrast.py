"""`[contrast.NAME]` and `[inference]`: what is estimated, and how."""

from typing import Annotated

from pydantic import Field

from antehoc.methods import FAST_DRAWS, Draws, Method
from antehoc.plan.fields import Filter, Level
from antehoc.plan.section import Scalar, Section

Each = dict[str, Annotated[tuple[Scalar, ...], Field(min_length=1)]]


class Inference(Section):
    interval: Method = "calibrated"
    """How intervals are built. `calibrated` holds its error rate on few units; the bootstraps do not."""
    level: Level = 0.95
    """The intervals' confidence level."""
    resamples: Annotated[int, Field(strict=True, ge=100, le=1_000_000)] = 10_000
    """How many bootstrap resamples to draw."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**63)] = 0
    """The seed of the resamples."""
    draws: Draws = FAST_DRAWS
    """How resamples are drawn. `numpy` is `default_rng(seed).integers(0, n, size=(resamples, n))`."""


class Contrast(Section):
    value: str
    """An expression over aggregates of `arm.column`, such as `mean(new.correct) - mean(old.correct)`."""
    table: str | None = None
    """The results table that it reads, if the plan has several."""
    where: Filter = None
    """Read only the rows that meet this condition."""
    interval: Method | None = None
    """Overrides `inference.interval`."""
    level: Level | None = None
    """Overrides `inference.level`."""
    about: str | None = None
    """Words for the report."""
    each: Each = Field(default_factory=dict)
    """Repeat this block for every combination. A key fills `{key}`, or else picks rows by that column."""
