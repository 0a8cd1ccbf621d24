import pytest

torch = pytest.importorskip("torch")
peft = pytest.importorskip("peft")

from transformers import AutoModelForCausalLM, Qwen3_5Config, Qwen3_5ForConditionalGeneration  # noqa: E402

from antehoc.studies.language.edits import LowRank, applied  # noqa: E402
from antehoc.studies.language.model import load_model  # noqa: E402
from antehoc.studies.unloop.adapter import save_adapter  # noqa: E402


def test_peft_loads_the_adapter_and_gives_the_edited_model(each_model, tmp_path):
    torch.manual_seed(0)
    edit, tokens = (
        LowRank((1, 2), torch.randn(2, 3, 8) / 4, torch.randn(2, 3, 24) / 4),
        torch.tensor([[5, 9, 7]]),
    )
    save_adapter(each_model, edit, tmp_path)
    base = AutoModelForCausalLM.from_pretrained(each_model.source, dtype=torch.float32)
    before = base(tokens).logits
    adapted = peft.PeftModel.from_pretrained(base, tmp_path)(tokens).logits
    with applied(each_model, edit.at(1)):
        torch.testing.assert_close(adapted, each_model.network(tokens).logits, atol=1e-4, rtol=1e-3)
    assert (adapted - before).abs().max() > 0.05
    assert each_model.source not in (tmp_path / "adapter_config.json").read_text()


@pytest.mark.parametrize("loader", [Qwen3_5ForConditionalGeneration, AutoModelForCausalLM])
def test_the_adapter_of_a_multimodal_checkpoint_loads_with_or_without_its_vision(
    tiny_model, tmp_path, loader
):
    text, source = tiny_model("qwen3_5"), tmp_path / "source"
    vision = {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 2, "out_hidden_size": 8}
    torch.manual_seed(0)
    config = Qwen3_5Config(text_config=text.network.config.to_dict(), vision_config=vision)
    Qwen3_5ForConditionalGeneration(config).save_pretrained(source)
    text.tokenizer.save_pretrained(source)
    model = load_model(str(source), device="cpu")
    edit, tokens = (
        LowRank((1, 2), torch.randn(2, 3, 8) / 4, torch.randn(2, 3, 24) / 4),
        torch.tensor([[5, 9, 7]]),
    )
    save_adapter(model, edit, tmp_path / "adapter")
    base = loader.from_pretrained(source, dtype=torch.float32)
    before = base(tokens).logits
    adapted = peft.PeftModel.from_pretrained(base, tmp_path / "adapter")(tokens).logits
    with applied(model, edit.at(1)):
        torch.testing.assert_close(adapted, model.network(tokens).logits, atol=1e-4, rtol=1e-3)
    assert (adapted - before).abs().max() > 0.05
