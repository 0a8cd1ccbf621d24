"""Depth from a field of colour and density, and the loss that trains it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from antehoc.studies.stream_write.marching import AT_SURFACE, COLOUR, DISTANCE, OPACITY, march, march_density
from antehoc.studies.stream_write.scenes.episodes import Bounds
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame

_CHARBONNIER = 1e-3
_LEAST_OPACITY = 1e-3


@dataclass(frozen=True, eq=False)
class Target:
    """Some measured pixels of one frame."""

    frame: Frame
    pixels: Array

    @classmethod
    def draw(cls, frame: Frame, rays: int, rng: np.random.Generator) -> "Target":
        return cls(frame, rng.choice(frame.valid_pixels(), rays))

    @property
    def depth(self) -> Array:
        return self.frame.depth.ravel()[self.pixels].astype(np.float32)

    @property
    def colour(self) -> Array:
        return self.frame.colour.reshape(-1, 3)[self.pixels] / np.float32(255)


@dataclass(frozen=True)
class Renderer:
    """Midpoint samples along the part of each ray that lies inside the bounds."""

    samples: int = 64
    divide_by_opacity: bool = False
    """Without it, depth is Σ w·t, which falls short wherever some light gets through."""

    def depth(self, field: Tensor, bounds: Bounds, camera: Camera) -> Array:
        """(height, width) distances along each ray; 0 where the ray misses the bounds."""
        return self.depths([field], bounds, camera)[0]

    def depths(self, fields: Sequence[Tensor], bounds: Bounds, camera: Camera) -> list[Array]:
        """The same for several fields on one grid, which share their rays."""
        if not fields:
            return []
        rays = self._rays(len(fields[0]), bounds, camera.centre, camera.directions(), truth=0.0)
        marched = (march_density(field[..., 3], rays, self.samples) for field in fields)
        return [self._distance(sums).numpy().reshape(camera.shape) for sums in marched]

    def loss(
        self, field: Tensor, bounds: Bounds, target: Target, surface_weight: float, colour_weight: float = 1.0
    ) -> Tensor:
        """Charbonnier on colour + AbsRel on depth + the weight that lies away from the true surface."""
        camera, truth = target.frame.camera, target.depth
        rays = self._rays(len(field), bounds, camera.centre, camera.directions(target.pixels), truth)
        sums, depth, astray = self._depth_terms(field, bounds, rays)
        colour = (
            ((sums[:, COLOUR] - torch.from_numpy(target.colour)).square() + _CHARBONNIER**2).sqrt().mean()
        )
        return colour_weight * colour + depth + surface_weight * astray

    def measured_rays(self, grid: int, bounds: Bounds, frame: Frame) -> Array:
        """A row for each pixel that has a depth, of which `depth_loss` takes any."""
        camera, pixels = frame.camera, frame.valid_pixels()
        return self._rays(grid, bounds, camera.centre, camera.directions(pixels), frame.depth.flat[pixels])

    def depth_loss(self, field: Tensor, bounds: Bounds, rays: Array, surface_weight: float) -> Tensor:
        """`loss` without colour, on rays that may come from several frames."""
        _, depth, astray = self._depth_terms(field, bounds, rays)
        return depth + surface_weight * astray

    def _depth_terms(self, field: Tensor, bounds: Bounds, rays: Array) -> tuple[Tensor, Tensor, Tensor]:
        """The rays' sums, their AbsRel, and their weight away from the true surface."""
        half_diagonal = float(np.linalg.norm(bounds.size)) / len(field) / 2
        sums = march(field, rays, self.samples, half_diagonal)
        depth = (self._distance(sums) / torch.from_numpy(rays[:, 8]) - 1).abs().mean()
        return sums, depth, 1 - sums[:, AT_SURFACE].mean()

    def _distance(self, sums: Tensor) -> Tensor:
        if self.divide_by_opacity:
            return sums[:, DISTANCE] / sums[:, OPACITY].clamp(min=_LEAST_OPACITY)
        return sums[:, DISTANCE]

    def _rays(
        self, grid: int, bounds: Bounds, centre: Array, directions: Array, truth: Array | float
    ) -> Array:
        """The rows that `march` takes."""
        start = bounds.locate(centre)[:, None] / bounds.size[:, None]  # (3, 1), in the unit cube
        pace = np.ascontiguousarray(bounds.turn(directions).T) / bounds.size[:, None]  # (3, rays)
        pace[pace == 0] = 1e-12
        to_low, to_high = -start / pace, (1 - start) / pace
        near = np.minimum(to_low, to_high).max(axis=0).clip(min=0)
        far = np.maximum(to_low, to_high).min(axis=0)
        rays = np.empty((len(directions), 9), np.float32)
        rays[:, :3], rays[:, 3:6] = start.T * grid - 0.5, pace.T * grid
        rays[:, 6], rays[:, 7], rays[:, 8] = near, (far - near).clip(min=0) / self.samples, truth
        return rays
