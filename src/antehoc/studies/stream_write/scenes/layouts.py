"""The three layouts of a recorded sequence. Only the lists are read here, and no image."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from antehoc import InputError
from antehoc.studies.stream_write.scenes.frames import Array, check_intrinsics, check_pose

_MOST_SECONDS_APART = 0.02  # as in TUM's own associate.py
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff"}
_FREIBURG = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
_SEVEN_SCENES = (585.0, 585.0, 320.0, 240.0)


@dataclass(frozen=True, eq=False)
class Shot:
    colour: Path
    depth: Path
    pose: Array


@dataclass(frozen=True, eq=False)
class Listing:
    """A sequence's frames in order, with what its layout implies."""

    shots: list[Shot]
    depth_scale: float | None = None
    """Stored units to the metre, if the layout fixes them."""
    published: Array | None = None
    """The data set's published intrinsics, for 480 × 640 images."""
    scene: Path | None = None
    """The folder above, in which 3DMatch keeps one `camera-intrinsics.txt` for all its sequences."""


def is_sequence(folder: Path) -> bool:
    return (
        (folder / "rgb.txt").is_file() or (folder / "depth").is_dir() or any(folder.glob("frame-*.color.*"))
    )


def list_sequence(folder: Path) -> Listing:
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    if not is_sequence(folder):
        raise InputError(
            f"{folder}: not an RGB-D sequence; expected rgb.txt (TUM RGB-D), frame-*.color.png (7-Scenes), "
            "or images/, depth/ and poses.txt"
        )
    if (folder / "rgb.txt").is_file():
        return _tum(folder)
    return _plain(folder) if (folder / "depth").is_dir() else _seven_scenes(folder)


def read_intrinsics(path: Path) -> Array:
    """A 3 × 3 matrix, or the four numbers fx fy cx cy."""
    numbers = read_numbers(path, "the intrinsics")
    if len(numbers) not in (4, 9):
        raise InputError(f"{path}: found {len(numbers)} numbers; write the 3 × 3 matrix, or fx fy cx cy")
    matrix = _pinhole(*numbers) if len(numbers) == 4 else np.reshape(numbers, (3, 3))
    try:
        check_intrinsics(matrix)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return matrix


def read_numbers(path: Path, what: str) -> list[float]:
    return [number for place, words in _lines(path, what) for number in _numbers(place, words)]


def _tum(folder: Path) -> Listing:
    """Pair each colour image with the depth image and the pose nearest in time."""
    colour_times, colours = _timed(folder / "rgb.txt", "the list of colour images", "timestamp filename")
    depth_times, depths = _timed(folder / "depth.txt", "the list of depth images", "timestamp filename")
    pose_times, poses = _timed(folder / "groundtruth.txt", "the poses", "timestamp tx ty tz qx qy qz qw")
    depth_of = _nearest(colour_times, depth_times, folder / "depth.txt", "a depth image")
    pose_of = _nearest(colour_times, pose_times, folder / "groundtruth.txt", "a pose")
    shots = [
        Shot(folder / name, folder / depths[depth][1][0], _quaternion_pose(*poses[pose]))
        for (_, (name,)), depth, pose in zip(colours, depth_of, pose_of, strict=True)
        if depth >= 0 and pose >= 0
    ]
    sensor = re.search(r"(?:freiburg|(?<![a-z])fr)([123])(?!\d)", folder.resolve().name.lower())
    return Listing(shots, 5000.0, _pinhole(*_FREIBURG[sensor[1]]) if sensor else None)


def _seven_scenes(folder: Path) -> Listing:
    shots = []
    for colour in _in_order(folder.glob("frame-*.color.*")):
        stem = colour.name.split(".")[0]
        pose = folder / f"{stem}.pose.txt"
        numbers = read_numbers(pose, f"the pose of {colour.name}")
        shots.append(Shot(colour, folder / f"{stem}.depth.png", _matrix_pose(str(pose), numbers)))
    return Listing(shots, 1000.0, _pinhole(*_SEVEN_SCENES), folder.resolve().parent)


