"""A frame's depth, denoised: each pixel becomes a small piece of the plane that fits its neighbours."""

from dataclasses import dataclass

import numpy as np

from antehoc import InputError
from antehoc.studies.stream_write.compiling import compiled
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame, lengths
from antehoc.studies.stream_write.scenes.sensor import axial_noise

_WINDOW = 3  # pixels to each side
_GATE = 3.0  # standard deviations of the sensor
_FEWEST_NEIGHBOURS = 3  # a pixel that agrees with fewer, itself included, is an outlier


@dataclass(frozen=True, eq=False)
class Surfels:
    camera: Camera
    fits: Array
    """(height, width, 3): (p, q, r), such that 1 / z = p · column + q · row + r; 0 if there is no surfel."""
    noise: Array
    """(height, width): the standard deviation of the fitted depth in metres; infinite if there is none."""

    @classmethod
    def of(cls, frame: Frame) -> "Surfels":
        """Fit inverse depth, in which planes are linear, to the nearby pixels that agree within the noise."""
        camera = frame.camera
        if min(camera.shape) < 2:  # the compiled loops read four pixels around a point, unchecked
            raise InputError(f"a frame needs at least 2 × 2 pixels, not {camera.shape}")
        z = frame.depth / lengths(camera.local_rays()).reshape(camera.shape)
        z = np.where(z > 0, z, np.inf)
        usable = np.minimum(z, 1e3)
        fits, counts = _fit(1 / z, _GATE * axial_noise(usable) / usable**2, _WINDOW)
        kept = counts >= _FEWEST_NEIGHBOURS
        noise = np.where(kept, axial_noise(usable) / np.sqrt(counts.clip(min=1)), np.inf)
        return cls(camera, fits * kept[..., None], noise)

    def planes(self, pixels: Array) -> Array:
        """For each pixel, `a` such that a · x = 1 on its plane, in the camera's frame."""
        return self.fits.reshape(-1, 3)[pixels] @ self.camera.intrinsics

    def oriented_points(self, stride: int = 1) -> Array:
        """(points, 7) in the world: position, unit normal towards the camera, and noise."""
        pixels = np.flatnonzero(np.isfinite(self.noise))[::stride]
        rays, planes = self.camera.local_rays(pixels), self.planes(pixels)
        local, turn = rays / np.einsum("ij,ij->i", rays, planes)[:, None], self.camera.pose[:3, :3].T
        normals = -planes / lengths(planes)[:, None]
        return np.column_stack([local @ turn + self.camera.centre, normals @ turn, self.noise.flat[pixels]])

    def clearance(self, points: Array) -> Array:
        """How far each point lies before the measured surface, as a share of its depth; NaN if unseen."""
        seen, pixels = self.camera.project(points)
        local = (points[seen] - self.camera.centre) @ self.camera.pose[:3, :3]
        ahead = 1 - np.einsum("ij,ij->i", local, self.planes(pixels))
        found = np.full(len(points), np.nan)
        found[seen] = np.where(np.isfinite(self.noise.flat[pixels]), ahead, np.nan)
        return found


@compiled
def _fit(inverse: Array, gates: Array, window: int) -> tuple[Array, Array]:
    """Each pixel's (p, q, r), and how many pixels agree with it."""
    height, width = inverse.shape
    fits, counts = np.zeros((height, width, 3)), np.zeros((height, width))
    for row in range(height):
        for column in range(width):
            own, gate = inverse[row, column], gates[row, column]
            if own == 0:
                continue
            p, q, r = _first_slope(inverse[row], column), _first_slope(inverse[:, column], row), own
            for reach, limit in ((1, 2 * gate), (min(2, window), gate), (window, gate)):
                n = sx = sy = sxx = sxy = syy = sw = swx = swy = 0.0
                for y in range(max(-reach, -row), min(reach, height - 1 - row) + 1):
                    for x in range(max(-reach, -column), min(reach, width - 1 - column) + 1):
                        w = inverse[row + y, column + x]
                        if w > 0 and abs(w - r - p * x - q * y) < limit:
                            n, sx, sy, sw = n + 1, sx + x, sy + y, sw + w
                            sxx, sxy, syy = sxx + x * x, sxy + x * y, syy + y * y
                            swx, swy = swx + w * x, swy + w * y
                if n == 0:
                    break
                # The ridge makes a single line of pixels face the camera.
                xx, xy, yy = sxx - sx * sx / n + 1e-3, sxy - sx * sy / n, syy - sy * sy / n + 1e-3
                wx, wy, determinant = swx - sw * sx / n, swy - sw * sy / n, xx * yy - xy * xy
                p, q = (yy * wx - xy * wy) / determinant, (xx * wy - xy * wx) / determinant
                r = (sw - p * sx - q * sy) / n
            if r > 0:
                fits[row, column], counts[row, column] = (p, q, r - p * column - q * row), n
    return fits, counts


@compiled
def _first_slope(line: Array, at: int) -> float:
    """The smaller of the steps to either neighbour, or 0 if it is so large that it must be an edge."""
    before = line[at] - line[at - 1] if at > 0 and line[at - 1] > 0 else np.inf
    after = line[at + 1] - line[at] if at + 1 < len(line) and line[at + 1] > 0 else np.inf
    step = before if abs(before) < abs(after) else after
    return step if abs(step) < 0.06 * line[at] else 0.0
