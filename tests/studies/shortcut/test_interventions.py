import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from antehoc import InputError
from antehoc.studies.shortcut import Layer, ablate, ablate_each, patch, patch_each


def by_hand(model, name, run, index, donor=None):
    """The usual script: one hook stores the donor's activation, and another writes into the run."""
    stored = []

    def first(output):
        return output[0] if isinstance(output, tuple) else output

    def write(_module, _inputs, output):
        first(output)[index] = stored[0][index] if stored else 0

    module = model.get_submodule(name)
    with torch.no_grad():
        if donor:
            with module.register_forward_hook(
                lambda _module, _inputs, output: stored.append(first(output).clone())
            ):
                donor()
        with module.register_forward_hook(write):
            return run().numpy()


class Residual(nn.Module):
    """As in a ResNet: one ReLU used twice and in place, and a shortcut added in place."""

    def __init__(self):
        super().__init__()
        self.conv, self.shortcut = nn.Conv2d(2, 4, 3, padding=1), nn.Conv2d(2, 4, 1)
        self.norm, self.relu, self.dropout = nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout()
        self.unused = nn.Identity()

    def forward(self, images):
        hidden = self.relu(self.norm(self.conv(images)))
        hidden += self.shortcut(images)
        return self.dropout(self.relu(hidden)).sum(dim=(1, 2, 3))


class Recurrent(nn.Module):
    """Its layer returns a tuple and puts the batch second, and it branches on a value."""

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(2, 3)

    def forward(self, steps):
        total = self.lstm(steps)[0].sum(dim=(0, 2))
        return total if total.sum() > 0 else 2 * total


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def mlp():
    return nn.Sequential(nn.Linear(3, 7), nn.ReLU(inplace=True), nn.Linear(7, 1), nn.Flatten(0))


@pytest.fixture(scope="module")
def tiny_gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    config = GPT2Config(
        vocab_size=20, n_embd=8, n_layer=3, n_head=2, initializer_range=0.5, bos_token_id=0, eos_token_id=0
    )
    return GPT2LMHeadModel(config).eval()


@pytest.mark.parametrize(
    ("build", "name", "shape", "axis"),
    [
        (lambda: nn.Sequential(nn.Linear(3, 7), nn.ReLU(inplace=True), nn.Linear(7, 1)), "0", (5, 3), 1),
        (Residual, "norm", (5, 2, 4, 4), 1),
        (Residual, "shortcut", (5, 2, 4, 4), 1),
        (Recurrent, "lstm", (4, 5, 2), 2),
    ],
)
def test_sweeps_agree_with_a_hand_written_hook(build, name, shape, axis):
    model, clean, changed = build().eval(), torch.randn(shape), torch.randn(shape)
    layer = Layer(model, name, axis=axis)
    patched, ablated = patch_each(layer, clean, changed, batch_size=3), ablate_each(layer, clean)
    assert len(patched.patched) == len(ablated.ablated) == layer.read(clean).activation.shape[axis]
    for unit in range(len(patched.patched)):
        index = (*[slice(None)] * axis, unit)
        expected = by_hand(model, name, lambda: model(changed), index, donor=lambda: model(clean))
        assert patched.patched[unit] == pytest.approx(expected.ravel(), abs=1e-4)
        assert ablated.ablated[unit] == pytest.approx(
            by_hand(model, name, lambda: model(clean), index).ravel(), abs=1e-4
        )


def check_gpt2(model, name, clean, changed, metric, units, position):
    layer = Layer(model, name, metric=metric, axis=-1, position=position)
    index = (slice(None), slice(None) if position is None else position, units)
    run_clean, run_changed = (lambda: metric(model(**clean))), (lambda: metric(model(**changed)))
    expected = by_hand(model, name, run_changed, index, donor=run_clean)
    result = patch(layer, clean, changed, units)
    assert result.patched == pytest.approx(expected, abs=1e-4)
    assert result.patched != pytest.approx(result.changed, abs=1e-3)
    assert ablate(layer, clean, units).ablated == pytest.approx(
        by_hand(model, name, run_clean, index), abs=1e-4
    )
    return layer


@pytest.mark.parametrize("name", ["transformer.h.1", "transformer.h.1.mlp.act", "transformer.h.0.attn"])
@pytest.mark.parametrize("position", [None, -1])
def test_gpt2_agrees_with_a_hand_written_hook(tiny_gpt2, name, position):
    clean, changed = ({"input_ids": torch.randint(20, (2, 5))} for _ in range(2))
    layer = check_gpt2(tiny_gpt2, name, clean, changed, lambda out: out.logits[:, -1, 3], [0, 2, 5], position)
    assert patch_each(layer, clean, changed).patched[5] == pytest.approx(
        patch(layer, clean, changed, [5]).patched, abs=1e-4
    )


@pytest.mark.slow
def test_pretrained_gpt2_agrees_with_a_hand_written_hook():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    clean, changed = (
        tokenizer(f"When Mary and John went to the store, {giver} gave a drink to", return_tensors="pt")
        for giver in ("John", "Mary")
    )
    mary, john = tokenizer(" Mary John").input_ids

    def metric(output):
        return output.logits[:, -1, mary] - output.logits[:, -1, john]

    check_gpt2(model, "transformer.h.9.attn", clean, changed, metric, list(range(100)), -1)
    by_token = patch_each(Layer(model, "transformer.h.0", metric=metric, axis=1), clean, changed)
    assert by_token.clean > 0 > by_token.changed
    # Attention is causal, and token 9 is the giver.
    assert by_token.recovery[:9] == pytest.approx(0, abs=1e-4)
    assert by_token.recovery[9] > 0.9


