"""What can be asked of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from antehoc.errors import InputError
from antehoc.inputs.objects import as_builtin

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
    strata_weight: str = "size"
    lower_is_better: bool | None = None
    common: bool = False
    missing: float | None = None
    missing_codes: float | Sequence[float] = ()
    scale: str | Sequence[float] | None = None
    totals: str | Sequence[str] | None = None
    trust_ids: bool = False
    ignore_declared: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.common and self.missing is not None:
            raise InputError("--common drops incomplete items and --missing fills them in; choose one")

    @property
    def ids(self) -> list[str]:
        """The columns that were named as saying which row is which."""
        named = (self.arm, *self.unit, *self.average_over, self.cluster, self.strata)
        return [name for name in named if name is not None]

    def table(self) -> dict[str, Any]:
        """These options as the keys of a plan's `[results]`."""
        same = ("arm", "unit", "average_over", "cluster", "strata", "where", "trust_ids", "ignore_declared")
        return {key: getattr(self, key) for key in same} | {
            "strata_weight": self.strata and self.strata_weight,
            "missing": "drop"
            if self.common
            else "refuse"
            if self.missing is None
            else as_builtin(self.missing),
            "missing_codes": as_builtin(self.missing_codes),
            "scale": as_builtin(self.scale),
            "totals": self.totals,
        }


def as_names(given: Any) -> tuple[str, ...]:
    """One name, several or none."""
    if given is None:
        return ()
    return tuple(map(str, given if isinstance(given, list | tuple) else [given]))
