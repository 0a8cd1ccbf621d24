"""Mending a depth image without a network: its holes, and its stray pixels."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.ndimage import median_filter
from scipy.sparse.linalg import spsolve

from antehoc.studies.stream_write.scenes.frames import Array, Camera, lengths

_STRAY = 0.03  # relative difference in depth


def despeckle(depth: Array) -> Array:
    """Give a pixel the median of the nine around it, if it is far from that."""
    median = median_filter(depth, 3)
    return np.where(np.abs(median - depth) > _STRAY * depth, median, depth)


def fill_harmonic(depth: Array, camera: Camera, stiffness: float = 0.0) -> Array:
    """Fill the zeros of `depth` by solving (L + stiffness · L²) w = 0 for the inverse depth w.

    L is the image's Laplacian. Planes are linear in w, so a hole inside one is filled exactly.
    """
    holes, stretch = depth.ravel() == 0, lengths(camera.local_rays())
    if holes.all() or not holes.any():
        return depth
    inverse = stretch / np.where(holes, np.inf, depth.ravel())
    known = inverse[~holes]
    laplacian = _laplacian(*camera.shape)
    rows = laplacian[holes]
    if stiffness:
        rows = rows + stiffness * rows @ laplacian
    inverse[holes] = spsolve(rows[:, holes].tocsc(), -rows @ inverse).clip(known.min(), known.max())
    return (stretch / inverse).reshape(camera.shape)


@cache
def _laplacian(height: int, width: int) -> sparse.csr_array:
    down, across = (sparse.eye_array(n - 1, n) - sparse.eye_array(n - 1, n, k=1) for n in (height, width))
    return sparse.csr_array(sparse.kronsum(across.T @ across, down.T @ down))
