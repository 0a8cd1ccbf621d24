"""A truncated signed distance field (Curless and Levoy, 1996) on a grid that grows with the stream."""

import numpy as np

from antehoc import InputError
from antehoc.studies.stream_write.compiling import compiled
from antehoc.studies.stream_write.scenes.frames import Array
from antehoc.studies.stream_write.surfaces.surfels import Surfels

MOST_VOXELS = 1 << 27  # 1 GiB

_GROWTH = 4  # voxels: the grid grows in whole blocks of this side
_ALONG_RAY = 3.0  # truncations: how far behind a grazing surface a voxel is still written


class Volume:
    """Voxels of a fixed size, along the axes of `pose`. Each sums weighted distances, and weights.

    Distances are to the surfel's plane, positive in front of it, in units of `truncation` voxels.
    """

    def __init__(self, pose: Array, voxel: float, truncation: float) -> None:
        if not (0 < voxel < np.inf and 0 < truncation < np.inf):
            raise InputError(f"voxel and truncation must be positive, not {voxel} and {truncation}")
        self.voxel, self.truncation = voxel, truncation
        self.pose = pose.copy()
        """From the grid's frame, which has its origin at the first voxel's centre, to the world."""
        self.sums = np.zeros((_GROWTH, _GROWTH, _GROWTH, 2), np.float32)

    def locate(self, points: Array) -> Array:
        """World points in voxels."""
        return (points - self.pose[:3, 3]) @ (self.pose[:3, :3] / self.voxel)

    def add(self, view: Surfels) -> None:
        camera = view.camera
        self._grow(self.locate(np.vstack([view.oriented_points(stride=3)[:, :3], camera.centre])))
        to_camera = np.linalg.inv(camera.pose) @ self.pose @ np.diag([self.voxel] * 3 + [1])
        slack = np.linalg.norm(view.fits @ camera.intrinsics, axis=2) * self.truncation * self.voxel
        pixels = np.dstack([view.fits, slack, 1 / (1 + (view.noise / 0.005) ** 2)]).astype(np.float32)
        projection = (camera.intrinsics @ to_camera[:3]).astype(np.float32)
        _integrate(self.sums, projection, pixels, np.float32(_ALONG_RAY * self.truncation * self.voxel))

    def cast(self, origin: Array, directions: Array) -> Array:
        """The distance along each ray to where the field first turns negative; 0 if it never does."""
        return self.voxel * _cast(self.sums, self.locate(origin), directions @ self.pose[:3, :3])

    def _grow(self, places: Array) -> None:
        shape, margin = np.array(self.sums.shape[:3]), self.truncation + 2
        before, after = (
            _GROWTH * np.ceil(short.clip(min=0) / _GROWTH)
            for short in (margin - places.min(axis=0), places.max(axis=0) + margin - shape)
        )
        if (size := shape + before + after).prod() > MOST_VOXELS:
            raise InputError(
                f"the frames span {' × '.join(f'{side * self.voxel:.0f}' for side in size)} m, which is over "
                f"{MOST_VOXELS:,} voxels of {self.voxel:g} m; choose a larger voxel, or check the depth scale"
            )
        if before.any() or after.any():
            self.sums = np.pad(self.sums, [*np.column_stack([before, after]).astype(int), (0, 0)])
            self.pose[:3, 3] -= self.pose[:3, :3] @ before * self.voxel


@compiled
def _integrate(sums: Array, projection: Array, pixels: Array, thickness: np.float32) -> None:
    """A pixel holds its plane (3), the factor from that to truncations, and its weight."""
    height, width = pixels.shape[:2]
    half, one = np.float32(0.5), np.float32(1)
    dx, dy, dz = projection[:, 2]
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            x0 = projection[0, 0] * np.float32(i) + projection[0, 1] * np.float32(j) + projection[0, 3]
            y0 = projection[1, 0] * np.float32(i) + projection[1, 1] * np.float32(j) + projection[1, 3]
            z0 = projection[2, 0] * np.float32(i) + projection[2, 1] * np.float32(j) + projection[2, 3]
            for k in range(sums.shape[2]):
                x, y, z = x0 + np.float32(k) * dx, y0 + np.float32(k) * dy, z0 + np.float32(k) * dz
                if z <= 0:
                    continue
                column, row = x / z + half, y / z + half
                if not (0 <= column < width and 0 <= row < height):
                    continue
                pixel = pixels[np.uint32(row), np.uint32(column)]
                if pixel[4] == 0:
                    continue
                ratio = pixel[0] * x + pixel[1] * y + pixel[2] * z  # the voxel's depth over the surface's
                distance = (one - ratio) / pixel[3]
                if distance > -1 and z * (ratio - one) < thickness * ratio:
                    weight = pixel[4] * min(one, one + distance)
                    sums[i, j, k, 0] += weight * min(distance, one)
                    sums[i, j, k, 1] += weight


@compiled
def _cast(sums: Array, origin: Array, directions: Array) -> Array:
    found = np.zeros(len(directions))
    for ray in range(len(directions)):
        near, far = 0.0, np.inf
        for axis in range(3):
            pace = directions[ray, axis] if directions[ray, axis] else 1e-12
            low, high = (1e-3 - origin[axis]) / pace, (sums.shape[axis] - 1.001 - origin[axis]) / pace
            near, far = max(near, min(low, high)), min(far, max(low, high))
        (dx, dy, dz), reach, last, step = directions[ray], near, np.nan, 0.5
        while reach < far:
            value = _distance(sums, origin[0] + reach * dx, origin[1] + reach * dy, origin[2] + reach * dz)
            if last > 0 >= value:
                found[ray] = reach + step * value / (last - value)
                break
            last, step = value, 1.0 if value > 0.99 else 0.5
            reach += step
    return found


@compiled
def _distance(sums: Array, x: float, y: float, z: float) -> float:
    """Trilinear among the voxels that were written; NaN if those hold too little of the share."""
    i, j, k = int(x), int(y), int(z)
    x, y, z = x - i, y - j, z - k
    total = known = 0.0
    for corner in range(8):
        a, b, c = corner >> 2, corner >> 1 & 1, corner & 1
        weight = sums[i + a, j + b, k + c, 1]
        if weight > 0:
            share = (x if a else 1 - x) * (y if b else 1 - y) * (z if c else 1 - z)
            total += share * sums[i + a, j + b, k + c, 0] / weight
            known += share
    return total / known if known > 0.3 else np.nan
