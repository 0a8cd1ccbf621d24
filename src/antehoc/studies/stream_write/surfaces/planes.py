"""The large planes among oriented points, by sequential RANSAC."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates

from antehoc.studies.stream_write.scenes.frames import Array, lengths

CELL = 0.08  # metres between the points that are kept

_HYPOTHESES = 400
_MOST_PLANES = 32
_FEWEST_POINTS = 8
_PARALLEL = 0.85  # the cosine between a plane's normal and its points'
_THICKNESS = 0.015  # metres, on top of the points' noise
_BEHIND = 0.15  # metres
_WALL_AREA, _WALL_BEHIND = 0.3, 0.06
_MARGIN = 8  # cells around a plane's map


def thin(points: Array) -> Array:
    """Of the oriented points in each cell, the least noisy."""
    points = points[np.argsort(points[:, 6], kind="stable")]
    cells = np.floor((points[:, :3] - points[:1, :3]) / CELL).astype(np.int64)
    return points[np.unique(cells @ [1 << 40, 1 << 20, 1], return_index=True)[1]]


@dataclass(frozen=True, eq=False)
class Plane:
    centre: Array
    axes: Array
    """Two unit rows along the plane, and its normal, towards the side from which it was seen."""
    points: Array
    """(points, 2), along those axes."""
    behind: float
    """The share of the scene's points that lie behind it, which is near 0 for a wall or a floor."""

    @property
    def area(self) -> float:
        return len(self.points) * CELL**2

    @property
    def encloses(self) -> bool:
        """Whether it is taken for a wall, floor or ceiling."""
        return self.area >= _WALL_AREA and self.behind <= _WALL_BEHIND

    def height(self, points: Array) -> Array:
        return (points - self.centre) @ self.axes[2]

    def meet(self, origin: Array, directions: Array) -> Array:
        """The distance along each ray to the plane's front; infinite if it is never met."""
        height, descent = self.height(origin), -directions @ self.axes[2]
        return np.where((height > 0) & (descent > 1e-6), height / descent.clip(min=1e-6), np.inf)

    def nearness(self, points: Array) -> tuple[Array, Array]:
        """For places on the plane: the metres to its nearest point, and how much of it is covered nearby."""
        corner, gaps, cover = self._maps
        places = ((points - self.centre) @ self.axes[:2].T - corner) / CELL
        within = places.clip(0, np.array(gaps.shape) - 1)
        gap, covered = (map_coordinates(image, within.T, order=1) for image in (gaps, cover))
        return CELL * (gap + lengths(places - within)), covered

    @cached_property
    def _maps(self) -> tuple[Array, Array, Array]:
        corner = self.points.min(axis=0) - _MARGIN * CELL
        cells = np.rint((self.points - corner) / CELL).astype(int)
        covered = np.zeros(cells.max(axis=0) + _MARGIN + 1)
        covered[cells[:, 0], cells[:, 1]] = 1
        return corner, distance_transform_edt(covered == 0), gaussian_filter(covered, 3, mode="constant")


def find_planes(oriented: Array) -> list[Plane]:
    """Planes among thinned points, the largest first. Each point goes to one at most."""
    points, normals, noise = oriented[:, :3], oriented[:, 3:6], oriented[:, 6]
    tolerance = _THICKNESS + 2 * noise

    def supporters(centres: Array, facing: Array) -> Array:
        heights = facing @ points.T - np.einsum("ij,ij->i", facing, centres)[:, None]
        return (np.abs(heights) < tolerance) & (facing @ normals.T > _PARALLEL)

    seeds = np.random.default_rng(0).permutation(len(points))[:_HYPOTHESES]
    support, free = supporters(points[seeds], normals[seeds]), np.ones(len(points), bool)
    counts = support.sum(axis=1)
    planes: list[Plane] = []
    while len(planes) < _MOST_PLANES and counts.max(initial=0) >= _FEWEST_POINTS:
        best = counts.argmax()
        own = support[best] & free
        for _ in range(4):
            centre, axes = _fit(points[own], normals[own], 1 / tolerance[own] ** 2)
            refitted = supporters(centre[None], axes[2:])[0] & free
            if refitted.sum() < _FEWEST_POINTS:
                break
            own = refitted
        local = (points - centre) @ axes.T
        planes.append(Plane(centre, axes, local[own, :2], float(np.mean(local[:, 2] < -_BEHIND))))
        free &= ~own
        counts -= support[:, own].sum(axis=1)
        counts[best] = -1
    return planes


def _fit(points: Array, normals: Array, weights: Array) -> tuple[Array, Array]:
    """Least squares. The points' own normals settle the tilt of a strip that is too narrow to."""
    centre, facing = np.average(points, 0, weights), np.average(normals, 0, weights)
    scatter = (points - centre).T * weights @ (points - centre) / weights.sum()
    axes = np.linalg.eigh(scatter - 0.05**2 * np.outer(facing, facing))[1].T[::-1]
    return centre, axes * np.sign(axes[2] @ facing)
