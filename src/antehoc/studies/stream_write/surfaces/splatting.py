"""Surfels as another camera sees them."""

import math
from collections.abc import Sequence

import numpy as np

from antehoc.studies.stream_write.compiling import compiled
from antehoc.studies.stream_write.scenes.frames import Array, Camera, lengths
from antehoc.studies.stream_write.surfaces.surfels import Surfels

_SAME_SURFACE = 0.02  # relative difference in depth


def layers(views: Sequence[Surfels], camera: Camera, radius: float, tolerance: float) -> tuple[Array, Array]:
    """The surfaces along each ray, nearest first, as (pixels, views) distances and counts of views.

    Each view offers its nearest surfel. Offers within a relative `tolerance` are one surface, and are
    averaged by inverse variance. The rest of a row is infinite, with counts of 0.
    """
    offers = np.stack([_offer(view, camera, radius) for view in views], axis=2)
    order = np.argsort(offers[0], axis=1)
    return _merge(*(np.take_along_axis(part, order, axis=1) for part in offers), tolerance)


@compiled
def _merge(distances: Array, weights: Array, tolerance: float) -> tuple[Array, Array]:
    merged, counts = np.full(distances.shape, np.inf), np.zeros(distances.shape)
    for ray in range(len(distances)):
        layer, total = -1, 0.0
        for view in range(distances.shape[1]):
            distance, weight = distances[ray, view], weights[ray, view]
            if distance == np.inf:
                break
            if layer < 0 or distance > merged[ray, layer] * (1 + tolerance):
                layer, total = layer + 1, 0.0
                merged[ray, layer] = distance
            total += weight
            merged[ray, layer] += (distance - merged[ray, layer]) * weight / total
            counts[ray, layer] += 1
    return merged, counts


def _offer(view: Surfels, camera: Camera, radius: float) -> Array:
    """(2, pixels): the distance to a view's nearest surfel on each ray, or infinity, and its weight."""
    source = view.camera
    relative = np.linalg.inv(camera.pose) @ source.pose
    # From (column, row, 1) · z in the source's image to the same in the target's.
    turn = camera.intrinsics @ relative[:3, :3] @ np.linalg.inv(source.intrinsics)
    shift = camera.intrinsics @ relative[:3, 3]
    z, noise = _splat(view.fits, view.noise, turn, np.linalg.inv(turn), shift, camera.shape, radius)
    return np.array([z.ravel() * lengths(camera.local_rays()), noise.ravel() ** -2])


@compiled
def _splat(
    fits: Array, noises: Array, turn: Array, back: Array, shift: Array, shape: tuple[int, int], radius: float
) -> tuple[Array, Array]:
    """Rasterise each surfel as the square of its plane that lies within `radius` of its pixel's centre.

    The nearer of two surfels wins a pixel or, if they are of one surface, the one that is hit more centrally.
    """
    depth, noise, offsets = np.full(shape, np.inf), np.full(shape, np.inf), np.empty(shape)
    ex, ey, ez = _times(back, -shift[0], -shift[1], -shift[2])  # the target's centre, as the source has it
    for row in range(fits.shape[0]):
        for column in range(fits.shape[1]):
            p, q, r = fits[row, column]
            facing = 1 - p * ex - q * ey - r * ez
            if noises[row, column] == np.inf or facing <= 0:
                continue
            left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
            for corner in range(4):
                u, v = column + radius * (2 * (corner & 1) - 1), row + radius * ((corner & 2) - 1)
                w = p * u + q * v + r
                x, y, z = _times(turn, u, v, 1.0)
                x, y, z = x + w * shift[0], y + w * shift[1], z + w * shift[2]
                if w <= 0 or z < 1e-2 * w:
                    left, right, top, bottom = 1.0, 0.0, 1.0, 0.0
                    break
                left, right, top, bottom = (
                    min(left, x / z),
                    max(right, x / z),
                    min(top, y / z),
                    max(bottom, y / z),
                )
            for down in range(max(math.ceil(top), 0), min(math.floor(bottom) + 1, shape[0])):
                for across in range(max(math.ceil(left), 0), min(math.floor(right) + 1, shape[1])):
                    x, y, z = _times(back, float(across), float(down), 1.0)
                    reach = facing / max(p * x + q * y + r * z, 1e-9)
                    x, y, z = ex + reach * x, ey + reach * y, ez + reach * z
                    offset = max(abs(x - column * z), abs(y - row * z)) / max(z, 1e-9)
                    held = depth[down, across]
                    same = abs(held - reach) < _SAME_SURFACE * reach
                    if offset <= radius and (offset < offsets[down, across] if same else reach < held):
                        depth[down, across], noise[down, across] = reach, noises[row, column]
                        offsets[down, across] = offset
    return depth, noise


@compiled
def _times(matrix: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )
