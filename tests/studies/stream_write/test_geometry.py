from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation

from antehoc import InputError
from antehoc.studies.stream_write import Camera, Carrier, Frame, generate_room, score_depth
from antehoc.studies.stream_write.rendering import Renderer, Target
from antehoc.studies.stream_write.rivals.baselines import best_constant, reproject
from antehoc.studies.stream_write.scenes.episodes import Bounds
from antehoc.studies.stream_write.scenes.frames import load_frames, save_frames
from antehoc.studies.stream_write.scenes.sequences import reprojection_error

LENS = np.array([[20.0, 0, 10], [0, 20, 8], [0, 0, 1]])
AHEAD = Camera(LENS, np.eye(4), (17, 21))
BLACK = np.zeros((17, 21, 3), np.uint8)


def wall(z):
    return Frame.from_z_depth(BLACK, np.full((17, 21), z), AHEAD)


def test_z_depth_becomes_distance_along_the_ray():
    frame = wall(2.0)
    assert frame.depth[8, 10] == 2
    assert frame.depth[0, 0] == pytest.approx(2 * np.sqrt(1 + 0.5**2 + 0.4**2))
    np.testing.assert_allclose(frame.points()[:, 2], 2, rtol=1e-6)


@given(st.lists(st.floats(-3, 3), min_size=6, max_size=6), st.floats(0.1, 50))
def test_a_pixel_projects_back_onto_itself(numbers, distance):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(numbers[:3]).as_matrix(), numbers[3:]
    camera = Camera(LENS, pose, (17, 21))
    seen, pixels = camera.project(camera.centre + distance * camera.directions())
    assert seen.tolist() == pixels.tolist() == list(range(17 * 21))
    assert not len(camera.project(camera.centre - distance * camera.directions())[0])


def test_a_camera_takes_lists_and_keeps_its_own_pose():
    pose = np.eye(4)
    camera = Camera(LENS.tolist(), pose, [17, 21])
    pose[0, 3] = 5
    assert np.array_equal(Frame(BLACK, wall(2.0).depth, camera).points(), wall(2.0).points())


def test_a_resized_pixel_looks_through_the_middle_of_the_pixels_it_covers():
    large = AHEAD.resized((34, 42)).local_rays().reshape(17, 2, 21, 2, 3)
    np.testing.assert_allclose(large.mean(axis=(1, 3)).reshape(-1, 3), AHEAD.local_rays(), atol=1e-12)


def test_a_generated_frame_reprojects_into_its_neighbour():
    frames = generate_room(7, frames=4)
    assert all(frame.depth.all() for frame in frames)
    assert reprojection_error(frames) < 0.002
    inverted = [replace(f, camera=replace(f.camera, pose=np.linalg.inv(f.camera.pose))) for f in frames]
    assert reprojection_error(inverted) > 0.02


def test_a_surface_keeps_its_colour_from_view_to_view(room):
    seen, pixels = room[1].camera.project(room[0].points())
    before, after = room[0].colour.reshape(-1, 3)[seen], room[1].colour.reshape(-1, 3)[pixels]
    assert np.median(np.abs(before.astype(int) - after)) <= 2 < before.std(axis=0).min()


def test_the_seed_alone_fixes_a_room(rooms, tmp_path):
    save_frames(tmp_path / "room.npz", generate_room(0, shape=(48, 60)))
    again = load_frames(tmp_path / "room.npz")[-1]
    assert np.array_equal(again.colour, rooms[0][-1].colour)
    assert np.array_equal(again.points(), rooms[0][-1].points())
    assert not np.array_equal(again.depth, rooms[1][-1].depth)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Camera(LENS.T, np.eye(4), (17, 21)), "fx 0 cx"),
        (lambda: Camera(LENS, np.diag([1, 1, -1, 1]), (17, 21)), "rotation"),
        (lambda: Camera(LENS, np.eye(4)[:3], (17, 21)), "4 × 4"),
        (lambda: Frame(BLACK / 255, np.ones((17, 21)), AHEAD), "uint8"),
        (lambda: Frame.from_z_depth(BLACK, np.ones((17, 21), np.uint16), AHEAD), "metres"),
        (lambda: wall(np.nan), "mark missing pixels with 0"),
        (lambda: score_depth(np.ones((17, 21, 1)), wall(2.0).depth), r"shape \(17, 21, 1\)"),
        (lambda: Carrier(grid=1), "at least 2 voxels"),
    ],
)
def test_malformed_arrays_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_pixel_with_no_finite_true_depth_is_not_scored():
    assert score_depth([3.0, 1, 1, 1], [2.0, 0, np.inf, np.nan]) == (0.5, 0)


def test_fog_renders_at_its_closed_form_depth():
    box = np.eye(4)
    box[:3, 3] = [-5, -5, 1]
    bounds, fog = Bounds(box, np.array([10.0, 10, 2])), torch.full((4, 4, 4, 4), 0.5)
    opacity = 1 - np.exp(-0.5 * 2)
    inside = opacity / 0.5 - 2 * (1 - opacity)  # ∫ t σ exp(−σt) dt over the 2 m of fog
    assert Renderer().depth(fog, bounds, AHEAD)[8, 10] == pytest.approx(opacity + inside, rel=1e-4)
    divided = Renderer(divide_by_opacity=True)
    assert divided.depth(fog, bounds, AHEAD)[8, 10] == pytest.approx(1 + inside / opacity, rel=1e-4)
    assert not divided.depth(fog, bounds, replace(AHEAD, pose=np.diag([-1.0, 1, -1, 1]))).any()


@pytest.mark.parametrize("divide", [False, True])
def test_the_depth_that_is_scored_is_the_depth_that_is_trained(room, divide):
    field = 40 * torch.rand(6, 6, 6, 4, generator=torch.Generator().manual_seed(0)) ** 8
    renderer, bounds, query = Renderer(divide_by_opacity=divide), Bounds.around(room[:3]), room[-1]
    loss = renderer.loss(
        field, bounds, Target(query, query.valid_pixels()), surface_weight=0, colour_weight=0
    )
    scores = score_depth(renderer.depth(field, bounds, query.camera), query.depth)
    assert scores.absrel == pytest.approx(loss.item(), abs=1e-5)


def test_a_diverged_field_renders_as_nan_and_not_as_a_number():
    field = torch.full((4, 4, 4, 4), torch.nan)
    assert np.isnan(Renderer().depth(field, Bounds.around([wall(2.0)]), AHEAD)).all()


def test_reprojection_keeps_the_nearest_surface_and_fills_holes():
    near, far = wall(2.0), wall(3.0)
    np.testing.assert_allclose(
        reproject(np.vstack([near.points(), far.points()]), AHEAD), near.depth, rtol=1e-6
    )
    assert (reproject(np.array([[0, 0, 4.0]]), AHEAD) == 4).all()
    assert score_depth(reproject(np.array([[0, 0, -4.0]]), AHEAD), near.depth) == (1, 0)


def test_no_constant_beats_the_best_constant(room):
    def error(constant):
        return np.mean([score_depth(np.full(f.depth.shape, constant), f.depth).absrel for f in room[:4]])

    assert error(best_constant(room[:4])) <= minimize_scalar(error, bounds=(0.1, 9)).fun + 1e-9
