import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation

from antehoc.studies.stream_write import Camera, Carrier, Frame, LearnedRule, generate_room
from antehoc.studies.stream_write.scenes.episodes import make_episodes, split_queries


@pytest.fixture(scope="session")
def rooms():
    return [generate_room(seed, shape=(48, 60)) for seed in range(3)]


@pytest.fixture(scope="session")
def room(rooms):
    return rooms[1]


@pytest.fixture(scope="session")
def episodes(rooms):
    """Role A of each room."""
    return [make_episodes(split_queries(frames)[0])[0] for frames in rooms]


@pytest.fixture(scope="session")
def episode(episodes):
    return episodes[1]


def _shaken(model, spread):
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in model.parameters():
            weight += spread * torch.randn(weight.shape, generator=generator)
    return model


@pytest.fixture
def carrier():
    """Far from its initial weights, so that no path is silent as the zero-initialised one is at first."""
    return _shaken(Carrier(grid=8), 0.15)


@pytest.fixture
def rule():
    return _shaken(LearnedRule(), 0.3)


@pytest.fixture(scope="session")
def record():
    """`record(frames, folder, layout)` saves frames as a sensor's software would, and returns the folder."""

    def save(frames, folder, layout="plain", scale=1000):
        folder.mkdir(parents=True)
        {"plain": _plain, "tum": _tum, "7-scenes": _seven_scenes}[layout](frames, folder, scale)
        np.savetxt(folder / "K.txt", frames[0].camera.intrinsics)
        return folder

    return save


def _images(frame, colour, depth, scale, missing=0):
    forward = frame.camera.directions() @ frame.camera.pose[:3, 2]
    stored = np.rint(frame.depth * forward.reshape(frame.depth.shape) * scale).astype(np.uint16)
    stored[:2] = missing
    for path, pixels in ((colour, frame.colour), (depth, stored)):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(path)


def _plain(frames, folder, scale):
    for number, frame in enumerate(frames):
        _images(frame, folder / "images" / f"{number}.png", folder / "depth" / f"{number}.png", scale)
    np.savetxt(folder / "poses.txt", [frame.camera.pose.ravel() for frame in frames], fmt="%.9f")


def _seven_scenes(frames, folder, scale):
    for number, frame in enumerate(frames):
        stem = f"frame-{number:06}"
        _images(frame, folder / f"{stem}.color.png", folder / f"{stem}.depth.png", scale, missing=65535)
        np.savetxt(folder / f"{stem}.pose.txt", frame.camera.pose, "%.7e", "\t", newline="\t\r\n")


def _tum(frames, folder, scale):
    """As published: comment lines, depth 12 ms late, and poses on their own, faster clock."""
    lists = {
        name: [f"# {name}", "# file: 'room.bag'", "# timestamp …"] for name in ("rgb", "depth", "groundtruth")
    }
    for number, frame in enumerate(frames):
        time = 1305031102.175304 + number / 10
        colour, depth = f"rgb/{time:.6f}.png", f"depth/{time + 0.012:.6f}.png"
        _images(frame, folder / colour, folder / depth, scale)
        lists["rgb"].append(f"{time:.6f} {colour}")
        lists["depth"].append(f"{time + 0.012:.6f} {depth}")
        pose = [*frame.camera.centre, *Rotation.from_matrix(frame.camera.pose[:3, :3]).as_quat()]
        for offset, numbers in [
            (-0.007, [9, 9, 9, 0, 0, 0, 1]),
            (0.003, pose),
            (0.013, [9, 9, 9, 0, 0, 0, 1]),
        ]:
            lists["groundtruth"].append(" ".join([f"{time + offset:.4f}", *(f"{n:.7f}" for n in numbers)]))
    for name, lines in lists.items():
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.fixture(scope="session")
def film_box():
    """`film_box(position, turn)` is the exact view of an empty room, from -2 to 2 m on each axis.

    With `panel`, a square of side 0.6 m hangs at z = 1. The depths are in closed form.
    """

    def film(position=(0, 0, 0), turn=(0, 0, 0), panel=False, shape=(48, 60), focal=50.0):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), position
        centre = (np.array(shape) - 1) / 2
        camera = Camera([[focal, 0, centre[1]], [0, focal, centre[0]], [0, 0, 1]], pose, shape)
        rays = camera.directions()
        depth = ((2 - np.sign(rays) * position) / np.abs(rays).clip(min=1e-9)).min(axis=1)
        if panel:
            reach = (1 - position[2]) / rays[:, 2]
            hit = np.abs(position + rays * reach[:, None])[:, :2].max(axis=1) < 0.3
            depth = np.where(hit & (reach > 0), reach, depth)
        return Frame(np.zeros((*shape, 3), np.uint8), depth.reshape(shape), camera)

    return film
