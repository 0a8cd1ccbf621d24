"""A scene as surfels and the planes among them. Reprojection and the learned surfaces both start from it."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from antehoc import InputError
from antehoc.studies.stream_write.scenes.frames import Array, Frame
from antehoc.studies.stream_write.surfaces.planes import Plane, find_planes, thin
from antehoc.studies.stream_write.surfaces.surfels import Surfels

_SAMPLED = 7000  # about this many of a view's pixels are offered as points


class Surfaces:
    """Each view's surfels. What is derived from them all is worked out when it is first read."""

    def __init__(self, views: Iterable[Surfels]) -> None:
        self.views = [view for view in views if np.isfinite(view.noise).any()]
        if not self.views:
            raise InputError("the warm-up needs at least one frame with some valid depth")

    @classmethod
    def of(cls, frames: Iterable[Frame]) -> "Surfaces":
        return cls(map(Surfels.of, frames))

    def plus(self, frame: Frame) -> "Surfaces":
        return Surfaces([*self.views, Surfels.of(frame)])

    @cached_property
    def points(self) -> Array:
        """(points, 7): thinned positions, normals and noise."""
        return thin(np.vstack([view.oriented_points(view.noise.size // _SAMPLED | 1) for view in self.views]))

    @cached_property
    def planes(self) -> list[Plane]:
        return find_planes(self.points)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points[:, :3], compact_nodes=False, balanced_tree=False)

    def objections(self, points: Array, clearance: float) -> Array:
        """How many views see past each point, by more than this share of the depth."""
        return np.sum([view.clearance(points) > clearance for view in self.views], axis=0)
