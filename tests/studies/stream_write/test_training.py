import copy
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from antehoc import InputError
from antehoc.studies.stream_write import Carrier, Stream, load_carrier, load_rule
from antehoc.studies.stream_write.rendering import Renderer, Target
from antehoc.studies.stream_write.training import (
    CarrierTask,
    Recipe,
    RuleTask,
    prepare,
    train,
    validation_loss,
)
from antehoc.studies.stream_write.weights import save_carrier, save_rule


@pytest.fixture(scope="module")
def plain():
    return SimpleNamespace(
        **runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "stream_write_plain.py")
    )


@pytest.fixture
def holed(episode):
    """The episode with a third of each depth map missing, as a sensor's would be."""
    kept = np.random.default_rng(0).random((48, 60)) > 1 / 3
    return replace(
        episode, frames=tuple(replace(frame, depth=frame.depth * kept) for frame in episode.frames)
    )


def assert_matches_plain(plain, model, task, frames, query, plain_loss):
    rng = np.random.default_rng(0)
    target = Target.draw(query, 256, rng)
    fast = task.carrier.renderer.loss(task.field(rng), task.bounds, target, surface_weight=0.1)
    views, size = [plain.View.of(frame, task.bounds) for frame in frames], torch.tensor(task.bounds.size)
    slow = plain_loss(views, size)(plain.View.of(query, task.bounds), torch.tensor(target.pixels))
    assert fast.item() == pytest.approx(slow.item(), abs=1e-5)
    weights = list(model.parameters())
    for ours, theirs in zip(
        torch.autograd.grad(fast, weights), torch.autograd.grad(slow, weights), strict=True
    ):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


@pytest.mark.parametrize("divide", [False, True])
def test_carrier_loss_and_gradients_match_plain_pytorch(plain, carrier, holed, room, divide):
    carrier.renderer = Renderer(divide_by_opacity=divide)
    task = CarrierTask(carrier, holed, room[-2:])
    assert_matches_plain(
        plain, carrier, task, holed.warm_up, room[-1], lambda *a: plain.carrier_loss(carrier, *a)
    )


@pytest.mark.parametrize("scale", [0.01, 1.0], ids=["unclipped", "clipped"])
def test_rule_loss_and_gradients_match_plain_pytorch(plain, carrier, rule, holed, room, scale):
    rule.scale = scale
    task = RuleTask(carrier, rule, holed, room[-2:])
    assert_matches_plain(
        plain, rule, task, holed.frames, room[-1], lambda *a: plain.rule_loss(carrier, rule, *a)
    )


def test_a_stream_builds_the_state_that_the_rule_was_trained_on(carrier, rule, episode, room):
    stream = Stream(carrier, episode.warm_up, rule)
    for frame in episode.stream:
        stream.add(frame)
    torch.testing.assert_close(stream.field(), RuleTask(carrier, rule, episode, room[-2:]).field(None))


def test_training_lowers_the_loss_and_repeats_exactly(rooms):
    def trained():
        carrier, recipe = Carrier(grid=8, seed=3), Recipe(40, rays=64, learning_rate=0.01)
        tasks = prepare(rooms[:1], lambda *episode: CarrierTask(carrier, *episode))
        return (
            validation_loss(tasks, recipe),
            list(train(carrier, tasks, recipe)),
            validation_loss(tasks, recipe),
        )

    before, losses, after = trained()
    assert after < 0.7 * before
    assert trained()[1] == pytest.approx(losses, rel=1e-4)


def test_a_range_of_views_shows_the_carrier_every_count_in_it(carrier, room, episode, monkeypatch):
    task, counts = CarrierTask(carrier, replace(episode, frames=(room[0],) * 7), room[-2:], (2, 7)), set()
    monkeypatch.setattr(
        carrier, "decode", lambda evidence, delta: counts.add(evidence.statistics[0, 16].item())
    )
    rng = np.random.default_rng(0)
    for _ in range(40):
        task.field(rng)
    assert counts == {2, 3, 4, 5, 6, 7}


def test_training_the_rule_leaves_the_carrier_alone(carrier, rule, rooms):
    weights, gate = copy.deepcopy(carrier.state_dict()), rule.fuse.gate.clone()
    list(
        train(
            rule, prepare(rooms[:1], lambda *episode: RuleTask(carrier, rule, *episode)), Recipe(3, rays=64)
        )
    )
    torch.testing.assert_close(carrier.state_dict(), weights, rtol=0, atol=0)
    assert not torch.equal(rule.fuse.gate, gate)


def test_scenes_too_short_for_an_episode_are_refused(carrier, room):
    with pytest.raises(InputError, match="at least 11 frames"):
        prepare([room[:10]], lambda *episode: CarrierTask(carrier, *episode))


def test_saved_models_come_back_whole(carrier, rule, tmp_path):
    carrier.renderer, rule.max_norm = Renderer(32, divide_by_opacity=True), 0.2
    save_carrier(tmp_path / "carrier.npy", carrier)
    save_rule(tmp_path / "rule.npy", rule)
    carrier_again, rule_again = load_carrier(tmp_path / "carrier.npy"), load_rule(tmp_path / "rule.npy")
    assert (carrier_again.grid, carrier_again.renderer, rule_again.max_norm) == (8, carrier.renderer, 0.2)
    torch.testing.assert_close(carrier_again.state_dict(), carrier.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(rule_again.state_dict(), rule.state_dict(), rtol=0, atol=0)
    with pytest.raises(InputError, match="does not hold a carrier"):
        load_carrier(tmp_path / "rule.npy")
    with pytest.raises(InputError, match=r"absent\.npy: cannot read a write rule"):
        load_rule(tmp_path / "absent.npy")
