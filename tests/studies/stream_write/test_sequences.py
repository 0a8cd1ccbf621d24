from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from antehoc import InputError
from antehoc.studies.stream_write import generate_room, read_sequence
from antehoc.studies.stream_write.rivals.baselines import reproject
from antehoc.studies.stream_write.scenes.episodes import make_episodes, split_queries
from antehoc.studies.stream_write.scenes.sequences import find_sequences, reprojection_error

SCALES = {"plain": 1000, "tum": 5000, "7-scenes": 1000}


@pytest.fixture
def saved(record, room, tmp_path):
    return lambda layout="plain": record(room, tmp_path / "walk", layout, SCALES[layout])


def edit_lines(path, change):
    path.write_text("\n".join(change(path.read_text(encoding="utf-8").splitlines())), encoding="utf-8")


def assert_same(read, frames):
    for got, expected in zip(read, frames, strict=True):
        assert np.array_equal(got.colour, expected.colour)
        assert not got.depth[:2].any()
        np.testing.assert_allclose(got.depth[2:], expected.depth[2:], atol=1e-3)
        np.testing.assert_allclose(got.camera.pose, expected.camera.pose, atol=1e-6)


@pytest.mark.parametrize("layout", SCALES)
def test_each_layout_gives_back_the_frames(saved, room, layout):
    assert_same(read_sequence(saved(layout), shape=None), room)


@pytest.mark.parametrize(
    ("name", "percent", "valid"),
    [
        ("tum_fr3_cabinet", 0.89, 0.86),
        ("hololens_a", 0.19, 0.67),
        ("hololens_b", 0.17, 0.75),
        ("hololens_c", 0.20, 0.60),
    ],
)
def test_real_sequences_reproject_as_their_source_says(shared_data, name, percent, valid):
    frames = read_sequence(shared_data / "rgbd" / name, frames=None, shape=None)
    assert 100 * reprojection_error(frames, stride=11) == pytest.approx(percent, abs=0.015)
    assert np.mean([np.mean(frame.depth > 0) for frame in frames]) == pytest.approx(valid, abs=0.01)
    small = read_sequence(shared_data / "rgbd" / name)
    assert 100 * reprojection_error(small) < percent + 0.1
    assert len(make_episodes(split_queries(small)[0])) == 2


def test_frames_are_spread_from_first_to_last(saved, room):
    assert_same(read_sequence(saved(), frames=4, shape=None), room[::5])


def test_tum_frames_in_a_gap_of_the_tracker_are_left_out(saved, room):
    folder = saved("tum")
    edit_lines(folder / "groundtruth.txt", lambda lines: lines[:6] + lines[9:])
    assert_same(read_sequence(folder, shape=None), [room[0], *room[2:]])


@pytest.mark.parametrize(
    ("layout", "name", "focal"), [("tum", "rgbd_dataset_freiburg1_xyz", 517.3), ("7-scenes", "seq-01", 585)]
)
def test_published_intrinsics_are_known(record, tmp_path, layout, name, focal):
    folder = record(generate_room(0, frames=1, shape=(480, 640)), tmp_path / name, layout, SCALES[layout])
    (folder / "K.txt").unlink()
    assert read_sequence(folder)[0].camera.intrinsics[0, 0] == focal / 4


@pytest.mark.parametrize("place", ["seq-01", "."], ids=["beside the frames", "above them, as in 3DMatch"])
def test_camera_intrinsics_txt_overrules_the_published_intrinsics(record, tmp_path, place):
    (frame,) = generate_room(0, frames=1, shape=(480, 640))
    folder = record([frame], tmp_path / "seq-01", "7-scenes")
    (folder / "K.txt").unlink()
    np.savetxt(tmp_path / place / "camera-intrinsics.txt", frame.camera.intrinsics, "%15.8e", "\t")
    np.testing.assert_allclose(
        read_sequence(folder, shape=None)[0].camera.intrinsics, frame.camera.intrinsics
    )


def test_text_as_people_type_it_reads_the_same(saved, room):
    folder, (fx, _, cx, _, fy, cy, *_) = saved(), room[0].camera.intrinsics.ravel()
    (folder / "K.txt").write_text(f"# fx fy cx cy\r\n{fx}, {fy}, {cx}, {cy}", encoding="utf-8-sig")
    edit_lines(folder / "poses.txt", lambda lines: ["\t".join(line.split()[:12]) + "\n" for line in lines])
    (folder / "images" / "._0.png").write_bytes(b"left by macOS")
    assert_same(read_sequence(folder, shape=None), room)


def shrink(path):
    Image.open(path).resize((30, 24)).save(path)


