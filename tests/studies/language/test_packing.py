from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from transformers import AutoModelForCausalLM  # noqa: E402

from antehoc.studies.language.generation import Decoding, generate  # noqa: E402
from antehoc.studies.language.matmul import onednn_works, packed  # noqa: E402
from antehoc.studies.language.model import load_model  # noqa: E402
from antehoc.studies.language.packing import packed_weights  # noqa: E402


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
@torch.inference_mode()
def test_packed_layers_give_the_product_and_later_edits_are_seen(tiny_checkpoint, architecture):
    model = load_model(str(tiny_checkpoint(architecture)), device="cpu", dtype="auto")
    layer, weight = model.projection(1), model.weight(1)
    torch.manual_seed(0)
    x = torch.randn(3, 2, weight.shape[1], dtype=torch.bfloat16)
    bias = 0 if layer.bias is None else layer.bias.normal_().double()
    for _ in range(2):
        with packed_weights(model.network):
            found = layer(x).double()
        torch.testing.assert_close(found, x.double() @ weight.double().T + bias, rtol=1e-2, atol=1e-2)
        weight.mul_(-2)
    assert not any("forward" in vars(module) for module in model.network.modules())


CHANGED = SimpleNamespace(
    _is_mkldnn_bf16_supported=lambda: True,
    _reorder_linear_weight=lambda weight, rows: weight,
    _linear_pointwise=lambda x, weight, *_: 2 * x @ weight.T,
)


@pytest.mark.parametrize("calls", [SimpleNamespace(), CHANGED], ids=["gone", "changed"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_generation_does_without_pytorchs_private_calls(tiny_checkpoint, monkeypatch, request, calls, dtype):
    source, prompt = tiny_checkpoint("llama"), torch.tensor([[5, 9, 7]])
    plain = AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
    expected = plain.generate(prompt, max_new_tokens=6, do_sample=False)[0, 3:].tolist()
    monkeypatch.setattr(torch.ops, "mkldnn", calls)
    onednn_works.cache_clear()
    request.addfinalizer(onednn_works.cache_clear)
    network = load_model(str(source), device="cpu", dtype=dtype).network
    assert list(generate(network, prompt.tolist(), Decoding(6))[0].tokens) == expected


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_the_private_calls_are_used_where_they_work():
    assert onednn_works(torch.float32)
    assert onednn_works(torch.bfloat16, packed) == torch.ops.mkldnn._is_mkldnn_bf16_supported()
