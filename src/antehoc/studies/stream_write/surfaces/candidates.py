"""The places at which a ray may end, and the statistics by which a network judges each.

There are three kinds: where the ray meets surfels, where it meets a plane, however far from that plane's
points, and steps through open space, for what no view saw. Places that a view saw to be empty are left out.
"""

from dataclasses import dataclass

import numpy as np

from antehoc.studies.stream_write.scenes.frames import Array, Camera
from antehoc.studies.stream_write.surfaces.geometry import Surfaces
from antehoc.studies.stream_write.surfaces.splatting import layers
from antehoc.studies.stream_write.surfaces.witness import MOST_VIEWS, TESTIMONY, seen_empty, testimony

STATISTICS = TESTIMONY + 24

_RADIUS = 1.0  # pixels: surfels overhang their edges, and the network trims them
_TOLERANCE = 0.02
_OPEN_SPACE = np.geomspace(0.4, 10, 32)  # metres
_FARTHEST = 20.0  # metres, for a plane
_SURE = 3  # views that must agree on a surface for planes behind it to be left out


@dataclass(frozen=True, eq=False)
class Candidates:
    """Ray after ray, and along each from near to far."""

    counts: Array
    """(rays,) how many each has."""
    distances: Array
    statistics: Array
    """(candidates, STATISTICS)."""


class Query:
    """The surfaces as one camera sees them."""

    def __init__(self, surfaces: Surfaces, camera: Camera) -> None:
        self.surfaces, self.camera = surfaces, camera
        self.layers, agreeing = layers(surfaces.views, camera, _RADIUS, _TOLERANCE)
        self.agreeing = agreeing.clip(max=MOST_VIEWS)

    def candidates(self, pixels: Array) -> Candidates:
        directions = self.camera.directions(pixels)
        rays, sources, distances = self._places(pixels, directions)
        along = directions[rays]
        points = self.camera.centre + along * distances[:, None]
        counts, logs = np.bincount(rays, minlength=len(pixels)), np.log(distances)
        views, own = len(self.surfaces.views), pixels[rays]
        surfel, in_the_open = sources < views, sources >= views + len(self.surfaces.planes)
        agreeing, first_agreeing = (
            surfel * self.agreeing[own, sources.clip(max=views - 1)],
            self.agreeing[own, 0],
        )
        steps = np.ones(len(rays) + 1)
        steps[1:-1] = np.where(np.diff(rays) == 0, np.diff(logs), 1)
        to_first = np.where(first_agreeing > 0, np.log(self.layers[own, 0]) - logs, 0)
        rank = np.arange(len(rays)) - (np.cumsum(counts) - counts)[rays]
        statistics = [
            testimony(self.surfaces.views, points),
            *(surfel, in_the_open, logs, first_agreeing > 0),
            *(np.log1p(count) for count in (agreeing, first_agreeing, rank)),
            *(_squash(gap, 0.003) for gap in (steps[:-1], steps[1:], to_first)),
            *self._planar(points, along, sources - views),
            *self._nearby(points, along),
        ]
        return Candidates(
            counts, distances.astype(np.float32), np.column_stack(statistics).astype(np.float32)
        )

    def _places(self, pixels: Array, directions: Array) -> tuple[Array, Array, Array]:
        """Each candidate's ray, source and distance. Sources number the layers, planes, then steps."""
        found, agreeing, centre = self.layers[pixels], self.agreeing[pixels], self.camera.centre
        last = np.where(agreeing > 0, found, 0).max(axis=1)
        last[last == 0] = _FARTHEST
        furthest_plane = np.where(agreeing.max(axis=1) >= _SURE, (1 + _TOLERANCE) * last, _FARTHEST)
        met = (plane.meet(centre, directions) for plane in self.surfaces.planes)
        table = np.column_stack(
            [
                found,
                *(np.where(distance < furthest_plane, distance, np.inf) for distance in met),
                np.where((1 - _TOLERANCE) * last[:, None] > _OPEN_SPACE, _OPEN_SPACE, np.inf),
            ]
        )
        rays, sources = np.nonzero(np.isfinite(table))
        distances = table[rays, sources]
        empty = seen_empty(self.surfaces.views, centre + directions[rays] * distances[:, None])
        kept = np.flatnonzero(~empty | (sources < found.shape[1]))
        kept = kept[np.lexsort((distances[kept], rays[kept]))]
        return rays[kept], sources[kept], distances[kept]

    def _planar(self, points: Array, along: Array, numbers: Array) -> tuple[Array, Array]:
        """Six statistics of a point's own plane, 0 if it has none, and how far inside the walls it lies."""
        own, inside = np.zeros((len(points), 6)), np.full(len(points), 2.0)
        for number, plane in enumerate(self.surfaces.planes):
            rows, normal = np.flatnonzero(numbers == number), plane.axes[2]
            gap, cover = plane.nearness(points[rows])
            own[rows, :3] = np.column_stack([np.log1p(10 * gap), cover, along[rows] @ normal])
            own[rows, 3:] = np.log(plane.area) / 2, np.log1p(100 * plane.behind) / 2, normal @ self._up
            if plane.encloses:
                inside = np.minimum(inside, plane.height(points))
        return own, _squash(inside, 0.03)

    def _nearby(self, points: Array, along: Array) -> list[Array]:
        """Seven statistics of the nearest measured point, and of height."""
        gap, nearest = self.surfaces.tree.query(points, eps=0.5)
        offsets, normals = points - self.surfaces.points[nearest, :3], self.surfaces.points[nearest, 3:6]
        eye = np.mean([view.camera.centre for view in self.surfaces.views], axis=0)
        return [
            _squash(gap, 0.05),
            _squash(np.einsum("ij,ij->i", offsets, normals), 0.02),
            _squash(offsets @ self._up, 0.05),
            np.einsum("ij,ij->i", along, normals),
            *(vectors @ self._up for vectors in (normals, along, points - eye)),
        ]

    @property
    def _up(self) -> Array:
        """As the cameras were held, since the world's axes are arbitrary."""
        return -np.mean([view.camera.pose[:3, 1] for view in self.surfaces.views], axis=0)


def _squash(values: Array, scale: float) -> Array:
    """Linear within `scale` of 0 and logarithmic beyond."""
    return np.arcsinh(values / scale) / 3