FAULTS = {
    r"frame-000003\.pose\.txt.*the pose of": ("7-scenes", lambda f: (f / "frame-000003.pose.txt").unlink()),
    r"000003\.pose\.txt.*finite": (
        "7-scenes",
        lambda f: (f / "frame-000003.pose.txt").write_text("-inf " * 16),
    ),
    "15 poses for 16 images": ("plain", lambda f: edit_lines(f / "poses.txt", lambda lines: lines[1:])),
    r"poses\.txt, line 1: a pose is 16": (
        "plain",
        lambda f: edit_lines(f / "poses.txt", lambda _: ["1 2 3"]),
    ),
    r"groundtruth\.txt.*the poses": ("tum", lambda f: (f / "groundtruth.txt").unlink()),
    "no colour image has a pose within": (
        "tum",
        lambda f: (f / "groundtruth.txt").write_text("5 0 0 0 0 0 0 1"),
    ),
    r"rgb\.txt, line 1: expected only numbers": ("tum", lambda f: (f / "rgb.txt").write_text("time name")),
    "intrinsics are missing": ("tum", lambda f: (f / "K.txt").unlink()),
    r"K\.txt there": ("7-scenes", lambda f: (f / "K.txt").unlink()),
    r"K\.txt and camera-intrinsics\.txt differ": (
        "plain",
        lambda f: (f / "camera-intrinsics.txt").write_text("20 20 30 24"),
    ),
    "for images of this size": ("plain", lambda f: (f / "K.txt").write_text("525 525 320 240")),
    "implausible depth scale": ("plain", lambda f: (f / "depth_scale.txt").write_text("0.001")),
    "must be a positive number": ("plain", lambda f: (f / "depth_scale.txt").write_text("0")),
    r"7\.png: there is no depth image": ("plain", lambda f: (f / "depth" / "7.png").unlink()),
    r"7\.png: cannot read": ("plain", lambda f: (f / "depth" / "7.png").write_bytes(b"\x89PNG")),
    "16-bit": ("plain", lambda f: Image.new("L", (60, 48)).save(f / "depth" / "7.png")),
    "register them": ("plain", lambda f: shrink(f / "images" / "7.png")),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(saved, message):
    layout, damage = FAULTS[message]
    damage(folder := saved(layout))
    with pytest.raises(InputError, match=message):
        read_sequence(folder)


def test_a_plausible_but_wrong_depth_scale_is_found_from_the_poses(record, room, tmp_path):
    folder = record(room, tmp_path / "walk", scale=5000)
    with pytest.raises(InputError, match=r"write 5000 to depth_scale\.txt"):
        read_sequence(folder)
    (folder / "depth_scale.txt").write_text("5000")
    assert_same(read_sequence(folder, shape=None), room)


@pytest.mark.parametrize("scale", [1000, 5000])
def test_a_camera_that_only_turns_cannot_confirm_an_assumed_scale(record, room, tmp_path, scale):
    first, turning = room[0], []
    for degrees in range(0, 12, 3):
        pose = first.camera.pose.copy()
        pose[:3, :3] = pose[:3, :3] @ Rotation.from_euler("y", degrees, degrees=True).as_matrix()
        camera = replace(first.camera, pose=pose)
        turning.append(replace(first, depth=reproject(first.points(), camera), camera=camera))
    folder = record(turning, tmp_path / "turn", scale=scale)
    with pytest.raises(InputError, match="moves too little to confirm"):
        read_sequence(folder)
    (folder / "depth_scale.txt").write_text(f"{scale}")
    assert_same(read_sequence(folder, shape=None), turning)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (np.linalg.inv, "camera-to-world"),
        (lambda pose: pose @ np.diag([1, -1, -1, 1]), "OpenGL"),
        (lambda pose: np.diag([1e3, 1e3, 1e3, 1]) @ pose @ np.diag([1e-3, 1e-3, 1e-3, 1]), "millimetres"),
    ],
)
def test_poses_in_another_convention_are_refused(record, room, tmp_path, mistake, message):
    folder = record(room, tmp_path / "walk")
    np.savetxt(folder / "poses.txt", [mistake(frame.camera.pose).ravel() for frame in room])
    with pytest.raises(InputError, match=message):
        read_sequence(folder)


def test_poses_in_another_order_than_the_images_are_refused(saved):
    folder = saved()
    edit_lines(folder / "poses.txt", lambda lines: [lines[number] for number in sorted(range(16), key=str)])
    with pytest.raises(InputError, match="each pose belongs to its image"):
        read_sequence(folder)
    assert len(read_sequence(folder, check=False)) == 16


def test_noisy_depth_alone_is_no_reason_to_refuse(record, room, tmp_path):
    rng = np.random.default_rng(0)
    noisy = [replace(frame, depth=frame.depth * rng.normal(1, 0.03, frame.depth.shape)) for frame in room]
    assert reprojection_error(read_sequence(record(noisy, tmp_path / "walk"))) > 0.02


def test_sequences_are_found_in_a_folder_of_them(saved, tmp_path):
    folder = saved()
    (tmp_path / "notes").mkdir()
    assert find_sequences(tmp_path) == find_sequences(folder) == [folder]
    with pytest.raises(InputError, match="not an RGB-D sequence"):
        read_sequence(*find_sequences(tmp_path / "notes"))
