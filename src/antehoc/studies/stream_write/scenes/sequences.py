"""Read recorded RGB-D sequences, and refuse those whose depths and poses cannot both be right."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from antehoc import InputError
from antehoc.studies.stream_write.scenes.episodes import spread
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame
from antehoc.studies.stream_write.scenes.layouts import (
    Listing,
    Shot,
    is_sequence,
    list_sequence,
    read_intrinsics,
    read_numbers,
)

_SATURATED = 65535  # 7-Scenes' mark for a missing depth, and no sensor's real reading
_PLAUSIBLE_METRES = (0.15, 20.0)  # for the median depth
_MILLIMETRES = 1000.0
_USUAL_SCALES = (256.0, _MILLIMETRES, 4000.0, 5000.0, 10000.0)
_CHECKED_FRAMES = 16
_AGREEING = 0.015  # a median reprojection error below this needs no explanation
_DISAGREEING = 0.05  # and one above this is no sensor's noise


def read_sequence(
    folder: str | Path,
    frames: int | None = 16,
    shape: tuple[int, int] | None = (128, 160),
    intrinsics: Array | None = None,
    depth_scale: float | None = None,
    check: bool = True,
) -> list[Frame]:
    """Read `frames` evenly spaced frames (None: all), resized to `shape` (None: as stored).

    `intrinsics`, for the stored size, and `depth_scale`, in units to the metre, default to the folder's
    `K.txt` or `camera-intrinsics.txt` and its `depth_scale.txt`, and then to what the layout implies.
    `check=False` accepts frames whose depths and poses disagree, or cannot confirm an assumed scale.
    """
    if frames is not None and frames < 1:
        raise InputError(f"frames must be at least 1, or None for all, not {frames}")
    folder = Path(folder)
    listing = list_sequence(folder)
    shots = listing.shots
    if not shots:
        raise InputError(f"{folder}: no colour image has both a depth image and a pose")
    if frames is not None and frames < len(shots):
        shots = [shots[index] for index in spread(frames, len(shots))]
    if intrinsics is None:
        intrinsics = _intrinsics(folder, listing)
    declared = _depth_scale(folder, listing) if depth_scale is None else depth_scale
    scale = _MILLIMETRES if declared is None else declared
    if not 0 < scale < np.inf:
        raise InputError(
            f"{folder}: the depth scale must be a positive number of units to the metre, not {scale}"
        )
    read = [_read_frame(shot, np.asarray(intrinsics, float), scale, shape) for shot in shots]
    if check:
        sample = [read[index] for index in spread(min(len(read), _CHECKED_FRAMES), len(read))]
        _check_geometry(folder, sample, scale)
        if declared is None:
            _confirm_millimetres(folder, sample)
    return read


def find_sequences(folder: str | Path) -> list[Path]:
    """The folder if it is a sequence, and otherwise the sequences directly inside it."""
    folder = Path(folder)
    if not folder.is_dir() or is_sequence(folder):
        return [folder]
    return [inner for inner in sorted(folder.iterdir()) if inner.is_dir() and is_sequence(inner)] or [folder]


def reprojection_error(frames: Sequence[Frame], stride: int = 1) -> float:
    """Move each frame's depth into the next: the median over pairs of the median relative difference.

    Infinite if no two neighbours overlap.
    """
    pairs = [after.disagreement(before.points(stride)) for before, after in pairwise(frames)]
    medians = [np.median(differences) for differences in pairs if len(differences)]
    return float(np.median(medians)) if medians else np.inf


def _intrinsics(folder: Path, listing: Listing) -> Array:
    own = [path for name in ("K.txt", "camera-intrinsics.txt") if (path := folder / name).exists()]
    if matrices := [read_intrinsics(path) for path in own]:
        if not np.allclose(matrices[0], matrices[-1], atol=0.01):
            raise InputError(f"{folder}: K.txt and camera-intrinsics.txt differ; remove the wrong one")
        return matrices[0]
    if listing.scene and (shared := listing.scene / "camera-intrinsics.txt").exists():
        return read_intrinsics(shared)
    if listing.published is None or _open(listing.shots[0].depth).size != (640, 480):
        raise InputError(
            f'{folder}: the intrinsics are missing; write "fx fy cx cy", in pixels, to K.txt there'
        )
    return listing.published


def _depth_scale(folder: Path, listing: Listing) -> float | None:
    path = folder / "depth_scale.txt"
    if not path.exists():
        return listing.depth_scale
    numbers = read_numbers(path, "the depth scale")
    if len(numbers) != 1:
        raise InputError(f"{path}: expected one number, the stored units to the metre (1000 for millimetres)")
    return numbers[0]


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.copy()
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot read this image ({error})") from None


def _read_frame(shot: Shot, intrinsics: Array, scale: float, shape: tuple[int, int] | None) -> Frame:
    colour, depth = _open(shot.colour).convert("RGB"), _open(shot.depth)
    if not depth.mode.startswith(("I", "F")):
        raise InputError(
            f"{shot.depth}: depth must be one 16-bit or float channel, but this image is {depth.mode}"
        )
    if colour.size != depth.size:
        raise InputError(
            f"{shot.depth}: its size is {depth.size} but the colour's is {colour.size}; register them"
        )
    camera = Camera(intrinsics, shot.pose, (depth.height, depth.width))
    if not (0.25 < intrinsics[0, 2] / depth.width < 0.75 and 0.25 < intrinsics[1, 2] / depth.height < 0.75):
        raise InputError(
            f"{shot.depth}: the intrinsics put the centre of this {depth.width} × {depth.height} image at "
            f"({intrinsics[0, 2]:g}, {intrinsics[1, 2]:g}); give them in pixels, for images of this size"
        )
    if shape is not None:
        camera = camera.resized(shape)
        colour = colour.resize(shape[::-1], Image.Resampling.BOX)
        depth = depth.resize(shape[::-1], Image.Resampling.NEAREST)  # averaging would smear holes and edges
    stored = np.asarray(depth, dtype=float)
    z_depth = np.where((stored > 0) & np.isfinite(stored) & (stored != _SATURATED), stored / scale, 0)
    return Frame.from_z_depth(np.asarray(colour), z_depth, camera)


def _check_geometry(folder: Path, sample: list[Frame], scale: float) -> None:
    measured = np.concatenate([frame.depth[frame.depth > 0] for frame in sample])
    if not len(measured):
        raise InputError(f"{folder}: every depth is missing")
    median = float(np.median(measured))
    if not _PLAUSIBLE_METRES[0] <= median <= _PLAUSIBLE_METRES[1]:
        raise InputError(
            f"{folder}: implausible depth scale: at {scale:g} units to the metre the median depth is "
            f"{median:.3g} m; write the right number of units to depth_scale.txt there"
        )
    as_read = _sampled_error(sample)
    if as_read < _AGREEING or len(sample) == 1:
        return
    errors = {mend: _sampled_error(mended) for mend, mended in _other_readings(sample, scale)}
    mend = min(errors, key=lambda name: errors[name])
    found = f"disagree by {as_read:.1%}" if np.isfinite(as_read) else "do not overlap"
    if errors[mend] < min(as_read / 2, 2 * _AGREEING):
        raise InputError(f"{folder}: neighbouring frames {found}, but agree to {errors[mend]:.1%} {mend}")
    if as_read > _DISAGREEING:
        raise InputError(
            f"{folder}: neighbouring frames {found}; check the intrinsics, the depth scale and that each "
            "pose belongs to its image, or give a shorter stretch if the frames lie far apart"
        )


def _confirm_millimetres(folder: Path, sample: list[Frame]) -> None:
    """Only a camera that moves reveals the scale: one that turns on the spot agrees with itself at any."""
    others = (_rescaled(sample, _MILLIMETRES / other) for other in _USUAL_SCALES if other != _MILLIMETRES)
    if len(sample) > 1 and min(map(_sampled_error, others)) < 1.1 * _sampled_error(sample) + 1e-4:
        raise InputError(
            f"{folder}: the camera moves too little to confirm that depth is in millimetres; write the "
            "stored units to the metre (1000 for millimetres) to depth_scale.txt there"
        )


def _sampled_error(frames: list[Frame]) -> float:
    """The reprojection error on about 3,000 pixels of each frame."""
    return reprojection_error(frames, stride=max(1, frames[0].depth.size // 3000) | 1)


def _rescaled(frames: list[Frame], factor: float) -> list[Frame]:
    return [replace(frame, depth=frame.depth * factor) for frame in frames]


def _other_readings(frames: list[Frame], scale: float) -> Iterator[tuple[str, list[Frame]]]:
    """The frames as they would be under each common mistake, with words that name it and its mend."""
    for other in _USUAL_SCALES:
        yield (
            f"at a depth scale of {other:g}, not {scale:g}; write {other:g} to depth_scale.txt there",
            _rescaled(frames, scale / other),
        )
    poses = np.array([frame.camera.pose for frame in frames])
    in_metres = poses.copy()
    in_metres[:, :3, 3] /= 1000
    for mend, others in (
        ("with the poses inverted; store them as camera-to-world", np.linalg.inv(poses)),
        ("with y and z flipped; store poses with OpenCV's axes, not OpenGL's", poses * [1, -1, -1, 1]),
        ("with positions taken as millimetres; store them in metres", in_metres),
    ):
        pairs = zip(frames, others, strict=True)
        yield mend, [replace(frame, camera=replace(frame.camera, pose=pose)) for frame, pose in pairs]
