"""The sensor against the published noise model, and its holes against their geometry."""

import numpy as np
import pytest
from scipy.ndimage import label

from antehoc.studies.stream_write import Sensor

WHOLE = {"baseline": 0.0, "dropout": 0.0}


def measure(frame, **settings):
    return Sensor(**settings).measure(frame, np.random.default_rng(0))


def z_of(frame):
    return frame.depth * (frame.camera.directions() @ frame.camera.pose[:3, 2]).reshape(frame.depth.shape)


@pytest.mark.parametrize(("z", "sigma"), [(1.0, 0.001884), (3.0, 0.014044)])
def test_a_facing_wall_has_the_published_axial_noise(film_box, z, sigma):
    measured = z_of(measure(film_box((0, 0, 2 - z), focal=300), **WHOLE))
    assert measured.std() == pytest.approx(sigma, rel=0.05)
    assert measured.mean() == pytest.approx(z, abs=0.1 * sigma)


def test_depth_out_of_range_is_lost(film_box):
    frame = film_box(panel=True)
    on_panel = z_of(frame) < 1.5
    assert np.array_equal(measure(frame, farthest=1.5, **WHOLE).depth > 0, on_panel)
    assert np.array_equal(measure(frame, nearest=1.5, **WHOLE).depth > 0, ~on_panel)


def test_depth_at_grazing_angles_is_lost(film_box):
    frame = film_box(turn=(0.1, 0.1, 0), focal=60)
    angles = np.degrees(np.arccos(frame.camera.directions()[:, 2]))
    assert np.array_equal(measure(frame, steepest=20, **WHOLE).depth.ravel() > 0, angles <= 20)


def test_the_shadow_is_as_wide_as_the_jump_in_disparity_and_away_from_the_projector(film_box):
    frame = film_box(panel=True, shape=(48, 200), focal=200)
    last = np.flatnonzero(z_of(frame)[24] < 1.5)[-1]
    lost = np.flatnonzero(measure(frame, dropout=0.0).depth[24] == 0)
    assert lost.tolist() == [last + 1 + step for step in range(int(200 * 0.075 * (1 / 1 - 1 / 2)))]


def test_dropout_takes_its_share_in_patches(film_box):
    holes = measure(film_box(shape=(128, 160), focal=150), dropout=0.2).depth == 0
    assert holes.mean() == pytest.approx(0.2, abs=1e-3)
    assert holes.sum() / label(holes)[1] > 30
