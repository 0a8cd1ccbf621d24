"""The `gate` key of a stage, and the settings of the convergence rule."""

import json
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from antehoc.errors import InputError
from antehoc.metrics.words import looks_like_score
from antehoc.plan.faults import validated
from antehoc.plan.section import PlanError, Section

RuleName = Literal["checked", "plain"]
Restart = Literal["retry", "phase", "run"]
RESTARTS = get_args(Restart)


class Cutoffs(Section):
    passing: float = Field(alias="pass")
    """A run whose relative decrease reaches this passes."""
    warning: float
    """A run whose relative decrease is under this fails."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.warning > self.passing:
            raise ValueError(f"warning ({self.warning:g}) must not be above pass ({self.passing:g})")
        return self

    @classmethod
    def at(cls, passing: float, warning: float) -> Self:
        return cls.model_validate({"pass": passing, "warning": warning})


DEFAULT_CUTOFFS = Cutoffs.at(0.0017, 0.0)


class _Settings(Section):
    rule: RuleName = "checked"
    """With "plain", only the relative decrease counts, and divergence is just reported."""
    block: int = Field(default=3, ge=1)
    """How many points are averaged at each end of a curve."""
    rebound: bool = True
    """Whether to mark down a run that learned and then gave it back."""
    max_failed: int = Field(default=0, ge=0)
    """How many runs may fail before the gate holds."""
    higher_is_better: bool = False
    """The metric should rise, as an accuracy or a reward does."""
    signed: bool = False
    """The metric is a loss that can be negative."""


class Rule(_Settings):
    """All that judging needs besides the curves."""

    cutoffs: Cutoffs = DEFAULT_CUTOFFS

    @property
    def is_checked(self) -> bool:
        return self.rule == "checked"

    @property
    def is_positive_loss(self) -> bool:
        return not (self.higher_is_better or self.signed)

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """A rule from a caller's arguments; `cutoffs` may name a file."""
        source = options.pop("cutoffs", None) or DEFAULT_CUTOFFS
        if isinstance(source, str | Path):
            source = read_cutoffs(Path(source), validated(cls, options).block)
        return validated(cls, {**options, "cutoffs": source})


class Gate(_Settings):
    """Judges the training curves of an earlier stage. HOLD stops the study."""

    curves: str
    """The stage whose cells hold the training logs."""
    metric: str | tuple[str, ...] | None = None
    """The series to judge; `*` matches several. Default: the held-out loss, if one series clearly is it."""
    restart: Restart | None = None
    """What steps that start again mean: a "retry", the next "phase", or another "run". Default: refuse."""
    experiment: str | None = None
    """Only the runs of this MLflow experiment or W&B project; `*` is a wildcard."""
    name: str | None = None
    """Only the runs, in a cell's folder, whose name contains this or matches it with `*`."""
    watch: bool = False
    """Follow the logs while that stage runs, and stop the study once too many runs have failed for good."""
    cutoffs: Cutoffs | str = DEFAULT_CUTOFFS
    """`{ pass = …, warning = … }`, or a file from `antehoc calibrate`, which is read at freezing."""

    @field_validator("cutoffs", mode="wrap")
    @classmethod
    def _numbers_or_file(cls, given: Any, _: Any) -> Cutoffs | str:
        # Left to the union, a mistake in the table would also be reported as "not a string".
        return given if isinstance(given, str) else Cutoffs.model_validate(given)

    @model_validator(mode="after")
    def _require_direction_of_score(self) -> Self:
        score = next(filter(looks_like_score, self.metrics), None)
        if score and "higher_is_better" not in self.model_fields_set:
            raise PlanError(("metric",), f'"{score}" looks like a score; set higher_is_better')
        return self

    @property
    def metrics(self) -> tuple[str, ...]:
        return (self.metric,) if self.metric and isinstance(self.metric, str) else tuple(self.metric or ())

    def resolved(self, folder: Path) -> Self:
        """This gate with the numbers of its cut-offs file in place of the file's name."""
        if isinstance(self.cutoffs, Cutoffs):
            return self
        return self.model_copy(update={"cutoffs": read_cutoffs(folder / self.cutoffs, self.block)})

    @property
    def settings(self) -> Rule:
        """The rule of a resolved gate."""
        return Rule(**{name: getattr(self, name) for name in Rule.model_fields})


def read_cutoffs(path: Path, block: int) -> Cutoffs:
    """Read what `calibrate` wrote, for use with blocks of `block` points."""
    if path.is_dir():
        path /= "cutoffs.json"
    if not path.is_file():
        raise InputError(f"{path}: there is no such cut-offs file; `antehoc calibrate` writes one")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON ({error}); run `antehoc calibrate`") from None
    if not isinstance(document, dict) or not {"pass", "warning"} <= document.keys():
        raise InputError(f'{path}: cut-offs need the keys "pass" and "warning"; run `antehoc calibrate`')
    if str(document.get("block", block)) != str(block):
        raise InputError(
            f"{path}: these cut-offs are for block {document['block']}, not {block}; "
            "use that block or calibrate again"
        )
    return validated(Cutoffs, {key: document[key] for key in ("pass", "warning")}, str(path))
