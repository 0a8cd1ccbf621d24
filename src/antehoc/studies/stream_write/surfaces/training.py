"""Training the opacity network on rooms whose true depth is known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from antehoc.studies.stream_write.scenes.frames import Array, Frame
from antehoc.studies.stream_write.scenes.sensor import Sensor
from antehoc.studies.stream_write.surfaces.candidates import Candidates, Query
from antehoc.studies.stream_write.surfaces.geometry import Surfaces
from antehoc.studies.stream_write.surfaces.opacity import Opacity
from antehoc.studies.stream_write.surfaces.witness import MOST_VIEWS

_FEWEST_VIEWS = 3
_QUERIES = 6
# The chance of drawing a ray that meets no surfel, that meets doubtful ones, and that meets one sure surface.
_UNSEEN, _DOUBTFUL, _SURE = 0.03, 0.024, 0.0016
_BADLY_TRACKED = 0.25  # share of rooms
_POSE_ERROR = 0.004  # radians and metres
_NEAR_ENOUGH = 0.004  # relative error
_ABSREL_WEIGHT = 10.0


@dataclass(frozen=True, eq=False)
class Examples:
    """Rays with their candidates and true depths. Easy rays are drawn less often, and weigh more."""

    candidates: Candidates
    truths: Array
    weights: Array
    starts: Array
    """Each ray's first candidate."""

    @classmethod
    def join(cls, parts: Iterable[tuple[Array, ...]]) -> "Examples":
        counts, distances, statistics, truths, weights = map(np.concatenate, zip(*parts, strict=True))
        return cls(Candidates(counts, distances, statistics), truths, weights, np.cumsum(counts) - counts)

    @classmethod
    def of(cls, rooms: Iterable[Sequence[Frame]], sensor: Sensor, rng: Generator) -> "Examples":
        """From each room's exact frames, a few are measured by the sensor, and others are the queries."""
        return cls.join(part for frames in rooms for part in _examples(frames, sensor, rng))

    def loss(self, opacity: Opacity, rays: Array) -> Tensor:
        """The expected AbsRel, and the negative log of the chance of ending near the true surface."""
        counts = self.candidates.counts[rays]
        rows = np.repeat(self.starts[rays] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        chances, distances = opacity(
            Candidates(counts, self.candidates.distances[rows], self.candidates.statistics[rows])
        )
        errors = (distances / torch.from_numpy(self.truths[rays, None]) - 1).abs()
        near = (chances / (1 + (errors / _NEAR_ENOUGH).square())).sum(dim=1)
        losses = _ABSREL_WEIGHT * (chances * errors).sum(dim=1) - near.log()
        return losses @ torch.from_numpy(self.weights[rays] / self.weights[rays].sum()).float()


def train_opacity(
    opacity: Opacity, examples: Examples, steps: int, rays: int, rate: float, seed: int = 0
) -> Iterator[float]:
    """AdamW on a one-cycle schedule, in place as the iterator is consumed, yielding each step's loss."""
    rng = np.random.default_rng(seed)
    optimiser = torch.optim.AdamW(opacity.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        loss = examples.loss(opacity, rng.integers(len(examples.truths), size=rays))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(opacity.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        yield loss.item()


def _examples(frames: Sequence[Frame], sensor: Sensor, rng: Generator) -> Iterator[tuple[Array, ...]]:
    shuffled = [frames[number] for number in rng.permutation(len(frames))]
    views = [sensor.measure(frame, rng) for frame in shuffled[: rng.integers(_FEWEST_VIEWS, MOST_VIEWS + 1)]]
    if rng.random() < _BADLY_TRACKED:
        views = [_misplaced(frame, rng) for frame in views]
    surfaces = Surfaces.of(views)
    for frame in shuffled[MOST_VIEWS:][:_QUERIES]:
        query, truths = Query(surfaces, frame.camera), frame.depth.ravel()
        first, later = query.agreeing[:, 0], query.agreeing[:, 1:].any(axis=1)
        chance = np.select([first == 0, (first == 1) | later], [_UNSEEN, _DOUBTFUL], _SURE)
        pixels = np.flatnonzero((rng.random(len(chance)) < chance) & (truths > 0))
        found = query.candidates(pixels)
        some = found.counts > 0
        pixels, statistics = pixels[some], found.statistics.astype(np.float16)
        yield found.counts[some], found.distances, statistics, truths[pixels], 1 / chance[pixels]


def _misplaced(frame: Frame, rng: Generator) -> Frame:
    turn, shift = rng.normal(0, _POSE_ERROR, (2, 3))
    error = np.eye(4)
    error[:3, :3], error[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), shift
    return replace(frame, camera=replace(frame.camera, pose=frame.camera.pose @ error))
