"""Surfels, planes and what the views say of a point, in a room whose geometry is in closed form."""

from dataclasses import replace

import numpy as np
import pytest

from antehoc import InputError
from antehoc.studies.stream_write import Sensor
from antehoc.studies.stream_write.surfaces.geometry import Surfaces
from antehoc.studies.stream_write.surfaces.splatting import layers
from antehoc.studies.stream_write.surfaces.surfels import Surfels
from antehoc.studies.stream_write.surfaces.witness import SUMS, seen_empty
from antehoc.studies.stream_write.surfaces.witness import testimony as hear


def test_a_surfel_is_the_least_squares_plane_of_its_window(film_box):
    frame = film_box(turn=(0.1, 0.2, 0), focal=100)
    frame = replace(frame, depth=frame.depth + np.random.default_rng(0).uniform(-2e-3, 2e-3, (48, 60)))
    rows, columns = (np.indices((7, 7)) + np.array([17, 30])[:, None, None]).reshape(2, -1)
    z = frame.depth[rows, columns] * (frame.camera.directions(60 * rows + columns) @ frame.camera.pose[:3, 2])
    expected = np.linalg.lstsq(np.column_stack([columns, rows, np.ones(49)]), 1 / z)[0]
    assert Surfels.of(frame).fits[20, 33] == pytest.approx(expected, rel=1e-4)


def test_surfels_cut_the_noise_and_blur_no_edge(film_box):
    noisy = Sensor(dropout=0).measure(film_box(panel=True), np.random.default_rng(0))
    raw, fitted = (
        np.minimum(np.abs(points[:, 2] - 1), np.abs(points[:, 2] - 2))
        for points in (noisy.points(), Surfels.of(noisy).oriented_points())
    )
    assert fitted.mean() < raw.mean() / 3
    assert fitted.max() < 0.03


def test_a_flying_pixel_makes_no_surfel(film_box):
    frame = film_box()
    frame.depth[20, 30] = 1.0
    assert np.argwhere(np.isinf(Surfels.of(frame).noise)).tolist() == [[20, 30]]


def test_splats_give_another_camera_the_exact_depth_of_a_wall_without_cracks(film_box):
    nearer = film_box((0.1, -0.1, 1.0), (0.1, -0.2, 0.4), focal=70)
    distances, counts = layers([Surfels.of(film_box(turn=(0, 0.1, 0)))], nearer.camera, 0.55, 0.02)
    assert distances[:, 0] == pytest.approx(nearer.depth.ravel(), rel=1e-4)
    assert (counts == 1).all()


def test_views_that_agree_make_one_layer_and_a_hidden_surface_another(film_box):
    views = [Surfels.of(film_box(panel=panel)) for panel in (True, False, True)]
    distances, counts = layers(views, views[0].camera, 0.55, 0.02)
    middle = 24 * 60 + 30
    assert distances[middle] == pytest.approx([1, 2, np.inf], rel=1e-3)
    assert (counts[middle].tolist(), counts[0].tolist()) == ([2, 1, 0], [3, 0, 0])


def test_the_planes_of_a_noisy_corner_are_its_walls_and_the_panel_is_no_wall(film_box):
    frames = [film_box((0, 0, -0.5), turn, panel=True) for turn in [(0, 0, 0), (-0.5, 0.7, 0)]]
    rng = np.random.default_rng(0)
    planes = Surfaces.of(Sensor().measure(frame, rng) for frame in frames).planes
    found = np.array([[*plane.axes[2], plane.height(np.zeros(3)), plane.encloses] for plane in planes[:4]])
    for expected in ([0, 0, -1, 2, 1], [-1, 0, 0, 2, 1], [0, -1, 0, 2, 1], [0, 0, -1, 1, 0]):
        assert np.abs(found - expected).max(axis=1).min() < 0.01


def test_a_plane_knows_how_far_a_place_is_from_its_points_and_is_met_only_from_the_front(film_box):
    panel = Surfaces.of([film_box(panel=True)]).planes[1]
    gaps = panel.nearness(np.array([[0, 0, 1.0], [0.7, 0, 1], [0, -5.3, 1]]))[0]
    assert gaps == pytest.approx([0, 0.4, 5.0], abs=0.09, rel=0.05)
    rays = np.array([[0, 0.6, 0.8], [0, 0, -1]])
    assert panel.meet(np.zeros(3), rays) == pytest.approx([1.25, np.inf], rel=1e-3)
    assert np.isinf(panel.meet(np.array([0, 0, 1.5]), rays)).all()


def test_a_view_tells_surface_from_empty_from_hidden_from_out_of_sight(film_box):
    views = [Surfels.of(film_box(panel=True))]
    points = np.array([[0, 0, 1.0], [0, 0, 0.5], [0, 0, 1.5], [0, 0, -1]])
    assert seen_empty(views, points).tolist() == [False, True, False, False]
    assert views[0].clearance(points) == pytest.approx([0, 0.5, -0.5, np.nan], abs=1e-6, nan_ok=True)
    assert np.expm1(hear(views, points)[:, :3]) == pytest.approx(np.eye(4, 3), abs=1e-3)


def test_a_long_stream_testifies_as_seven_views_do(film_box):
    view, points = Surfels.of(film_box(panel=True)), np.array([[0.28, 0, 1.0], [0.5, 0.1, 1.9]])
    assert hear([view] * 21, points) == pytest.approx(hear([view] * 7, points), abs=1e-5)
    assert np.expm1(hear([view] * 7, points)[:, :SUMS]) == pytest.approx(
        7 * np.expm1(hear([view], points)[:, :SUMS]), abs=1e-4
    )


def test_frames_that_hold_no_surface_are_refused(film_box):
    with pytest.raises(InputError, match="valid depth"):
        Surfaces.of([replace(film_box(), depth=np.zeros((48, 60)))])
    with pytest.raises(InputError, match="2 × 2"):
        Surfaces.of([film_box(shape=(1, 60))])
