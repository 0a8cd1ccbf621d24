import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from transformers import NoRepeatNGramLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper  # noqa: E402

from antehoc import InputError  # noqa: E402
from antehoc.studies.language.decoding import Decoding, choose  # noqa: E402


@pytest.mark.parametrize(
    ("top_k", "top_p", "spread"), [(0, 1, 2), (5, 1, 2), (20, 0.8, 2), (0, 0.7, 3), (0, 0.95, 0.1)]
)
def test_sampling_follows_the_distribution_of_transformers(top_k, top_p, spread):
    logits = spread * torch.randn(1, 300, generator=torch.Generator().manual_seed(0))
    expected = TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k or 300)(None, logits / 0.6)).softmax(1)[0]
    draws = (torch.arange(4000) + 0.5) / 4000
    decoding = Decoding(temperature=0.6, top_k=top_k, top_p=top_p)
    chosen = choose(logits.expand(4000, -1), torch.zeros(4000, 1, dtype=torch.long), 0, draws, decoding)
    assert (chosen.bincount(minlength=300) / 4000 - expected).abs().max() < 1.1 / 4000
    assert (expected[chosen] > 0).all()


def test_the_presence_penalty_counts_generated_tokens_once_and_spares_the_prompt():
    logits, history = torch.tensor([[3.0, 4.0, 0.0]]), torch.tensor([[-1, 0, 1, 1]])
    chosen = [
        choose(logits, history, 2, torch.zeros(1), Decoding(presence_penalty=p)).item() for p in (0.9, 1.1, 9)
    ]
    assert chosen == [1, 0, 0]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(1, 4), st.integers(0, 3))
def test_the_ngram_ban_is_that_of_transformers_whatever_the_padding(tokens, size, padding):
    logits = torch.tensor([[3.0, 2.0, 1.0, 0.0]])
    expected = NoRepeatNGramLogitsProcessor(size)(torch.tensor([tokens]), logits).argmax(1)
    history = torch.tensor([[-1] * padding + tokens])
    assert choose(logits, history, 0, torch.zeros(1), Decoding(no_repeat_ngram_size=size)) == expected


@pytest.mark.parametrize(
    "setting",
    [
        {"temperature": -1},
        {"temperature": float("nan")},
        {"top_p": 95},
        {"repetition_penalty": 0},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_senseless_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Decoding(**setting)