def _plain(folder: Path) -> Listing:
    """The i-th pose belongs to the i-th image, and an image to the depth file with the same name."""
    colours = _in_order((folder / "images").glob("*"))
    if not colours:
        raise InputError(f"{folder / 'images'}: no colour images here (PNG, JPEG or TIFF)")
    depths = {path.stem: path for path in _in_order((folder / "depth").glob("*"))}
    lines = list(_lines(folder / "poses.txt", "the poses, one camera-to-world matrix a line"))
    poses = [_matrix_pose(place, _numbers(place, words)) for place, words in lines]
    if len(poses) != len(colours):
        raise InputError(
            f"{folder / 'poses.txt'}: {len(poses)} poses for {len(colours)} images; each needs one line"
        )
    if lone := [colour for colour in colours if colour.stem not in depths]:
        raise InputError(f"{lone[0]}: there is no depth image of the same name in {folder / 'depth'}")
    return Listing([Shot(path, depths[path.stem], pose) for path, pose in zip(colours, poses, strict=True)])


def _in_order(paths: Iterator[Path]) -> list[Path]:
    """Visible images, with 2.png before 10.png and timestamps in order of time."""

    def by_number(path: Path) -> list[str | float]:
        parts = re.split(r"(\d+(?:\.\d+)?)", path.stem)
        return [float(part) if index % 2 else part for index, part in enumerate(parts)]

    images = [
        path for path in paths if path.suffix.lower() in _IMAGE_SUFFIXES and not path.name.startswith(".")
    ]
    return sorted(sorted(images), key=by_number)


def _lines(path: Path, what: str) -> Iterator[tuple[str, list[str]]]:
    """Each line that is not blank or a comment: where it is, and its words."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; this file must hold {what}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].replace(",", " ").split():
            yield f"{path}, line {number}", words


def _numbers(place: str, words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise InputError(f"{place}: expected only numbers ({error}); start a heading with #") from None


def _timed(path: Path, what: str, form: str) -> tuple[Array, list[tuple[str, list[str]]]]:
    """A TUM list in order of time: the timestamps, and each line's place and other words."""
    lines = list(_lines(path, what))
    if not lines:
        raise InputError(f"{path}: this file is empty, and must hold {what}")
    for place, words in lines:
        if len(words) != len(form.split()):
            raise InputError(f'{place}: expected "{form}", but found {len(words)} values')
    times = np.array([_numbers(place, words[:1])[0] for place, words in lines])
    order = np.argsort(times, kind="stable")
    return times[order], [(lines[index][0], lines[index][1][1:]) for index in order]


def _nearest(wanted: Array, times: Array, path: Path, what: str) -> Array:
    """For each wanted time, the index of the nearest of the sorted `times`, or −1 if none is close."""
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, wanted)
    close = np.abs(times[nearest] - wanted) <= _MOST_SECONDS_APART
    if not close.any():
        raise InputError(
            f"{path}: no colour image has {what} within {_MOST_SECONDS_APART} s; its times run from "
            f"{times[0]:.2f} to {times[-1]:.2f}, and rgb.txt's from {wanted[0]:.2f} to {wanted[-1]:.2f}"
        )
    return np.where(close, nearest, -1)


def _quaternion_pose(place: str, words: list[str]) -> Array:
    numbers = _numbers(place, words)
    if not abs(np.linalg.norm(numbers[3:]) - 1) < 0.01:
        raise InputError(f"{place}: the last four numbers must be a unit quaternion, qx qy qz qw")
    upper = np.column_stack([Rotation.from_quat(numbers[3:]).as_matrix(), numbers[:3]])
    return _matrix_pose(place, upper.ravel().tolist())


def _matrix_pose(place: str, numbers: list[float]) -> Array:
    if len(numbers) not in (12, 16):
        raise InputError(
            f"{place}: a pose is 16 numbers, or 12 without the last row, but found {len(numbers)}"
        )
    pose = np.reshape(numbers if len(numbers) == 16 else [*numbers, 0, 0, 0, 1], (4, 4))
    try:
        check_pose(pose)
    except InputError as error:
        raise InputError(f"{place}: {error}; mend it, or remove that frame") from None
    return pose


def _pinhole(fx: float, fy: float, cx: float, cy: float) -> Array:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