def test_a_sweep_of_gpt2_takes_one_pass_beyond_the_two_readings(tiny_gpt2):
    passes = []
    layer = Layer(tiny_gpt2, "transformer.h.1.mlp.act", metric=lambda out: out.logits[:, -1, 3], axis=-1)
    with tiny_gpt2.register_forward_pre_hook(lambda *_: passes.append(1)):
        patch_each(layer, torch.randint(20, (2, 5)), torch.randint(20, (2, 5)))
    assert len(passes) == 3


def test_numpy_functions_give_what_the_same_module_gives(mlp):
    (w1, b1, w2, b2) = (parameter.detach().numpy() for parameter in mlp.parameters())
    functions = {"0": lambda x: x @ w1.T + b1, "1": lambda x: np.maximum(x, 0), "2": lambda x: x @ w2.T + b2}
    clean, changed = torch.randn(2, 6, 3)
    expected = patch_each(Layer(mlp, "0"), clean, changed).recovery
    assert patch_each(Layer(functions, "0"), clean.numpy(), changed.numpy()).recovery == pytest.approx(
        expected, abs=1e-5
    )


def test_recoveries_under_a_linear_readout_add_up_to_one(mlp):
    layer, (clean, changed) = Layer(mlp, "1"), torch.randn(2, 6, 3)
    assert patch_each(layer, clean, changed).recovery.sum() == pytest.approx(1, abs=1e-5)
    assert patch(layer, clean, changed).recovery == pytest.approx(1)
    assert patch(layer, clean, changed, []).recovery == 0


def test_gaps_of_opposite_sign_do_not_cancel():
    layer = Layer({"hidden": lambda x: x, "output": lambda x: x @ [3, 1]}, "hidden")
    clean = np.array([[1, 1], [-1, -1]])
    assert patch(layer, clean, -clean, [0]).recovery == 0.75
    assert (ablate(layer, clean, [0]).effect, ablate(layer, clean, [0]).movement) == (0, 3)


def test_recovery_is_undefined_when_the_change_does_nothing(mlp):
    inputs = torch.randn(4, 3)
    assert patch(Layer(mlp, "1"), inputs, inputs, [0]).recovery is None


def test_ablating_to_the_mean_removes_only_the_variation(mlp):
    result = ablate(Layer(mlp, "1"), torch.randn(6, 3), to="mean")
    assert result.ablated == pytest.approx(result.intact.mean(), abs=1e-6)


def test_bfloat16_activations_are_restored_exactly(mlp):
    clean, changed = torch.randn(2, 4, 3).bfloat16()
    result = patch(Layer(mlp.bfloat16(), "1"), clean, changed)
    assert result.patched.tolist() == result.clean.tolist()


def test_a_model_in_training_is_measured_in_evaluation_and_left_as_it_was():
    model, images = Residual(), torch.randn(5, 2, 4, 4)
    model.conv.eval()
    before = copy.deepcopy(model)
    assert ablate(Layer(model, "conv", axis=1), images, []).movement == 0
    assert [module.training for module in model.modules()] == [module.training for module in before.modules()]
    torch.testing.assert_close(model.state_dict(), before.state_dict())


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("good_passes", [0, 1, 2])
def test_an_error_leaves_no_hook_behind(mlp, error, good_passes):
    passes = SimpleNamespace(left=good_passes)

    def fail(*_):
        passes.left -= 1
        if passes.left < 0:
            raise error("the model's own fault")

    with mlp[2].register_forward_pre_hook(fail), pytest.raises(error, match="own fault"):
        patch_each(Layer(mlp, "1"), torch.randn(4, 3), torch.randn(4, 3))
    assert not any(module._forward_hooks for module in mlp.modules())
    assert mlp.training
    assert torch.is_grad_enabled()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, x: ablate(Layer(m, "shortcat"), x), 'did you mean "shortcut"'),
        (lambda m, x: ablate(Layer(m, "relu"), x), "ran 2 times"),
        (lambda m, x: ablate(Layer(m, "unused"), x), "ran 0 times"),
        (lambda m, x: ablate(Layer(m, "conv"), x, [0]), "which axis"),
        (lambda m, x: ablate(Layer(m, "conv", axis=1), x, [4]), "from 0 to 3"),
        (lambda m, x: ablate(Layer(m, "conv", axis=1), x, [True, False]), "whole numbers"),
        (lambda m, x: ablate(Layer(m, "conv", position=9), x), "no token at position 9"),
        (lambda m, x: ablate(Layer(m, "conv", metric=lambda out: out.sum()), x), "one number per example"),
        (
            lambda m, x: ablate(Layer(m, "conv", metric=lambda out: out.expand(2, -1)), x),
            "one number per example",
        ),
        (lambda m, x: ablate(Layer(m, "conv"), x * torch.nan), "NaN"),
        (lambda m, x: ablate(Layer(m, "conv"), x[:1], to="mean"), "several examples"),
        (lambda m, x: ablate(Layer(m, "conv"), x, to="median"), '"zero" or "mean"'),
        (lambda m, x: ablate_each(Layer(m, "conv", axis=1), x, batch_size=0), "at least 1"),
        (lambda m, x: patch(Layer(m, "conv"), x[:1], x), "as many examples"),
        (lambda m, x: ablate(Layer(m.forward, "conv"), x), "torch.nn.Module"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(Residual(), torch.randn(3, 2, 4, 4))
