"""The part of lifting a frame into the grid that no weight affects, and so is done once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from antehoc.studies.stream_write.scenes.episodes import Bounds
from antehoc.studies.stream_write.scenes.frames import Array, Frame, lengths

PATCH = 5  # the pixels that two 3 × 3 convolutions read


@dataclass(frozen=True, eq=False)
class Sightings:
    """One row for each time that a frame sees a voxel."""

    voxels: Tensor
    patches: Tensor
    """(sightings, 5 · 5 · 3) bytes around the pixel that the voxel lands on."""
    geometry: Tensor
    """(sightings, 5): a one, the viewing direction, and whether the pixel has a depth."""
    behind: Tensor
    """(sightings, 1): the voxel's distance minus the measured one, in voxel edges."""

    @classmethod
    def of(cls, frame: Frame, bounds: Bounds, grid: int) -> "Sightings":
        centres = (voxel_centres(grid) * bounds.size) @ bounds.pose[:3, :3].T + bounds.pose[:3, 3]
        voxels, pixels = frame.camera.project(centres)
        offsets = centres[voxels] - frame.camera.centre
        distance, measured = lengths(offsets), frame.depth.ravel()[pixels]
        geometry = np.column_stack(
            [np.ones(len(voxels)), bounds.turn(offsets) / distance[:, None], measured > 0]
        )
        behind = (distance - measured) / (bounds.size.mean() / grid)
        return cls(
            torch.from_numpy(voxels),
            torch.from_numpy(_patches(frame.colour, pixels)),
            torch.from_numpy(geometry).float(),
            torch.from_numpy(behind[:, None]).float(),
        )

    @classmethod
    def join(cls, parts: Sequence["Sightings"]) -> "Sightings":
        return cls(
            torch.cat([part.voxels for part in parts]),
            torch.cat([part.patches for part in parts]),
            torch.cat([part.geometry for part in parts]),
            torch.cat([part.behind for part in parts]),
        )


@cache
def voxel_centres(grid: int) -> Array:
    """(grid³, 3) positions in the unit cube, with z changing fastest."""
    return (np.indices((grid, grid, grid)).reshape(3, -1).T + 0.5) / grid


def _patches(colour: Array, pixels: Array) -> Array:
    margin = PATCH // 2
    padded = np.pad(colour, ((margin, margin), (margin, margin), (0, 0)), mode="edge")
    rows, columns = np.divmod(pixels, colour.shape[1])
    windows = sliding_window_view(padded, (PATCH, PATCH, 3))
    return windows[rows, columns].reshape(len(pixels), PATCH * PATCH * 3)
