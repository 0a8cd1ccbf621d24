"""What can be asked of a comparison."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from os.path import isfile
from typing import Any

from antehoc.comparison.guessing import USUAL_NAMES
from antehoc.errors import InputError
from antehoc.inputs.objects import as_builtin
from antehoc.metrics import METRICS
from antehoc.metrics.calls import VERBATIM
from antehoc.metrics.function import name_of
from antehoc.metrics.metric import Reads

Where = str | Mapping[str, Any] | Sequence[str] | None
_MOST_REFERENCES = 16
_NUMBER = r"(?<=[@^])[0-9]+$"


@dataclass(frozen=True)
class Options:
    """The arguments of `compare`, which documents them."""

    metric: str | None = None
    function: Callable[..., Any] | None = None
    """If `metric` is the name of a caller's own function."""
    prediction: str | None = None
    references: tuple[Any, ...] = ()
    positive: Any = None
    trials: str | None = None
    weight: str | None = None
    unit: tuple[str, ...] = ()
    unpaired: bool = False
    aggregate: str = "mean"
    normalise: Any = None
    curve: str | None = None
    judge: str | None = None
    arm: str | None = None
    baseline: str | None = None
    candidates: tuple[str, ...] = ()
    where: Where = None
    average_over: tuple[str, ...] = ()
    cluster: str | None = None
    strata: str | None = None
    strata_weight: str | None = None
    lower_is_better: bool | None = None
    common: bool = False
    missing: float | None = None
    missing_codes: float | Sequence[float] = ()
    scale: str | Sequence[float] | None = None
    totals: str | Sequence[str] | None = None
    trust_ids: bool = False
    ignore_declared: tuple[str, ...] = ()
    among_several: bool = False
    """Other metrics are judged beside this one."""
    owns_missing: bool = False
    """`missing` was given for this metric by name."""
    purpose: str = "For SUPERIOR or INFERIOR"
    """What a direction would be needed for."""

    def __post_init__(self) -> None:
        if as_builtin(self.lower_is_better) not in (None, True, False):
            raise InputError(f"give True or False, not {self.lower_is_better!r}", key="lower_is_better")
        if self.common and self.missing is not None:
            raise InputError("--common drops incomplete items and --missing fills them in; choose one")

    @property
    def ids(self) -> list[str]:
        """The columns that were named as saying which row is which."""
        named = (self.arm, *self.unit, *self.average_over, self.curve, self.cluster, self.strata)
        return [name for name in named if name is not None]

    @property
    def reads(self) -> Reads | None:
        """The kind of columns that the metric would read, if it is not a column itself."""
        if self.function or self.metric is None:
            return "anything" if self.function else None
        name = metric_name(self.metric)
        # Other packages take time to search, so they are asked only if a metric is certainly meant.
        entry = re.sub(_NUMBER, "K", name)
        metric = (
            METRICS.get(entry) if entry in METRICS.built_in or self.references or self.prediction else None
        )
        return metric.reads if metric else None

    @property
    def verbatim(self) -> list[str]:
        """The columns that a reader must keep as they are written."""
        if (reads := self.reads) is None or reads not in VERBATIM:
            return self.ids
        named = [each for each in (self.prediction, *self.references) if isinstance(each, str)]
        return [*self.ids, *named, *(name for usual in USUAL_NAMES[reads] for name in usual)]

    def table(self) -> dict[str, Any]:
        """These options as the keys of a plan's `[results]`."""
        same = ("arm", "unit", "average_over", "cluster", "strata", "where", "trust_ids", "ignore_declared")
        missing = "drop" if self.common else "refuse" if self.missing is None else as_builtin(self.missing)
        return {key: getattr(self, key) for key in same} | {
            "paired": not self.unpaired,
            "curve": self.curve,
            "judge": {self.metric: self.judge} if self.judge else {},
            "strata_weight": self.strata and (self.strata_weight or ("equal" if self.unpaired else "size")),
            "missing": missing,
            "same_units": True,
            "missing_codes": as_builtin(self.missing_codes),
            "scale": as_builtin(self.scale),
            "totals": self.totals,
        }


def options_of(metric: Any = None, reference: Any = None, **keywords: Any) -> Options:
    """From keywords as `compare` takes them, where one name may stand for a list."""
    lists = ("unit", "average_over", "candidates", "ignore_declared")
    names: dict[str, Any] = {key: as_names(keywords.get(key)) for key in lists}
    return Options(**scoring_options(metric, reference), **keywords | names)


def scoring_options(metric: Any, reference: Any) -> dict[str, Any]:
    """The fields of `Options` for these arguments of `compare`.

    A tuple of texts names several columns or files. A list holds the labels themselves, or else files.
    """
    several = isinstance(reference, tuple | list) and len(reference) <= _MOST_REFERENCES
    several = several and all(isinstance(each, str | PathLike) for each in reference)
    if several and isinstance(reference, list):
        several = all(isinstance(each, PathLike) or isfile(each) for each in reference)  # noqa: PTH113
    references = tuple(reference) if several else () if reference is None else (reference,)
    if callable(metric):
        return {"metric": name_of(metric), "function": metric, "references": references}
    return {"metric": metric, "references": references}


def metric_name(name: str) -> str:
    """A metric's name as the table spells it.

    >>> metric_name("Macro-F1"), metric_name("nDCG@10")
    ('macro_f1', 'ndcg@10')
    """
    spelled = re.sub(r"[- ]", "_", name.strip().casefold())
    spelled = re.sub(r"(?<=[@^])k$", "K", spelled)
    return spelled if re.sub(_NUMBER, "K", spelled) in METRICS.built_in else name


def as_names(given: Any) -> tuple[str, ...]:
    """One name, several or none."""
    if given is None:
        return ()
    return tuple(map(str, given if isinstance(given, list | tuple) else [given]))
