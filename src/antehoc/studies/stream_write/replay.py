"""Long gradient writes: many Adam steps on the depth of every frame so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from antehoc import InputError
from antehoc.studies.stream_write.carrier import Carrier, Delta
from antehoc.studies.stream_write.rendering import Renderer
from antehoc.studies.stream_write.scenes.episodes import Bounds
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame
from antehoc.studies.stream_write.stream import Stream

MOST_VOXELS_A_SIDE = 256

_LEAST_DENSITY = 1e-3  # per metre
_STRAY_SHARE, _STRAY_FACTOR = 0.001, 1.5


@dataclass(frozen=True)
class Replay:
    """Adam on the depth terms of the carrier's loss. Each step draws `rays` from every frame."""

    steps: int = 100
    rate: float = 1e-3
    rays: int = 256
    surface_weight: float = 0.1
    seed: int = 0

    @torch.enable_grad()
    def fit(
        self,
        weights: Sequence[Tensor],
        field: Callable[[], Tensor],
        renderer: Renderer,
        bounds: Bounds,
        frames: Sequence[Frame],
    ) -> None:
        """Change `weights` in place, so that the `field` that they give renders the frames' depth."""
        rng, grid = np.random.default_rng(self.seed), len(field())
        measured = [renderer.measured_rays(grid, bounds, frame) for frame in frames if frame.depth.any()]
        optimiser = torch.optim.Adam([weight.requires_grad_() for weight in weights], self.rate, fused=True)
        for _ in range(self.steps):
            rays = np.vstack([own[rng.integers(len(own), size=self.rays)] for own in measured])
            optimiser.zero_grad()
            renderer.depth_loss(field(), bounds, rays, self.surface_weight).backward(inputs=list(weights))
            optimiser.step()
        for weight in weights:
            weight.requires_grad_(False)


class ReplayStream:
    """Long writes to the carrier's two matrices, on the warm-up's grid.

    It keeps the frames. The first `render` after an arrival writes afresh, from all of them.
    """

    def __init__(self, carrier: Carrier, warm_up: Sequence[Frame], replay: Replay | None = None) -> None:
        self.replay, self.frames = replay or Replay(), list(warm_up)
        self._cache, self._stale = Stream(carrier, warm_up), True

    def add(self, frame: Frame) -> None:
        self._cache.add(frame)
        self.frames.append(frame)
        self._stale = True

    def delta(self) -> Delta:
        """What the writes add to the matrices."""
        if self._stale:
            carrier, evidence, delta = self._cache.carrier, self._cache.evidence(), Delta.zero()
            self.replay.fit(
                delta,
                lambda: carrier.decode(evidence, delta),
                carrier.renderer,
                self._cache.bounds,
                self.frames,
            )
            self._cache.delta, self._stale = delta, False
        return self._cache.delta

    def render(self, camera: Camera) -> Array:
        """(height, width) distances along each pixel's ray, in metres; 0 where the ray misses the bounds."""
        self.delta()
        return self._cache.render(camera)


class VoxelStream:
    """Long writes to the log density of each voxel of a finer grid, which starts as the carrier's.

    It keeps the frames and, if it may `grow`, its bounds are those around them all. The first `render` after
    an arrival writes afresh.
    """

    def __init__(
        self,
        carrier: Carrier,
        warm_up: Sequence[Frame],
        replay: Replay | None = None,
        grid: int = 48,
        grow: bool = True,
    ) -> None:
        if not 2 <= grid <= MOST_VOXELS_A_SIDE:
            raise InputError(f"the grid takes 2 to {MOST_VOXELS_A_SIDE} voxels a side, not {grid}")
        self.carrier, self.replay, self.grid, self.grow = carrier, replay or Replay(rate=0.2), grid, grow
        self.frames, self.bounds = list(warm_up), Bounds.around(warm_up)
        self._warm_up, self._renderer = len(self.frames), Renderer(2 * grid, divide_by_opacity=True)
        self._field: Tensor | None = None

    def add(self, frame: Frame) -> None:
        self.frames.append(frame)
        self._field = None

    def render(self, camera: Camera) -> Array:
        """(height, width) distances along each pixel's ray, in metres; 0 where the ray misses the bounds."""
        if self._field is None:
            self._field = self._write()
        return self._renderer.depth(self._field, self.bounds, camera)

    def _write(self) -> Tensor:
        bounded = len(self.frames) if self.grow else self._warm_up
        frames = _without_strays(self.frames)
        cache = Stream(self.carrier, frames[:bounded])
        for frame in frames[bounded:]:
            cache.add(frame)
        self.bounds, coarse = cache.bounds, cache.field()[None, None, ..., 3]
        logs = interpolate(coarse, (self.grid,) * 3, mode="trilinear")[0, 0].clamp(min=_LEAST_DENSITY).log()

        def field() -> Tensor:
            return pad(logs.exp()[..., None], (3, 0))  # no colour

        self.replay.fit([logs], field, self._renderer, self.bounds, frames)
        return field()


def _without_strays(frames: Sequence[Frame]) -> list[Frame]:
    """A few depths far beyond all the others would stretch the bounds, and so coarsen every voxel."""
    depths = np.concatenate([frame.depth[frame.depth > 0] for frame in frames])
    limit = _STRAY_FACTOR * np.quantile(depths, 1 - _STRAY_SHARE)
    return [replace(frame, depth=frame.depth * (frame.depth <= limit)) for frame in frames]
