import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from antehoc import InputError
from antehoc.studies.stream_write import GradientRule, LearnedRule, Stream, score_depth
from antehoc.studies.stream_write.carrier import Delta
from antehoc.studies.stream_write.policies import POLICIES, build_states
from antehoc.studies.stream_write.scenes.episodes import make_episodes, split_queries


@pytest.fixture
def rules(rule):
    return {"trained": rule, "untrained": LearnedRule(), "gradient": GradientRule(steps=1, rays=64)}


def fed(stream, frames):
    for frame in frames:
        stream.add(frame)
    return stream


def test_every_policy_gives_its_own_state_and_none_changes_the_carrier(carrier, rules, episodes):
    weights = copy.deepcopy(carrier.state_dict())
    states = build_states(carrier, rules, episodes[:2], list(POLICIES))[0]
    assert len({state.field.numpy().tobytes() for state in states.values()}) == len(POLICIES)
    torch.testing.assert_close(carrier.state_dict(), weights, rtol=0, atol=0)
    assert all(weight.grad is None for weight in carrier.parameters())


def test_a_zero_delta_gives_exactly_off(carrier, rule, episode):
    off, writing = (fed(Stream(carrier, episode.warm_up, writer), episode.stream) for writer in (None, rule))
    assert not torch.equal(writing.field(), off.field())
    writing.delta = Delta.zero()
    assert torch.equal(writing.field(), off.field())


def test_the_clamp_changes_nothing_at_three_views_and_only_the_count_after(carrier, episode):
    free, clamped = (Stream(carrier, episode.warm_up, most_views=most) for most in (None, 3))
    assert torch.equal(free.field(), clamped.field())
    assert not torch.equal(fed(free, episode.stream).field(), fed(clamped, episode.stream).field())
    with torch.no_grad():
        carrier.fuse_in.weight[:, 16] = 0  # deaf to the count
    assert torch.equal(fed(free, episode.stream).field(), fed(clamped, episode.stream).field())


@pytest.mark.parametrize("eager", [LearnedRule(scale=1e3), GradientRule(steps=2, rate=1e3, rays=64)])
def test_no_proposal_exceeds_the_norm_limit(carrier, episode, eager):
    stream = Stream(carrier, episode.warm_up, eager)
    for frame in episode.stream:
        before = stream.delta
        stream.add(frame)
        assert [
            (new - old).norm().item() for new, old in zip(stream.delta, before, strict=True)
        ] == pytest.approx([0.05, 0.05], abs=1e-6)


def test_policies_write_only_to_their_own_matrices(carrier, rules, episode):
    (states,) = build_states(carrier, rules, [episode], ["OFF", "FUSE", "COMPLETE", "ALL"])
    written = {name: [bool(matrix.any()) for matrix in state.delta] for name, state in states.items()}
    assert written == {"OFF": [0, 0], "FUSE": [1, 0], "COMPLETE": [0, 1], "ALL": [1, 1]}


def test_the_wrong_scene_has_its_own_cache_and_the_next_scenes_delta(carrier, rules, episodes):
    states = build_states(carrier, rules, episodes, ["ALL", "ALL_WRONG_SCENE"])
    for scene, donor in [(0, 1), (1, 2), (2, 0)]:
        expected = fed(Stream(carrier, episodes[scene].warm_up), episodes[scene].stream)
        expected.delta = states[donor]["ALL"].delta
        assert torch.equal(states[scene]["ALL_WRONG_SCENE"].field, expected.field())
    with pytest.raises(InputError, match="at least two"):
        build_states(carrier, rules, episodes[:1], ["ALL_WRONG_SCENE"])


def test_no_state_depends_on_a_query_frame(carrier, rules, rooms):
    def fields(frames):
        roles = make_episodes(split_queries(frames)[0])
        built = build_states(carrier, rules, roles, list(POLICIES))
        return torch.stack([state.field for states in built for state in states.values()])

    # Copies of the anchor would be the first choice for a role, if the choice could see them.
    assert torch.equal(fields(rooms[0]), fields([*rooms[0][:-2], rooms[0][0], rooms[0][0]]))


def test_bounds_depend_on_the_warm_up_alone(carrier, episode):
    distant = [replace(frame, depth=frame.depth * 10) for frame in episode.stream]
    before, after = (
        Stream(carrier, episode.warm_up).bounds,
        fed(Stream(carrier, episode.warm_up), distant).bounds,
    )
    assert np.array_equal(before.pose, after.pose)
    assert np.array_equal(before.size, after.size)


def test_moving_the_whole_world_changes_no_depth(carrier, rule, room):
    motion = np.array([[0, 0, 1, 500], [1, 0, 0, -20], [0, 1, 0, 3], [0, 0, 0, 1.0]])
    moved = [replace(frame, camera=replace(frame.camera, pose=motion @ frame.camera.pose)) for frame in room]
    here, there = (fed(Stream(carrier, f[:3], rule), f[3:7]).render(f[-1].camera) for f in (room, moved))
    np.testing.assert_allclose(here, there, atol=1e-4)


def test_the_cache_does_not_grow_with_the_stream(carrier, room):
    def held(stream):
        return sum(part.numel() for part in stream._sums)

    stream = Stream(carrier, room[:3])
    assert held(fed(stream, room[3:4])) == held(fed(stream, room * 6)) == 8**3 * 23


def test_gradient_writes_fit_the_frame_that_arrived(carrier, episode):
    frame = episode.stream[0]
    off, on = (
        fed(Stream(carrier, episode.warm_up, rule), [frame]) for rule in (None, GradientRule(rays=256))
    )
    assert score_depth(on.render(frame.camera), frame.depth) < score_depth(
        off.render(frame.camera), frame.depth
    )


def test_frames_that_show_nothing_write_nothing(carrier, rule, room):
    blank = replace(room[1], depth=np.zeros_like(room[1].depth))
    assert not fed(Stream(carrier, room[:3], GradientRule()), [blank]).delta.fuse.any()
    far_away = room[0].camera.pose.copy()
    far_away[:3, 3] += 100 * far_away[:3, 2]
    elsewhere = replace(room[0], camera=replace(room[0].camera, pose=far_away))
    stream = fed(Stream(carrier, room[:1], rule), [elsewhere])  # so no voxel has two views
    assert not stream.delta.fuse.any()
    assert np.isfinite(stream.render(room[0].camera)).all()
    with pytest.raises(InputError, match="valid depth"):
        Stream(carrier, [blank])
