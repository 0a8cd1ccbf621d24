"""The `[params]` of a dual-edit plan, checked and typed."""

from dataclasses import asdict
from typing import Any, Literal, Self

from pydantic import (
    ByteSize,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from antehoc.studies.dual_edit.cases import CaseShape
from antehoc.studies.dual_edit.effects import Search
from antehoc.studies.dual_edit.estimation import Estimator
from antehoc.studies.dual_edit.switch import Recipe
from antehoc.studies.language.decoding import Decoding
from antehoc.studies.params import Params


class Source(Params):
    name: str
    """Problems are recorded as `name:row`."""
    file: str
    """A path, or `hf://datasets/OWNER/NAME[@REVISION]/FILE`."""
    sha256: str = ""


class Sizes(Params):
    estimation: int = Field(ge=2)
    matching: PositiveInt
    generation: NonNegativeInt
    """From the training file, and as many again from the extra one."""
    contrast: NonNegativeInt = 0
    """Problems from which an edit is derived."""
    evaluation: PositiveInt
    evaluation_start: NonNegativeInt = 0
    """The place in the held-out permutation at which the evaluation set starts."""


class Check(Params):
    steps: tuple[PositiveFloat, ...] = Field(min_length=1)
    tolerance: PositiveFloat


class Generation(Params):
    samples: PositiveInt
    expected_tokens: PositiveInt
    """The mean length of an answer, for the forecast only."""
    blank_tail: PositiveInt = 64
    decoding: Decoding


class Settings(Params):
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
            is_size = not isinstance(value, str) and not (key == "layers" and isinstance(value, tuple))
            if is_size and (not numbers or min(numbers) <= 0):
                raise ValueError(f"{key} must be above zero")
        return table

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.estimation_problems > self.sets.estimation:
            raise ValueError("estimation_problems exceeds sets.estimation; raise that too")
        for point in ("P", self.point):
            if point not in self.gains:
                raise ValueError(f'in gains, give a gain for the point "{point}"')
        return self
