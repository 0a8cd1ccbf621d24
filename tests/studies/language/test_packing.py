import pytest

torch = pytest.importorskip("torch")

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
