"""The two plainest rivals: one constant depth, and reprojection of bare points."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import distance_transform_edt

from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame, lengths


def best_constant(frames: Iterable[Frame]) -> float:
    """The one depth with the lowest AbsRel on these frames: the median, weighted by 1 / depth."""
    measured = [frame.depth[frame.depth > 0].astype(float) for frame in frames]
    weights = np.concatenate([1 / depths / len(depths) for depths in measured])
    return float(np.quantile(np.concatenate(measured), 0.5, weights=weights, method="inverted_cdf"))


def reproject(points: Array, camera: Camera) -> Array:
    """Give each pixel the nearest point that lands on it, and each hole the nearest filled pixel's depth."""
    seen, pixels = camera.project(points)
    if not len(seen):
        return np.zeros(camera.shape)
    depth = np.full(camera.shape, np.inf)
    np.minimum.at(depth.ravel(), pixels, lengths(points[seen] - camera.centre))
    rows, columns = distance_transform_edt(np.isinf(depth), return_distances=False, return_indices=True)
    return depth[rows, columns]
