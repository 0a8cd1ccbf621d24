"""The opacity network against ray-by-ray compositing, and its training."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from antehoc import InputError
from antehoc.studies.stream_write import (
    Opacity,
    Sensor,
    SurfaceStream,
    load_carrier,
    load_opacity,
    score_depth,
)
from antehoc.studies.stream_write.surfaces.candidates import STATISTICS, Candidates, Query
from antehoc.studies.stream_write.surfaces.geometry import Surfaces
from antehoc.studies.stream_write.surfaces.training import Examples, train_opacity
from antehoc.studies.stream_write.weights import save_opacity


def made_up(counts):
    rng = np.random.default_rng(0)
    distances = np.concatenate([np.sort(rng.uniform(1, 5, count)) for count in counts]).astype(np.float32)
    return Candidates(
        np.array(counts), distances, rng.normal(0, 9, (sum(counts), STATISTICS)).astype(np.float32)
    )


def composited(opacity, candidates):
    """Each ray's chances and distances, by the textbook product."""
    layers = [opacity.first, torch.relu, opacity.second, torch.relu, opacity.last, torch.sigmoid]
    alphas = torch.from_numpy(candidates.statistics)
    for layer in layers:
        alphas = layer(alphas)
    cuts = np.cumsum(candidates.counts)[:-1]
    for ray, distances in zip(
        np.split(alphas.detach().numpy()[:, 0], cuts), np.split(candidates.distances, cuts), strict=True
    ):
        chances = np.array([alpha * np.prod(1 - ray[:k]) for k, alpha in enumerate(ray)])
        yield chances / chances.sum(), distances


def test_chances_and_depths_are_those_of_compositing_each_ray_alone():
    opacity, candidates = Opacity(16), made_up([3, 1, 0, 9, 5])
    chances, depths = opacity(candidates)[0].detach().numpy(), opacity.depth(candidates)
    for ray, (expected, distances) in enumerate(composited(opacity, candidates)):
        assert chances[ray] == pytest.approx(np.pad(expected, (0, 9 - len(expected))), abs=1e-6)
        median = np.quantile(distances, 0.5, weights=expected, method="inverted_cdf") if len(expected) else 0
        assert depths[ray] == median


def test_a_batch_has_the_weighted_loss_of_its_own_rays():
    opacity, candidates = Opacity(16), made_up([3, 1, 9, 5])
    truths, weights = np.array([2, 3, 4, 2.5], np.float32), np.array([1.0, 2, 3, 4])
    examples = Examples.join(
        [(candidates.counts, candidates.distances, candidates.statistics, truths, weights)]
    )
    losses = []
    for truth, (chances, distances) in zip(truths, composited(opacity, candidates), strict=True):
        errors = np.abs(distances / truth - 1)
        losses.append(10 * chances @ errors - np.log(chances @ (1 / (1 + (errors / 0.004) ** 2))))
    rays = np.array([3, 0, 3, 2])
    expected = np.average(np.array(losses)[rays], weights=weights[rays])
    assert examples.loss(opacity, rays).item() == pytest.approx(expected, rel=1e-5)


def test_candidates_hold_the_true_depth_even_where_no_view_saw_and_skip_empty_space(film_box):
    frames = [film_box(panel=True), film_box(turn=(0, 0.7, 0), panel=True)]
    query = film_box((0.4, 0, -0.5), (0, 0.3, 0), panel=True, focal=60)
    found = Query(Surfaces.of(frames), query.camera).candidates(np.arange(48 * 60))
    rays = np.split(found.distances, np.cumsum(found.counts)[:-1])
    misses = [np.abs(ray / truth - 1).min() for ray, truth in zip(rays, query.depth.ravel(), strict=True)]
    assert max(misses) < 0.01
    assert all((np.diff(ray) >= 0).all() for ray in rays)
    assert np.isfinite(found.statistics).all()
    seen = Query(Surfaces.of(frames), frames[0].camera).candidates(np.array([24 * 60 + 30]))
    assert seen.distances.min() == pytest.approx(1, abs=0.01)


def test_training_helps_in_a_room_that_it_did_not_see_and_survives_saving(rooms, tmp_path):
    examples = Examples.of([rooms[0], rooms[2]] * 2, Sensor(), np.random.default_rng(0))
    opacity, query = Opacity(16), rooms[1][7]

    def error(network):
        return score_depth(SurfaceStream(network, rooms[1][::3]).render(query.camera), query.depth).absrel

    untrained = error(opacity)
    list(train_opacity(opacity, examples, steps=150, rays=64, rate=0.02))
    save_opacity(tmp_path / "opacity.npy", opacity)
    assert error(load_opacity(tmp_path / "opacity.npy")) == error(opacity) < 0.7 * untrained
    with pytest.raises(InputError, match="does not hold a carrier"):
        load_carrier(tmp_path / "opacity.npy")


def test_a_camera_that_has_nothing_in_view_gets_no_depth(episode):
    camera = episode.frames[0].camera
    pose = camera.pose.copy()
    pose[:3, 3] += 100 * pose[:3, 2]
    state = SurfaceStream(Opacity(), episode.frames)
    assert state.render(camera).any()
    assert not state.render(replace(camera, pose=pose)).any()
