"""A stage's `on_failure`: what a failed cell means, said before any has failed."""

from typing import Literal

from pydantic import Field

from antehoc.plan.section import Section


class OnFailure(Section):
    retries: int = Field(default=0, ge=0, le=100, strict=True)
    """How often a failed cell is started again, over all calls of `run`."""
    then: Literal["stop", "missing"] = "stop"
    """Once those are used up: stop the study, or go on and count the cell as missing."""
