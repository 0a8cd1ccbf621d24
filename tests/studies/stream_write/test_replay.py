"""Long writes against finite differences, and what the two kinds of state keep."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from antehoc import InputError
from antehoc.studies.stream_write import Replay, ReplayStream, Stream, VoxelStream, score_depth
from antehoc.studies.stream_write.carrier import Delta
from antehoc.studies.stream_write.rendering import Target


def error(state, frames):
    return np.mean([score_depth(state.render(frame.camera), frame.depth).absrel for frame in frames])


def fed(state, frames):
    for frame in frames:
        state.add(frame)
    return state


def test_the_first_step_goes_down_the_finite_difference_slope_of_every_frames_loss(carrier, episode):
    cache, rng = fed(Stream(carrier, episode.warm_up), episode.stream), np.random.default_rng(0)
    targets = [Target.draw(frame, 256, rng) for frame in episode.frames]

    @torch.no_grad()
    def loss(change):
        field = carrier.decode(cache.evidence(), Delta(*change))
        return sum(carrier.renderer.loss(field, cache.bounds, target, 0.1, 0.0).item() for target in targets)

    written = torch.stack(
        fed(ReplayStream(carrier, episode.warm_up, Replay(steps=1)), episode.stream).delta()
    )
    nudges = torch.eye(256).view(256, 2, 8, 16)[::11]
    slopes = np.array([loss(0.02 * nudge) - loss(-0.02 * nudge) for nudge in nudges])
    clear = np.abs(slopes) > 1e-4
    assert clear.sum() >= 10
    # Adam's first step has the size of its rate.
    assert written.flatten()[::11].numpy()[clear] == pytest.approx(-1e-3 * np.sign(slopes[clear]), rel=0.01)


def test_long_writes_fit_the_frames_and_leave_the_carrier_alone(carrier, episode):
    before = [weight.clone() for weight in carrier.parameters()]
    state = fed(ReplayStream(carrier, episode.warm_up, Replay(20, 0.02, 64)), episode.stream)
    cached = fed(Stream(carrier, episode.warm_up), episode.stream)
    assert error(state, episode.frames) < 0.9 * error(cached, episode.frames)
    assert all(w.equal(old) and w.grad is None for w, old in zip(carrier.parameters(), before, strict=True))


@pytest.mark.parametrize("kind", [ReplayStream, VoxelStream])
def test_rendering_between_arrivals_does_not_change_the_end(carrier, episode, kind):
    watched, alone = (kind(carrier, episode.warm_up, Replay(3, 0.1, 16)) for _ in range(2))
    camera = episode.frames[0].camera
    early = watched.render(camera)
    late = fed(watched, episode.stream).render(camera)
    assert np.array_equal(late, fed(alone, episode.stream).render(camera))
    assert not np.array_equal(late, early)


def test_only_bounds_that_grow_can_hold_a_wall_behind_the_warm_up(carrier, film_box):
    ahead, behind = film_box(), film_box(turn=(0, np.pi, 0))
    growing, fixed = (
        fed(VoxelStream(carrier, [ahead], Replay(60, 0.3), grid=24, grow=grow), [behind])
        for grow in (True, False)
    )
    assert error(growing, [ahead, behind]) < 0.05
    assert error(fixed, [behind]) > 0.9


@pytest.mark.parametrize("grid", [1, 1000])
def test_an_impossible_grid_is_refused(carrier, episode, grid):
    with pytest.raises(InputError, match="voxels a side"):
        VoxelStream(carrier, episode.warm_up, grid=grid)


def test_a_stray_depth_counts_as_a_hole(carrier, episode):
    *others, last = episode.frames

    def rendered(value):
        depth = last.depth.copy()
        depth[3, 3] = value
        frames = [*others, replace(last, depth=depth)]
        return VoxelStream(carrier, frames, Replay(3, 0.2, 32), grid=12).render(last.camera)

    assert np.array_equal(rendered(65.535), rendered(0))
