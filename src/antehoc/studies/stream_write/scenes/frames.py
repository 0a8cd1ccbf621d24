"""Posed RGB-D frames and their geometry.

Lengths are in metres. Cameras have OpenCV's axes (x right, y down, z forward); pixel centres are integers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antehoc import InputError

Array = NDArray[Any]

_NEAREST = 1e-3  # a point must be this far in front of a camera to be seen


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera: 3 × 3 intrinsics, a 4 × 4 camera-to-world pose, and the image's (height, width)."""

    intrinsics: Array
    pose: Array
    shape: tuple[int, int]

    def __post_init__(self) -> None:
        # Copies, so that a tracker which updates its pose in place cannot move an earlier frame.
        object.__setattr__(self, "intrinsics", np.array(self.intrinsics, float))
        object.__setattr__(self, "pose", np.array(self.pose, float))
        object.__setattr__(self, "shape", tuple(self.shape))
        check_intrinsics(self.intrinsics)
        check_pose(self.pose)

    @property
    def centre(self) -> Array:
        return self.pose[:3, 3]

    def local_rays(self, pixels: Array | None = None) -> Array:
        """Rays through flat pixel indices (default: all), in the camera's frame and scaled to z = 1."""
        if pixels is None:
            pixels = np.arange(self.shape[0] * self.shape[1])
        rows, columns = np.divmod(pixels, self.shape[1])
        return np.stack([columns, rows, np.ones(len(pixels))], axis=1) @ np.linalg.inv(self.intrinsics).T

    def directions(self, pixels: Array | None = None) -> Array:
        """The same rays as unit vectors in the world."""
        rays = self.local_rays(pixels) @ self.pose[:3, :3].T
        return rays / lengths(rays)[:, None]

    def project(self, points: Array) -> tuple[Array, Array]:
        """Which world points fall in the image (their indices), and the nearest pixel of each (flat)."""
        x, y, z = self.intrinsics @ self.pose[:3, :3].T @ (points - self.centre).T
        ahead = np.maximum(z, _NEAREST)
        columns, rows = np.rint(x / ahead), np.rint(y / ahead)
        height, width = self.shape
        seen = np.flatnonzero(
            (z > _NEAREST) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        )
        return seen, (rows[seen] * width + columns[seen]).astype(np.int64)

    def resized(self, shape: tuple[int, int]) -> "Camera":
        """The same view on another grid of pixels."""
        across, down = shape[1] / self.shape[1], shape[0] / self.shape[0]
        scaling = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return Camera(scaling @ self.intrinsics, self.pose, shape)


@dataclass(frozen=True, eq=False)
class Frame:
    """What a camera saw."""

    colour: Array
    """(height, width, 3) bytes."""
    depth: Array
    """(height, width) distances along each pixel's ray; 0 where nothing was measured."""
    camera: Camera

    def __post_init__(self) -> None:
        shape = self.camera.shape
        if self.colour.shape != (*shape, 3) or self.colour.dtype != np.uint8:
            raise InputError(
                f"colour must be uint8 {(*shape, 3)}, not {self.colour.dtype} {self.colour.shape}"
            )
        if self.depth.shape != shape or self.depth.dtype.kind != "f":
            raise InputError(
                f"depth must be metres as floats {shape}, not {self.depth.dtype} {self.depth.shape}"
            )
        if not 0 <= self.depth.min() <= self.depth.max() < np.inf:
            raise InputError("depth holds a negative, NaN or infinite value; mark missing pixels with 0")

    @classmethod
    def from_z_depth(cls, colour: Array, z_depth: Array, camera: Camera) -> "Frame":
        """A frame from depth along the optical axis, in metres, as sensors store it."""
        measured = cls(colour, z_depth, camera)
        stretch = lengths(camera.local_rays()).reshape(camera.shape)
        return cls(colour, (measured.depth * stretch).astype(np.float32), camera)

    def valid_pixels(self) -> Array:
        """Flat indices of the pixels that have a depth."""
        return np.flatnonzero(self.depth > 0)

    def points(self, stride: int = 1) -> Array:
        """World positions of the measured pixels, or of every `stride`-th one."""
        pixels = self.valid_pixels()[::stride]
        return self.camera.centre + self.camera.directions(pixels) * self.depth.ravel()[pixels, None]

    def disagreement(self, points: Array) -> Array:
        """|distance − measured| / measured, for each point that lands on a measured pixel."""
        seen, pixels = self.camera.project(points)
        measured = self.depth.ravel()[pixels]
        distance = lengths(points[seen] - self.camera.centre)
        return np.abs(distance - measured)[measured > 0] / measured[measured > 0]


def lengths(vectors: Array) -> Array:
    """The length of each row; several times faster than `linalg.norm` on rows of three."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def check_intrinsics(matrix: Array) -> None:
    if np.shape(matrix) != (3, 3) or not np.isfinite(matrix).all():
        raise InputError("intrinsics must be a 3 × 3 matrix of finite numbers")
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or matrix[2].tolist() != [0, 0, 1]:
        raise InputError("intrinsics must read fx 0 cx / 0 fy cy / 0 0 1, with positive focal lengths")


def check_pose(matrix: Array) -> None:
    if np.shape(matrix) != (4, 4) or not np.isfinite(matrix).all():
        raise InputError("a pose must be a 4 × 4 matrix of finite numbers")
    rotation = matrix[:3, :3]
    # Trackers write few digits and let their rotations drift, so the tolerance is loose.
    drift = max(np.abs(rotation @ rotation.T - np.eye(3)).max(), np.abs(matrix[3] - [0, 0, 0, 1]).max())
    if drift > 0.02 or np.linalg.det(rotation) < 0:
        raise InputError("a pose must hold a rotation and a translation, row by row, and end in 0 0 0 1")


def save_frames(path: Path, frames: Sequence[Frame]) -> None:
    """Store frames of one size as a `.npz` file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(
        path,
        colour=[frame.colour for frame in frames],
        depth=[frame.depth for frame in frames],
        intrinsics=[frame.camera.intrinsics for frame in frames],
        pose=[frame.camera.pose for frame in frames],
    )


def load_frames(path: Path) -> list[Frame]:
    with np.load(path) as stored:
        parts = zip(stored["colour"], stored["depth"], stored["intrinsics"], stored["pose"], strict=True)
        return [
            Frame(colour, depth, Camera(inner, pose, depth.shape)) for colour, depth, inner, pose in parts
        ]
