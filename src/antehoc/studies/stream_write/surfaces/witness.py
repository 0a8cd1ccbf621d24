"""What each view says of a point in space: that it is on a surface, empty, or hidden."""

import math

import numpy as np

from antehoc.studies.stream_write.compiling import compiled
from antehoc.studies.stream_write.scenes.frames import Array
from antehoc.studies.stream_write.surfaces.surfels import Surfels

_RINGS = np.array([0.012, 0.035, 0.1])  # radians around the point, at eight places each
_ON = 0.012  # the relative difference in depth at which a point is half on a surface
_CLEAR = 0.04  # and the one from which it is surely in front
_FADE = 0.15  # radians outside the image, over which its border stops counting

MOST_VIEWS = 7  # more count as this many, so that a long stream looks like one that was trained on
SUMS = 3 * (len(_RINGS) + 2) + 2
TESTIMONY = SUMS + 3


def seen_empty(views: list[Surfels], points: Array) -> Array:
    """Whether each point lies, in some view, well in front of all four pixels around it."""
    empty = np.zeros(len(points), bool)
    for view in views:
        _rule_out(*_arguments(view), points, empty)
    return empty


def testimony(views: list[Surfels], points: Array) -> Array:
    """(points, TESTIMONY). First the shares of pixels that a point is on, before and behind, summed over
    views: where it lands, on each ring, and at the border if it lands outside. Then the views that it
    lands in, and their share of holes there. Last, the most that one view has it on and before a surface,
    and its nearness to the back of any.
    """
    found, heard = np.zeros((len(points), TESTIMONY), np.float32), np.zeros((len(points), 1), np.float32)
    for view in views:
        _testify(*_arguments(view), view.camera.intrinsics[0, 0], points, found, heard)
    found[:, :SUMS] = np.log1p(found[:, :SUMS] * (MOST_VIEWS / heard.clip(min=MOST_VIEWS)))
    return found


def _arguments(view: Surfels) -> tuple[Array, Array]:
    """Planes and a projection in terms of (column, row, 1) · z."""
    camera = view.camera
    return view.fits, camera.intrinsics @ np.linalg.inv(camera.pose)[:3]


@compiled
def _project(matrix: Array, points: Array, at: int) -> tuple[float, float, float]:
    x, y, z = points[at, 0], points[at, 1], points[at, 2]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@compiled
def _rule_out(fits: Array, projection: Array, points: Array, empty: Array) -> None:
    for at in range(len(points)):
        if empty[at]:
            continue
        x, y, z = _project(projection, points, at)
        if z > 0 and 0 <= x < (fits.shape[1] - 1) * z and 0 <= y < (fits.shape[0] - 1) * z:
            left, top, clear = min(int(x / z), fits.shape[1] - 2), min(int(y / z), fits.shape[0] - 2), True
            for corner in range(4):
                row, column = top + (corner >> 1), left + (corner & 1)
                ratio = fits[row, column, 0] * x + fits[row, column, 1] * y + fits[row, column, 2] * z
                clear &= 0 < ratio < 1 - _CLEAR
            empty[at] = clear


@compiled
def _testify(fits: Array, projection: Array, focal: float, points: Array, found: Array, heard: Array) -> None:
    height, width = fits.shape[:2]
    across, down = focal * np.cos(np.arange(8) * np.pi / 4), focal * np.sin(np.arange(8) * np.pi / 4)
    for at in range(len(points)):
        x, y, z = _project(projection, points, at)
        if z < 0.05:
            continue
        u, v = min(max(x / z, 0), width - 1.001), min(max(y / z, 0), height - 1.001)
        outside = max(abs(x / z - u), abs(y / z - v))
        weight, first = (1.0, 0) if outside < 0.5 else (math.exp(-outside / focal / _FADE), SUMS - 5)
        if weight < 0.02:
            continue
        heard[at, 0] += weight
        ons = befores = behinds = 0.0
        for corner in range(4):
            row, column = int(v) + (corner >> 1), int(u) + (corner & 1)
            share = weight * (1 - abs(row - v)) * (1 - abs(column - u))
            on, before, behind, gap = _read(fits, row, column, x, y, z)
            ons, befores, behinds = ons + share * on, befores + share * before, behinds + share * behind
            found[at, SUMS + 2] = max(found[at, SUMS + 2], weight * behind / (1 + 3 * gap))
        found[at, first] += ons
        found[at, first + 1] += befores
        found[at, first + 2] += behinds
        if first == 0:
            found[at, SUMS - 2] += 1
            found[at, SUMS - 1] += max(1 - ons - befores - behinds, 0)
            found[at, SUMS], found[at, SUMS + 1] = (
                max(found[at, SUMS], ons),
                max(found[at, SUMS + 1], befores),
            )
        for ring in range(len(_RINGS)):
            ons = befores = behinds = 0.0
            for place in range(8):
                row = int(min(max(v + _RINGS[ring] * down[place] + 0.5, 0), height - 1))
                column = int(min(max(u + _RINGS[ring] * across[place] + 0.5, 0), width - 1))
                on, before, behind, _ = _read(fits, row, column, x, y, z)
                ons, befores, behinds = ons + on, befores + before, behinds + behind
            found[at, 3 * ring + 3] += weight * ons / 8
            found[at, 3 * ring + 4] += weight * befores / 8
            found[at, 3 * ring + 5] += weight * behinds / 8


@compiled
def _read(
    fits: Array, row: int, column: int, x: float, y: float, z: float
) -> tuple[float, float, float, float]:
    """How far a point is on, before and behind one pixel's plane, from 0 to 1, and the metres behind."""
    ratio = fits[row, column, 0] * x + fits[row, column, 1] * y + fits[row, column, 2] * z
    if ratio == 0:
        return 0.0, 0.0, 0.0, 0.0
    on = _ON**2 / (_ON**2 + (ratio - 1) ** 2)
    if ratio < 1:
        return on, 1 - on, 0.0, 0.0
    return on, 0.0, 1 - on, z - z / ratio
