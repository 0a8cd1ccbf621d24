"""From a scene's frames to episodes: which frames warm up, which arrive, and where the grid lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from antehoc import InputError
from antehoc.studies.stream_write.scenes.frames import Array, Frame

QUERIES = 2
WARM_UP = 3
ARRIVALS = 4

_ENOUGH_DEPTH = 0.3  # share of an anchor's pixels
_SAME_SURFACE = 0.05  # relative difference in depth
_OVERLAP_STRIDE = 37  # a prime, so that the sampled pixels do not line up in columns


@dataclass(frozen=True, eq=False)
class Bounds:
    """The box that the grid fills, with the axes of the anchor's camera."""

    pose: Array
    """From the box's frame, which has its origin at the low corner, to the world."""
    size: Array

    @classmethod
    def around(cls, frames: Sequence[Frame]) -> "Bounds":
        """The box around these points and cameras, × 1.1, at least 1 m a side. The anchor comes first."""
        if not any(frame.depth.any() for frame in frames):
            raise InputError("the warm-up needs at least one frame with some valid depth")
        pose = frames[0].camera.pose.copy()
        world = np.vstack([part for frame in frames for part in (frame.points(), frame.camera.centre)])
        local = pose[:3, :3].T @ (world - pose[:3, 3]).T
        low, high = local.min(axis=1), local.max(axis=1)
        size = np.maximum(1.1 * (high - low), 1.0)
        pose[:3, 3] += pose[:3, :3] @ ((low + high - size) / 2)
        return cls(pose, size)

    def turn(self, directions: Array) -> Array:
        """World directions in the box's axes."""
        return directions @ self.pose[:3, :3]

    def locate(self, points: Array) -> Array:
        """World points in the box's frame."""
        return self.turn(points - self.pose[:3, 3])


@dataclass(frozen=True, eq=False)
class Episode:
    """One role's warm-up frames and then the stream, in order of arrival."""

    role: str
    frames: tuple[Frame, ...]
    sources: tuple[int, ...]
    """The number of each of `frames` in the scene."""

    @property
    def warm_up(self) -> tuple[Frame, ...]:
        return self.frames[:WARM_UP]

    @property
    def stream(self) -> tuple[Frame, ...]:
        return self.frames[WARM_UP:]


def split_queries(frames: Sequence[Frame]) -> tuple[Sequence[Frame], Sequence[Frame]]:
    """The frames that episodes may use, and the last two, on which they are scored."""
    return frames[:-QUERIES], frames[-QUERIES:]


def make_episodes(frames: Sequence[Frame]) -> list[Episode]:
    """Roles A and B from a scene without its queries; none if it lacks an anchor or four frames to stream."""
    anchors = [number for number, frame in enumerate(frames) if np.mean(frame.depth > 0) >= _ENOUGH_DEPTH]
    if not anchors or len(frames) < 2 * WARM_UP - 1 + ARRIVALS:
        return []
    first, second = _choose_roles(frames, anchors[0])
    rest = [number for number in range(len(frames)) if number not in first + second]
    stream = tuple(rest[index] for index in spread(ARRIVALS, len(rest)))
    return [
        Episode(role, tuple(frames[number] for number in warm_up + stream), warm_up + stream)
        for role, warm_up in (("A", first), ("B", second))
    ]


def spread(count: int, among: int) -> list[int]:
    """Evenly spaced indices from the first to the last.

    >>> spread(4, among=9)
    [0, 3, 5, 8]
    """
    return [round(index * (among - 1) / max(count - 1, 1)) for index in range(count)]


def _choose_roles(frames: Sequence[Frame], anchor: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The anchor with each of two disjoint pairs, such that the roles' summed overlap is greatest."""
    shared = _overlaps(frames)
    pairs = combinations([number for number in range(len(frames)) if number != anchor], 2)
    overlap = {(a, b): shared[anchor, a] + shared[anchor, b] + shared[a, b] for a, b in pairs}
    ranked = sorted(overlap, key=lambda pair: -overlap[pair])
    disjoint = (both for both in combinations(ranked, 2) if not set(both[0]) & set(both[1]))
    first, second = max(disjoint, key=lambda both: overlap[both[0]] + overlap[both[1]])
    return (anchor, *first), (anchor, *second)


def _overlaps(frames: Sequence[Frame]) -> Array:
    """For each two frames, how many of either's sampled points the other also measured."""
    samples = [frame.points(_OVERLAP_STRIDE) for frame in frames]
    seen = np.array(
        [[np.sum(frame.disagreement(own) < _SAME_SURFACE) for frame in frames] for own in samples]
    )
    return seen + seen.T
