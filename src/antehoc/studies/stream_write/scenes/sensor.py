"""What a structured-light sensor would measure, given exact depth.

The noise is that of Nguyen, Izadi and Lovell, "Modeling Kinect Sensor Noise for Improved 3D Reconstruction
and Tracking" (2012), for a surface at depth z that is turned by θ from the sensor:

    lateral  σ = 0.8 + 0.035 · θ / (π/2 − θ)                                     pixels of a Kinect
    axial    σ = 0.0012 + 0.0019 · (z − 0.4)² + 0.0001 / √z · θ² / (π/2 − θ)²    metres

Their model has no holes. Those here follow the usual causes, with round numbers of our own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from antehoc.studies.stream_write.scenes.frames import Array, Frame, lengths

_KINECT_FOCAL = 585.0  # pixels
_PATCH_SIZE = 0.02  # of the image's width


def axial_noise(z: Array) -> Array:
    """The standard deviation of depth, in metres, on a surface that faces the sensor."""
    return 0.0012 + 0.0019 * (z - 0.4) ** 2


@dataclass(frozen=True)
class Sensor:
    """Depth is lost out of range, at grazing angles, in the projector's shadow, and in random patches."""

    nearest: float = 0.5
    farthest: float = 8.0
    steepest: float = 80.0
    """Degrees between a ray and the surface's normal."""
    baseline: float = 0.075
    """Metres from the camera to the projector on its left."""
    dropout: float = 0.08
    """The share of pixels in the patches, which stand for dark and shiny spots."""

    def measure(self, frame: Frame, rng: Generator) -> Frame:
        camera, (height, width) = frame.camera, frame.camera.shape
        focal, rays = camera.intrinsics[0, 0], camera.local_rays()
        inverse = lengths(rays).reshape(camera.shape) / np.where(frame.depth > 0, frame.depth, np.inf)
        down, across = _slope(inverse), _slope(inverse.T).T
        rows, columns = np.indices(camera.shape)
        plane = np.stack([across, down, inverse - across * columns - down * rows], axis=2)
        normals = plane.reshape(-1, 3) @ camera.intrinsics
        cosine = inverse / np.maximum(lengths(normals) * lengths(rays), 1e-12).reshape(camera.shape)
        angle = np.arccos(cosine.clip(1e-3, 1))
        slant = angle / (np.pi / 2 - angle)

        shift = (0.8 + 0.035 * slant) * focal / _KINECT_FOCAL * rng.normal(size=(2, height, width))
        y, x = rows + shift[0], columns + shift[1]
        met = plane[np.rint(y).astype(int).clip(0, height - 1), np.rint(x).astype(int).clip(0, width - 1)]
        z = 1 / (met[..., 0] * x + met[..., 1] * y + met[..., 2]).clip(min=1e-3)
        z += (axial_noise(z) + 0.0001 / np.sqrt(z) * slant**2) * rng.normal(size=camera.shape)

        patches = gaussian_filter(rng.normal(size=camera.shape), _PATCH_SIZE * width)
        kept = (z >= self.nearest) & (z <= self.farthest) & (angle <= np.radians(self.steepest))
        kept &= _lit(columns + focal * self.baseline * inverse) & (
            patches >= np.quantile(patches, self.dropout)
        )
        return Frame.from_z_depth(frame.colour, np.where(kept & (frame.depth > 0), z, 0), camera)


def _slope(inverse: Array) -> Array:
    """The change from row to row, on the side with the smaller one, so that no edge is straddled."""
    steps = np.pad(np.diff(inverse, axis=0), ((1, 1), (0, 0)), mode="edge")
    return np.where(np.abs(steps[:-1]) < np.abs(steps[1:]), steps[:-1], steps[1:])


def _lit(projector_columns: Array) -> Array:
    """A pixel is in shadow if one to its left lies further right as the projector sees them."""
    return projector_columns >= np.maximum.accumulate(projector_columns, axis=1)
