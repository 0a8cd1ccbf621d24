"""What can be asked of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Where = str | Mapping[str, Any] | Sequence[str] | None


@dataclass(frozen=True)
class Options:
    """The arguments of `compare`, which documents them."""

    metric: str | None = None
    unit: tuple[str, ...] = ()
    arm: str | None = None
    baseline: str | None = None
    candidates: tuple[str, ...] = ()
    where: Where = None
    average_over: tuple[str, ...] = ()
    cluster: str | None = None
    strata: str | None = None
    trust_ids: bool = False

    @property
    def ids(self) -> list[str]:
        """The columns that were named as saying which row is which."""
        named = (self.arm, *self.unit, *self.average_over, self.cluster, self.strata)
        return [name for name in named if name is not None]
