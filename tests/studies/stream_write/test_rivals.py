"""Reprojection, its filling and the TSDF, against closed forms and plain iteration."""

import numpy as np
import pytest
from scipy.ndimage import laplace

from antehoc import InputError
from antehoc.studies.stream_write import Fusion, Reprojection, Sensor, Tuning, score_depth
from antehoc.studies.stream_write.filling import fill_harmonic
from antehoc.studies.stream_write.rivals.baselines import reproject


def error(state, query):
    return score_depth(state.render(query.camera), query.depth).absrel


@pytest.mark.parametrize("stiffness", [0, 10])
def test_a_hole_in_a_slanted_wall_is_filled_exactly(film_box, stiffness):
    frame = film_box(turn=(0.2, 0.3, 0), focal=100)
    holed = frame.depth.copy()
    holed[10:30, 15:50] = 0
    assert fill_harmonic(holed, frame.camera, stiffness) == pytest.approx(frame.depth, rel=1e-9)


def test_harmonic_filling_is_the_limit_of_averaging_neighbours(film_box):
    camera, rng = film_box(shape=(9, 12)).camera, np.random.default_rng(0)
    depth = rng.uniform(1, 3, (9, 12)) * (rng.random((9, 12)) < 0.5)
    stretch = 1 / camera.directions()[:, 2].reshape(9, 12)
    inverse = stretch / np.where(depth > 0, depth, 1)
    for _ in range(500):
        inverse += (depth == 0) * laplace(inverse, mode="nearest") / 5
    assert fill_harmonic(depth, camera) == pytest.approx(stretch / inverse, rel=1e-6)


@pytest.mark.parametrize("rival", [Reprojection, Fusion])
def test_walls_go_on_where_no_view_saw(film_box, rival):
    corner, query = film_box(turn=(0, 0.7, 0), focal=70), film_box((-0.3, 0, -0.5), (0, 0.7, 0), focal=60)
    assert error(rival([corner]), query) < 1e-3
    assert error(rival([corner], Tuning(planes=False)), query) > 5e-3


@pytest.mark.parametrize("rival", [Reprojection, Fusion])
def test_what_only_one_view_of_three_saw_is_outvoted(film_box, rival):
    state, empty = rival([film_box(panel=True)]), film_box()
    assert state.render(empty.camera)[24, 30] == pytest.approx(1, abs=0.01)
    for _ in range(2):
        state.add(empty)
    assert state.render(empty.camera)[24, 30] == pytest.approx(2, abs=0.01)


def test_the_volume_grows_without_moving_what_it_holds(film_box):
    ahead, behind = film_box(focal=80), film_box(turn=(0, np.pi, 0), focal=80)
    state = Fusion([ahead], Tuning(planes=False))
    before = state.render(ahead.camera)
    state.add(behind)
    assert error(state, behind) < 1e-3
    assert state.render(ahead.camera) == pytest.approx(before, abs=1e-3)
    assert before == pytest.approx(ahead.depth, rel=0.01)


@pytest.mark.parametrize("rival", [Reprojection, Fusion])
def test_under_noise_care_beats_bare_points(film_box, rival):
    rng, query = np.random.default_rng(0), film_box((0.1, 0.05, -0.9))
    frames = [Sensor().measure(film_box((x, 0, -1)), rng) for x in (-0.3, 0, 0.3)]
    bare = reproject(np.vstack([frame.points() for frame in frames]), query.camera)
    assert error(rival(frames), query) < score_depth(bare, query.depth).absrel / 4


@pytest.mark.parametrize(("voxel", "message"), [(0, "must be positive"), (1e-3, "larger voxel")])
def test_a_volume_that_cannot_be_held_is_refused(film_box, voxel, message):
    with pytest.raises(InputError, match=message):
        Fusion([film_box()], voxel=voxel).render(film_box().camera)
