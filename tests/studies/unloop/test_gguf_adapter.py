import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")
gguf = pytest.importorskip("gguf")

import transformers  # noqa: E402

from antehoc.studies.language.edits import LowRank, applied  # noqa: E402
from antehoc.studies.language.model import LanguageModel  # noqa: E402
from antehoc.studies.unloop.gguf_adapter import ARCHITECTURES, save_gguf  # noqa: E402


@pytest.fixture
def model_of(tiny_model):
    def make(kind):
        if kind in ("llama", "gpt2", "qwen3_5_text"):
            return tiny_model(kind.removesuffix("_text"))
        torch.manual_seed(0)
        like = tiny_model("llama")
        sizes = {"hidden_size": 8, "intermediate_size": 24, "num_hidden_layers": 4, "head_dim": 4}
        sizes |= {"num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": 512}
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(like.tokenizer), initializer_range=0.25, **sizes
        )
        network = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        return LanguageModel(network, like.tokenizer)

    return make


def random_edit(rank):
    torch.manual_seed(0)
    return LowRank((1, 2), torch.randn(2, rank, 8) / 2, torch.randn(2, rank, 24) / 2)


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_the_adapter_holds_the_edit_under_the_names_that_the_converter_gives(model_of, tmp_path, kind, rank):
    model, edit = model_of(kind), random_edit(rank)
    save_gguf(model, edit, tmp_path / "adapter.gguf")
    stored = gguf.GGUFReader(tmp_path / "adapter.gguf")
    fields = {name: field.contents() for name, field in stored.fields.items()}
    assert (fields["general.type"], fields["adapter.type"]) == ("adapter", "lora")

    (number,) = (key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == fields["general.architecture"])
    modules = {module: name for name, module in model.network.named_modules()}
    tensors = {tensor.name: torch.tensor(tensor.data) for tensor in stored.tensors}
    for layer, change in edit.at(1).items():
        name = gguf.get_tensor_name_map(number, 4).get_name(modules[model.projection(layer)])
        a, b = tensors.pop(f"{name}.weight.lora_a"), tensors.pop(f"{name}.weight.lora_b")
        torch.testing.assert_close(fields["adapter.lora.alpha"] / len(a) * b @ a, change)
    assert not tensors


def test_a_model_type_with_no_known_name_gets_no_file(model_of, tmp_path):
    save_gguf(model_of("granite"), random_edit(1), tmp_path / "adapter.gguf")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not on PATH")
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_llama_cpp_with_the_adapter_is_the_edited_model(model_of, tmp_path, kind):
    tools = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "llama_cpp_tools.py"))
    model, edit, tokens = model_of(kind), random_edit(2), [5, 90, 7, 200, 33]
    tools.write_model(model, tmp_path / "base.gguf")
    save_gguf(model, edit, tmp_path / "adapter.gguf")

    def in_pytorch(change):
        with applied(model, change):
            return model.network(torch.tensor([tokens])).logits[0, -1].log_softmax(0)

    def in_llama_cpp(*options):
        with tools.served(tmp_path / "base.gguf", *options) as complete:
            found = tools.log_probabilities(complete, tokens, len(model.tokenizer))
        return torch.tensor([found[token] for token in range(len(model.tokenizer))])

    base, edited = in_pytorch({}), in_pytorch(edit.at(1))
    assert (edited - base).abs().max() > 0.2
    torch.testing.assert_close(in_llama_cpp(), base, atol=0.01, rtol=0)
    torch.testing.assert_close(in_llama_cpp("--lora", tmp_path / "adapter.gguf"), edited, atol=0.01, rtol=0)
