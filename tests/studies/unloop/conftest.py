import json

import pytest

TRAP = 77


@pytest.fixture(scope="session")
def trapped_checkpoint(tiny_checkpoint, tmp_path_factory):
    """A model that samples almost uniformly, until it meets one token that then predicts itself."""
    import torch
    import transformers

    network = transformers.AutoModelForCausalLM.from_pretrained(
        tiny_checkpoint("llama"), dtype=torch.bfloat16
    )
    network.requires_grad_(False)
    for block in network.model.layers:
        block.self_attn.o_proj.weight.zero_()
        block.mlp.down_proj.weight.mul_(0.02)
        for matrix in (block.mlp.gate_proj.weight, block.mlp.up_proj.weight):
            matrix[0] = torch.eye(8)[0]  # one neuron sees the trap, and nothing else
    embedding, head = network.model.embed_tokens.weight, network.lm_head.weight
    embedding[:, 0], embedding[:, 1], head[:, :2] = 0, 0.5, 0
    embedding[TRAP], head[TRAP] = torch.eye(8)[0], 0
    head[TRAP, :2] = torch.tensor([4.6, 1.3])
    head[0, :2] = -9  # it never ends by itself
    folder = tmp_path_factory.mktemp("trapped")
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tiny_checkpoint("llama")).save_pretrained(folder)
    return folder


@pytest.fixture
def prompt_file(tmp_path):
    def write(numbers, name="prompts.jsonl", answers=True):
        rows = ({"prompt": f"What is {n} plus 2?"} | ({"answer": n + 2} if answers else {}) for n in numbers)
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write
