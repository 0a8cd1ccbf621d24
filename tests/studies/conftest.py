import json
from functools import cache
from pathlib import Path

import pytest

import antehoc

QUICK = Path(antehoc.__file__).parent / "templates" / "dual-edit-quick"
CHAT = "<|user|>{{ messages[0].content }}<|model|>{% if enable_thinking %}<think>{% endif %}"


def tiny_tokenizer():
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    rows = map(json.loads, (QUICK / "train.jsonl").read_text().splitlines())
    texts = [text for row in rows for text in row.values()]
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        texts, 400, special_tokens=["<|end|>", "<|user|>", "<|model|>"], show_progress=False
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token="<|end|>", chat_template=CHAT
    )


def tiny_config(architecture, vocabulary):
    import transformers

    shared = {"vocab_size": vocabulary, "initializer_range": 0.25, "bos_token_id": 0, "eos_token_id": 0}
    if architecture == "gpt2":
        return transformers.GPT2Config(n_embd=8, n_inner=24, n_layer=4, n_head=2, n_positions=512, **shared)
    shared |= {
        "hidden_size": 8,
        "intermediate_size": 24,
        "num_hidden_layers": 4,
        "max_position_embeddings": 512,
    }
    shared |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
    if architecture == "llama":
        return transformers.LlamaConfig(**shared)
    return transformers.Qwen3_5TextConfig(
        layer_types=["linear_attention", "full_attention", "linear_attention", "full_attention"],
        linear_key_head_dim=16,
        linear_value_head_dim=16,
        linear_num_key_heads=2,
        linear_num_value_heads=2,
        **shared,
    )


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """Given "llama", "gpt2" or "qwen3_5", a folder with a random bfloat16 model and a tokenizer."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    tokenizer = tiny_tokenizer()

    @cache
    def make(architecture):
        folder = tmp_path_factory.mktemp(architecture)
        torch.manual_seed(0)
        network = transformers.AutoModelForCausalLM.from_config(tiny_config(architecture, len(tokenizer)))
        network.to(torch.bfloat16).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_model(tiny_checkpoint):
    """The same, loaded in float32 on the CPU."""
    from antehoc.studies.language.model import load_model

    return cache(lambda architecture: load_model(str(tiny_checkpoint(architecture)), device="cpu"))


@pytest.fixture(scope="session", params=["llama", "gpt2", "qwen3_5"])
def each_model(request, tiny_model):
    return tiny_model(request.param)
