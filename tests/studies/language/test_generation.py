from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from antehoc import InputError  # noqa: E402
from antehoc.studies.language import generation  # noqa: E402
from antehoc.studies.language.generation import Completion, Decoding, generate  # noqa: E402

PROMPTS = [[5, 9, 7], [11], list(range(20, 57)), [8, 8, 3, 8, 8], list(range(90, 60, -2))]
STOP = set(range(3, 400, 13))


def alone(network, prompt, tokens, stop=STOP, **options):
    """What transformers generates for one prompt, with no padding."""
    inputs = torch.tensor([prompt])
    options |= {"max_new_tokens": tokens, "eos_token_id": sorted(stop), "pad_token_id": 0, "do_sample": False}
    new = network.generate(inputs, attention_mask=torch.ones_like(inputs), **options)[
        0, len(prompt) :
    ].tolist()
    return Completion(tuple(new[:-1]), True) if new[-1] in stop else Completion(tuple(new), False)


def test_a_ragged_batch_gives_what_transformers_gives_one_by_one(each_model):
    stop = STOP | {alone(each_model.network, PROMPTS[1], 3, {0}).tokens[-1]}
    found = generate(each_model.network, PROMPTS, Decoding(36), stop=stop)
    assert found == [alone(each_model.network, prompt, 36, stop) for prompt in PROMPTS]
    assert len({len(each.tokens) for each in found}) > 1, "no row left the batch early"


@pytest.mark.parametrize("shared", [1, 7, 32, 45])
def test_prompts_that_open_alike_get_the_answers_they_get_alone(each_model, shared):
    opening = list(range(100, 100 + shared))
    prompts = [opening + rest for rest in ([9], [5, 9, 7], PROMPTS[2], [9])]
    found = generate(each_model.network, prompts, Decoding(5), stop=STOP)
    assert found == [alone(each_model.network, prompt, 5) for prompt in prompts]


@pytest.mark.parametrize("options", [{"repetition_penalty": 1.5}, {"no_repeat_ngram_size": 2}], ids=str)
def test_penalties_are_those_of_transformers(tiny_model, options):
    network = tiny_model("gpt2").network
    found = generate(network, PROMPTS, Decoding(20, **options), stop=STOP)
    assert found == [alone(network, prompt, 20, **options) for prompt in PROMPTS]
    assert found != generate(network, PROMPTS, Decoding(20), stop=STOP)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("mistral", {"sliding_window": 4}),
        ("gemma3_text", {"sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"]}),
        ("llama", {"attn_implementation": "eager"}),
        ("gpt_neox", {}),
        ("opt", {"ffn_dim": 16, "word_embed_proj_dim": 16, "init_std": 0.3}),
        ("bloom", {}),
        ("mamba", {}),
    ],
)
def test_other_attention_and_position_schemes(architecture, options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "vocab_size": 100, "initializer_range": 0.3}
    config = transformers.AutoConfig.for_model(architecture, **sizes, **options)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    assert generate(network, PROMPTS, Decoding(10), stop=STOP) == [
        alone(network, each, 10) for each in PROMPTS
    ]


def test_samples_depend_on_the_seed_and_the_row_but_not_on_batching(tiny_model, monkeypatch):
    network, decoding = tiny_model("llama").network, Decoding(12, temperature=1.0, top_p=0.9)
    prompts = [*PROMPTS, PROMPTS[0]]
    together = generate(network, prompts, decoding, stop=STOP)
    assert together[0] != together[-1]
    assert together != generate(network, prompts, replace(decoding, seed=1), stop=STOP)
    monkeypatch.setattr(generation, "_MOST_ROWS", 2)
    assert generate(network, prompts, decoding, stop=STOP) == together


def test_a_prompt_read_in_pieces_gives_the_same(each_model, monkeypatch):
    whole = generate(each_model.network, PROMPTS, Decoding(4))
    monkeypatch.setitem(generation._PROMPT_TOKENS_AT_ONCE, "cpu", 7 * len(PROMPTS))
    assert generate(each_model.network, PROMPTS, Decoding(4)) == whole


def test_finished_rows_cost_nothing_more(tiny_model):
    network, rows = tiny_model("llama").network, []
    with network.lm_head.register_forward_hook(lambda _, __, logits: rows.append(len(logits))):
        found = generate(network, PROMPTS, Decoding(36), stop=STOP)
    assert sum(rows) == sum(len(each.tokens) + each.finished for each in found)


def test_the_model_is_left_as_it_was(tiny_model):
    network = tiny_model("llama").network
    generate(network, PROMPTS, Decoding(2))
    assert network.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(("prompt", "cause"), [([], "prompt 2 is empty"), ([1] * 510, "context of 512")])
def test_a_prompt_that_cannot_be_continued_is_refused(tiny_model, prompt, cause):
    with pytest.raises(InputError, match=cause):
        generate(tiny_model("gpt2").network, [[1], prompt], Decoding(8))
