"""The rivals that use no network: reprojection made with care, and TSDF fusion with the same finish."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from antehoc.studies.stream_write.filling import despeckle, fill_harmonic
from antehoc.studies.stream_write.rivals.volume import Volume
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame
from antehoc.studies.stream_write.surfaces.geometry import Surfaces
from antehoc.studies.stream_write.surfaces.planes import Plane
from antehoc.studies.stream_write.surfaces.splatting import layers

_OTHER_SURFACE = 0.05  # relative difference in depth


@dataclass(frozen=True)
class Tuning:
    """What reprojection leaves to choose. The defaults did best on the pilot rooms."""

    radius: float = 0.55
    """Half the side of a splat, in its own view's pixels."""
    tolerance: float = 0.03
    """Views whose depths differ by less than this share are averaged."""
    clearance: float = 0.004
    """A view objects to a point if it sees further than that, by this share."""
    planes: bool = True
    """Whether the scene's planes are used. Without them, every hole is filled harmonically."""
    reach: float = 0.25
    """Metres by which a plane extends past its points into a hole. A wall, floor or ceiling has no limit."""
    overhang: float = 0.09
    """The same in front of a surface that was seen."""
    snap: float = 0.006
    """A depth within this share of a plane's becomes the plane's."""
    stiffness: float = 1e4
    """How far the harmonic fill carries slopes on, as in `fill_harmonic`."""


class Reprojection:
    """Denoise each frame, splat it, average the views that agree, and fill the holes. It keeps the frames."""

    def __init__(self, warm_up: Sequence[Frame], tuning: Tuning | None = None) -> None:
        self.surfaces, self.tuning = Surfaces.of(warm_up), tuning or Tuning()

    def add(self, frame: Frame) -> None:
        self.surfaces = self.surfaces.plus(frame)

    def render(self, camera: Camera) -> Array:
        """(height, width) distances along each pixel's ray, in metres; all 0 if nothing is in view."""
        depth = self._seen(camera)
        if self.tuning.planes:
            depth = self._with_planes(depth, camera)
        filled = fill_harmonic(depth.reshape(camera.shape), camera, self.tuning.stiffness)
        return despeckle(filled)

    def _seen(self, camera: Camera) -> Array:
        """The nearest surface on each ray to which no more views object than agree; 0 if there is none."""
        distances, counts = layers(self.surfaces.views, camera, self.tuning.radius, self.tuning.tolerance)
        directions, depth = camera.directions(), np.zeros(len(distances))
        for distance, count in zip(distances.T, counts.T, strict=True):
            rays = np.flatnonzero((depth == 0) & (count > 0))
            points = camera.centre + directions[rays] * distance[rays, None]
            rays = rays[count[rays] >= self.surfaces.objections(points, self.tuning.clearance)]
            depth[rays] = distance[rays]
        return depth

    def _with_planes(self, seen: Array, camera: Camera) -> Array:
        directions, holes = camera.directions(), seen == 0
        snapped, misfit = seen.copy(), self.tuning.snap * seen
        limit = np.where(holes, np.inf, (1 - _OTHER_SURFACE) * seen)
        nearest = limit.copy()
        for plane in self.surfaces.planes:
            distance = plane.meet(camera.centre, directions)
            rays = np.flatnonzero(np.abs(distance - seen) < misfit)
            points = camera.centre + directions[rays] * distance[rays, None]
            rays = rays[plane.nearness(points)[0] <= self.tuning.overhang]
            snapped[rays], misfit[rays] = distance[rays], np.abs(distance - seen)[rays]

            rays = np.flatnonzero(distance < nearest)
            points = camera.centre + directions[rays] * distance[rays, None]
            rays = rays[self._extends(plane, points, holes[rays])]
            nearest[rays] = distance[rays]
        return np.where(nearest < limit, nearest, snapped)

    def _extends(self, plane: Plane, points: Array, in_hole: Array) -> Array:
        """Whether the plane is taken to go on to these points."""
        reach = np.where(in_hole, np.inf if plane.encloses else self.tuning.reach, self.tuning.overhang)
        reached = plane.nearness(points)[0] <= reach
        reached[reached] = self.surfaces.objections(points[reached], self.tuning.clearance) == 0
        return reached


class Fusion(Reprojection):
    """As `Reprojection`, but what was seen is cast from a TSDF with voxels of this many metres."""

    def __init__(
        self,
        warm_up: Sequence[Frame],
        tuning: Tuning | None = None,
        voxel: float = 0.02,
        truncation: float = 1.4,
    ) -> None:
        super().__init__(warm_up, tuning)
        self.volume = Volume(self.surfaces.views[0].camera.pose, voxel, truncation)
        self._fused = 0

    def _seen(self, camera: Camera) -> Array:
        for view in self.surfaces.views[self._fused :]:
            self.volume.add(view)
            self._fused += 1
        return self.volume.cast(camera.centre, camera.directions())
