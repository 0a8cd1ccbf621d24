import pytest

torch = pytest.importorskip("torch")
peft = pytest.importorskip("peft")

from transformers import AutoModelForCausalLM  # noqa: E402

from antehoc.studies.language.edits import RankOne, applied  # noqa: E402
from antehoc.studies.unloop.adapter import save_adapter  # noqa: E402


def test_peft_loads_the_adapter_and_gives_the_edited_model(each_model, tmp_path):
    torch.manual_seed(0)
    edit, tokens = RankOne((1, 2), torch.randn(2, 8) / 4, torch.randn(2, 24) / 4), torch.tensor([[5, 9, 7]])
    save_adapter(each_model, edit, tmp_path)
    base = AutoModelForCausalLM.from_pretrained(each_model.source, dtype=torch.float32)
    before = base(tokens).logits
    adapted = peft.PeftModel.from_pretrained(base, tmp_path)(tokens).logits
    with applied(each_model, edit.at(1)):
        torch.testing.assert_close(adapted, each_model.network(tokens).logits, atol=1e-4, rtol=1e-3)
    assert (adapted - before).abs().max() > 0.05
    assert each_model.source not in (tmp_path / "adapter_config.json").read_text()
