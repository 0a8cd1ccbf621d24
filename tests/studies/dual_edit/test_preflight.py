import functools
import sys

import pytest
import torch

from antehoc.studies.dual_edit.linearisation import Linearisation
from antehoc.studies.dual_edit.preflight import preflight


def test_sound_kernels_pass(each_model, plant, cases):
    attempt, *retries = preflight(each_model, plant(each_model), cases[0])
    assert not retries
    assert (attempt.kernels, attempt.passed) == ("installed", True)
    assert len(attempt.gradient_norms) == len(attempt.errors) == 2
    assert each_model.network.config._attn_implementation == "sdpa"


class OnlyOnce(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x.clone())
    backward = staticmethod(torch.autograd.function.once_differentiable(lambda _, grad: grad.clone()))


@pytest.mark.parametrize(
    "spoil", [torch.Tensor.detach, OnlyOnce.apply], ids=["no gradient", "no second derivative"]
)
def test_a_faulty_fused_kernel_is_replaced_by_the_plain_one(tiny_model, plant, cases, monkeypatch, spoil):
    model = tiny_model("qwen3_5")
    architecture = sys.modules[type(model.network).__module__]
    sound = architecture.torch_chunk_gated_delta_rule

    @functools.wraps(sound)
    def fused(*arguments, **options):
        output, state = sound(*arguments, **options)
        return spoil(output), state

    monkeypatch.setattr(architecture, "torch_chunk_gated_delta_rule", fused)
    attempts = preflight(model, plant(model), cases[0])
    assert [(one.kernels, one.passed) for one in attempts] == [("installed", False), ("plain", True)]
    assert architecture.torch_chunk_gated_delta_rule is fused


@pytest.mark.parametrize(
    "spoil", [lambda x: x.detach() + 0 * x, lambda x: (x + x.detach()) / 2], ids=["zero", "halved"]
)
def test_wrong_derivatives_fail_with_either_kernels(tiny_model, plant, cases, spoil):
    model = tiny_model("llama")
    with model.blocks[2].register_forward_hook(lambda _, __, output: spoil(output)):
        assert [one.passed for one in preflight(model, plant(model), cases[0])] == [False, False]


def test_products_that_disagree_with_the_gram_matrix_fail(tiny_model, plant, cases, monkeypatch):
    model, sound = tiny_model("llama"), Linearisation.pull
    monkeypatch.setattr(Linearisation, "pull", lambda self, cotangent: 1.01 * sound(self, cotangent))
    attempts = preflight(model, plant(model), cases[0])
    assert [one.passed for one in attempts] == [False, False]
    assert attempts[0].product_error == pytest.approx(0.01, rel=0.01)
