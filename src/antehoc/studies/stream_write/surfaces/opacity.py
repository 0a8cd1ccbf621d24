"""Learned surfaces: a small network gives an opacity to each place at which a ray may end."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from antehoc.studies.stream_write.filling import despeckle
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame
from antehoc.studies.stream_write.surfaces.candidates import STATISTICS, Candidates, Query
from antehoc.studies.stream_write.surfaces.geometry import Surfaces

_RAYS_AT_ONCE = 4096
_NEVER = -40.0  # a log chance that is none, yet keeps slow subnormal numbers out


class Opacity(nn.Module):
    def __init__(self, hidden: int = 64, seed: int = 0) -> None:
        super().__init__()
        self.hidden = hidden
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.first, self.second = nn.Linear(STATISTICS, hidden), nn.Linear(hidden, hidden)
            self.last = nn.Linear(hidden, 1)
        nn.init.constant_(self.last.bias, -2.0)

    def forward(self, candidates: Candidates) -> tuple[Tensor, Tensor]:
        """The chance that each ray ends at each candidate, given that it ends at one, and their distances.

        Both are (rays, most candidates), and padded with chances of 0.
        """
        counts = candidates.counts
        real = torch.from_numpy(np.arange(counts.max(initial=1)) < counts[:, None])
        hidden = self.second(self.first(torch.from_numpy(candidates.statistics).float()).relu()).relu()
        logits = torch.full(real.shape, _NEVER).masked_scatter(real, self.last(hidden))
        # With α = sigmoid(logit), this is log(α_k · Π_{j < k} (1 − α_j)).
        chances = (logits - softplus(logits).cumsum(dim=1)).clamp(min=_NEVER).softmax(dim=1) * real
        return chances, torch.ones(real.shape).masked_scatter(real, torch.from_numpy(candidates.distances))

    @torch.no_grad()
    def depth(self, candidates: Candidates) -> Array:
        """Each ray's median distance; 0 if it has no candidate."""
        chances, distances = self(candidates)
        reached = chances.cumsum(dim=1)
        median = (reached < reached[:, -1:] / 2).sum(dim=1, keepdim=True)
        return np.where(candidates.counts > 0, distances.gather(1, median)[:, 0].numpy(), 0)


class SurfaceStream:
    """Surfels and planes, whose extent a trained `Opacity` decides. It keeps each frame's surfels."""

    def __init__(self, opacity: Opacity, warm_up: Sequence[Frame]) -> None:
        self.opacity, self.surfaces = opacity, Surfaces.of(warm_up)

    def add(self, frame: Frame) -> None:
        self.surfaces = self.surfaces.plus(frame)

    def render(self, camera: Camera) -> Array:
        """(height, width) distances along each pixel's ray, in metres; all 0 if nothing is in view.

        Otherwise every pixel has a depth, which is a guess where no view saw.
        """
        query, pixels = Query(self.surfaces, camera), np.arange(camera.shape[0] * camera.shape[1])
        if not query.agreeing.any():
            return np.zeros(camera.shape, np.float32)
        batches = np.split(pixels, pixels[_RAYS_AT_ONCE::_RAYS_AT_ONCE])
        depths = [self.opacity.depth(query.candidates(batch)) for batch in batches]
        return despeckle(np.concatenate(depths).reshape(camera.shape))
