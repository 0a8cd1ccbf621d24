from dataclasses import replace

import numpy as np
import pytest

from antehoc.studies.stream_write.scenes.episodes import Bounds, make_episodes, split_queries


def test_roles_share_only_the_anchor_and_the_stream(rooms):
    for frames in rooms:
        a, b = make_episodes(split_queries(frames)[0])
        assert (a.role, b.role) == ("A", "B")
        assert set(a.sources[:3]) & set(b.sources[:3]) == {0}
        rest = sorted(set(range(14)) - {*a.sources[:3], *b.sources[:3]})
        assert a.sources[3:] == b.sources[3:] == (rest[0], rest[3], rest[5], rest[8])
        assert all(frame is frames[source] for frame, source in zip(a.frames, a.sources, strict=True))


def test_roles_take_the_frames_that_overlap_the_anchor(room):
    def moved_away(frame, number):
        pose = frame.camera.pose.copy()
        pose[0, 3] += 100 * number
        return replace(frame, camera=replace(frame.camera, pose=pose))

    frames = [room[0] if number in (0, 2, 5, 7, 9) else moved_away(room[0], number) for number in range(10)]
    a, b = make_episodes(frames)
    assert {*a.sources[:3], *b.sources[:3]} == {0, 2, 5, 7, 9}


def test_the_anchor_is_the_first_frame_with_enough_depth(room):
    sparse = replace(room[0], depth=room[0].depth * (np.arange(60) < 10))
    assert [episode.sources[0] for episode in make_episodes([sparse, *room[1:14]])] == [1, 1]
    assert make_episodes([sparse] * 14) == []


@pytest.mark.parametrize(("frames", "episodes"), [(10, 0), (11, 2)])
def test_a_scene_needs_four_frames_to_stream(room, frames, episodes):
    assert len(make_episodes(split_queries(room[:frames])[0])) == episodes


def test_bounds_hug_the_warm_up_in_the_anchors_axes(episode):
    bounds = Bounds.around(episode.warm_up)
    held = np.vstack([[f.camera.centre for f in episode.warm_up], *(f.points() for f in episode.warm_up)])
    inside = bounds.locate(held) / bounds.size
    np.testing.assert_allclose([inside.min(axis=0), 1 - inside.max(axis=0)], 0.05 / 1.1)
    assert np.array_equal(bounds.pose[:3, :3], episode.frames[0].camera.pose[:3, :3])


def test_bounds_are_at_least_a_metre_a_side(room):
    assert Bounds.around([replace(room[0], depth=room[0].depth / 100)]).size.tolist() == [1, 1, 1]
