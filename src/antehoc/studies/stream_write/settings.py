"""The study's parameters, as a plan's `[params]` gives them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic import NonNegativeFloat as Weight
from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from antehoc import InputError
from antehoc.studies.stream_write.episodes import ARRIVALS, WARM_UP
from antehoc.studies.stream_write.policies import POLICIES, REPROJECT
from antehoc.studies.stream_write.training import Recipe
from antehoc.studies.stream_write.writes import GradientRule

_Views = Annotated[int, Field(ge=1, le=WARM_UP + ARRIVALS)]
_Side = Annotated[int, Field(ge=8, le=2048)]


class GradientSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    steps: Count
    rate: Positive
    max_norm: Positive


class Settings(BaseModel):
    """No number has a default here: the plan states them all."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scene_seed: int = Field(ge=0)
    training_scenes: Count
    validation_scenes: int = Field(ge=2)
    development_scenes: int = Field(ge=2)
    holdout_scenes: Count
    frames: int = Field(ge=11, le=64)
    image: tuple[_Side, _Side]
    sequences: str | None = None

    grid: int = Field(ge=2, le=128)
    samples: Count
    divide_by_opacity: bool
    carrier_views: tuple[_Views, _Views] | None = None

    carrier_steps: Count
    rule_steps: Count
    rays: Count
    learning_rate: Positive
    gradient_clip: Positive
    surface_weight: Weight
    validations: Count

    write_scale: Positive
    max_write_norm: Positive
    gradient_writes: GradientSettings | None = None
    policies: tuple[str, ...] = Field(min_length=1)
    pictured: tuple[str, ...]

    @field_validator("carrier_views")
    @classmethod
    def _ascending(cls, views: tuple[int, int] | None) -> tuple[int, int] | None:
        if views and views[0] > views[1]:
            raise ValueError("give the fewest views first, then the most")
        return views

    @classmethod
    def read(cls, params: Mapping[str, Any]) -> "Settings":
        try:
            settings = cls.model_validate(dict(params))
        except ValidationError as error:
            faults = [
                f"params.{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()
            ]
            raise InputError(f"plan.toml, {'; '.join(faults)}") from None
        settings._check_policies()
        return settings

    def recipe(self, steps: int, seed: int) -> Recipe:
        return Recipe(steps, self.rays, self.learning_rate, self.gradient_clip, self.surface_weight, seed)

    def gradient_rule(self, seed: int) -> GradientRule | None:
        if not (given := self.gradient_writes):
            return None
        return GradientRule(given.steps, given.rate, given.max_norm, self.rays, self.surface_weight, seed)

    def _check_policies(self) -> None:
        for key, known in (("policies", [*POLICIES, REPROJECT]), ("pictured", list(self.policies))):
            if unknown := [name for name in getattr(self, key) if name not in known]:
                raise InputError(
                    f'plan.toml, params.{key}: there is no "{unknown[0]}"; choose from {", ".join(known)}'
                )
        if self.gradient_writes is None and any(name.startswith("GRADIENT") for name in self.policies):
            raise InputError("plan.toml, params: GRADIENT needs gradient_writes = { steps, rate, max_norm }")
