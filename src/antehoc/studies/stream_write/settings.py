"""The study's parameters, as a plan's `[params]` gives them."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator
from pydantic import NonNegativeFloat as Weight
from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from antehoc import suggest
from antehoc.studies.params import Params
from antehoc.studies.stream_write.policies import POLICIES, REPROJECT
from antehoc.studies.stream_write.replay import MOST_VOXELS_A_SIDE, Replay
from antehoc.studies.stream_write.scenes.episodes import ARRIVALS, WARM_UP
from antehoc.studies.stream_write.training import Recipe
from antehoc.studies.stream_write.writes import GradientRule

ROUND_THREE = (
    "OFF", "LONG", "LONG_WRONG_SCENE", "VOXELS", "VOXELS_FIXED", "SURFACES",
    REPROJECT, "REPROJECT_HARMONIC", "REPROJECT_PLANES", "TSDF",
)  # fmt: skip

_Views = Annotated[int, Field(ge=1, le=WARM_UP + ARRIVALS)]
_Side = Annotated[int, Field(ge=8, le=2048)]


class GradientSettings(Params):
    steps: Count
    rate: Positive
    max_norm: Positive


class SharedSettings(Params):
    """The rooms and the carrier, which every round has. No number has a default: the plan states them all."""

    model_config = ConfigDict(extra="ignore")  # a round's own settings refuse what is unknown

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
    rays: Count
    learning_rate: Positive
    gradient_clip: Positive
    surface_weight: Weight
    validations: Count

    @field_validator("carrier_views")
    @classmethod
    def _ascending(cls, views: tuple[int, int] | None) -> tuple[int, int] | None:
        if views and views[0] > views[1]:
            raise ValueError("give the fewest views first, then the most")
        return views

    def recipe(self, steps: int, seed: int) -> Recipe:
        return Recipe(steps, self.rays, self.learning_rate, self.gradient_clip, self.surface_weight, seed)


class Settings(SharedSettings):
    """Rounds one and two."""

    model_config = ConfigDict(extra="forbid")

    rule_steps: Count
    write_scale: Positive
    max_write_norm: Positive
    gradient_writes: GradientSettings | None = None
    policies: tuple[str, ...] = Field(min_length=1)
    pictured: tuple[str, ...]

    @field_validator("policies", "pictured")
    @classmethod
    def _known(cls, names: tuple[str, ...], earlier: ValidationInfo) -> tuple[str, ...]:
        """Only a policy that is run can be pictured."""
        _refuse_unknown(names, earlier.data.get("policies", [*POLICIES, REPROJECT]))
        return names

    @model_validator(mode="after")
    def _gradient_writes_are_set(self) -> Self:
        if self.gradient_writes is None and any(name.startswith("GRADIENT") for name in self.policies):
            raise ValueError("GRADIENT needs gradient_writes = { steps, rate, max_norm }")
        return self

    def gradient_rule(self, seed: int) -> GradientRule | None:
        if not (given := self.gradient_writes):
            return None
        return GradientRule(given.steps, given.rate, given.max_norm, self.rays, self.surface_weight, seed)


class SensorSettings(Params):
    nearest: Weight
    farthest: Positive
    steepest: float = Field(gt=0, le=90)
    baseline: Weight
    dropout: float = Field(ge=0, lt=1)


class OpacitySettings(Params):
    rooms: Count
    hidden: Count
    steps: int = Field(ge=20)
    rays: Count
    rate: Positive


class ReplaySettings(Params):
    steps: Count
    rate: Positive
    rays: Count


class VoxelSettings(ReplaySettings):
    grid: int = Field(ge=2, le=MOST_VOXELS_A_SIDE)


class ReprojectionSettings(Params):
    radius: Positive
    tolerance: Positive
    clearance: Positive
    reach: Weight
    overhang: Weight
    snap: Weight
    stiffness: Weight


class FusionSettings(Params):
    voxel: Positive
    truncation: Positive


class RoundThreeSettings(SharedSettings):
    model_config = ConfigDict(extra="forbid")

    sensor: SensorSettings
    opacity: OpacitySettings
    long_writes: ReplaySettings
    voxel_writes: VoxelSettings
    reprojection: ReprojectionSettings
    tsdf: FusionSettings
    pictured: tuple[str, ...]

    @model_validator(mode="after")
    def _pictured_are_run(self) -> Self:
        _refuse_unknown(self.pictured, ROUND_THREE)
        return self

    def replay(self, given: ReplaySettings, seed: int) -> Replay:
        return Replay(given.steps, given.rate, given.rays, self.surface_weight, seed)


def _refuse_unknown(names: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f'there is no "{unknown[0]}"; {suggest(unknown[0], known)}')
