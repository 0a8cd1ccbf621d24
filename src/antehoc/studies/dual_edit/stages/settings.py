"""The `[params]` of a dual-edit plan, checked and typed."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from antehoc import InputError
from antehoc.studies.dual_edit.cases import CaseShape
from antehoc.studies.dual_edit.effects import Search
from antehoc.studies.dual_edit.estimation import Estimator
from antehoc.studies.dual_edit.switch import Recipe
from antehoc.studies.language.decoding import Decoding


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Source(_Table):
    name: str
    """Problems are recorded as `name:row`."""
    file: str
    """A path, or `hf://datasets/OWNER/NAME[@REVISION]/FILE`."""
    sha256: str = ""


class Sizes(_Table):
    estimation: int = Field(ge=2)
    matching: PositiveInt
    generation: NonNegativeInt
    """From the training file, and as many again from the extra one."""
    contrast: NonNegativeInt = 0
    """Problems from which an edit is derived."""
    evaluation: PositiveInt
    evaluation_start: NonNegativeInt = 0
    """The place in the held-out permutation at which the evaluation set starts."""


class Check(_Table):
    steps: tuple[PositiveFloat, ...] = Field(min_length=1)
    tolerance: PositiveFloat


class Generation(_Table):
    samples: PositiveInt
    expected_tokens: PositiveInt
    """The mean length of an answer, for the forecast only."""
    blank_tail: PositiveInt = 64
    decoding: Decoding


class Settings(_Table):
    model: str
    model_revision: str | None = None
    edited_model: str | None = None
    """A checkpoint with the saved edit. Without one, the plan needs a `derive` stage."""
    device: str = "auto"
    keep_memory: ByteSize
    forecast_clock: Literal["wall", "cpu"] = "wall"
    """CPU time suits one thread on a shared machine, whose load during a brief pilot says little."""
    seed: NonNegativeInt
    estimation_problems: int = Field(ge=2)
    """How many of the estimation set are used, which a shrink step may lower."""
    train: Source
    held_out: Source
    extra: Source | None = None
    sets: Sizes
    gains: dict[str, PositiveFloat]
    """Arm A's gain at each point. The saved edit and generation belong to "P"."""
    point: str = "P"
    """The point that a `match` stage works at."""
    cases: CaseShape
    recipe: Recipe = Recipe()
    preflight: Check
    estimator: Estimator
    search: Search
    generation: Generation

    @field_validator("cases", "recipe", "estimator", "search")
    @classmethod
    def _is_positive(cls, table: Any) -> Any:
        for key, value in asdict(table).items():
            numbers = value if isinstance(value, tuple) else [value]
            if not isinstance(value, str) and (not numbers or min(numbers) <= 0):
                raise ValueError(f"{key} must be above zero")
        return table

    @field_validator("gains")
    @classmethod
    def _has_the_main_point(cls, gains: dict[str, float]) -> dict[str, float]:
        if "P" not in gains:
            raise ValueError('give a gain for the point "P"')
        return gains


def read_settings(params: Mapping[str, Any]) -> Settings:
    try:
        settings = Settings.model_validate(params)
    except ValidationError as error:
        faults = (f"params.{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"plan.toml, {'; '.join(faults)}") from None
    if settings.estimation_problems > settings.sets.estimation:
        raise InputError("plan.toml, params.estimation_problems: exceeds sets.estimation; raise that too")
    if settings.point not in settings.gains:
        raise InputError(f'plan.toml, params.gains: give a gain for the point "{settings.point}"')
    return settings
