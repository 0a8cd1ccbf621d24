import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from transformers import NoRepeatNGramLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper  # noqa: E402

from antehoc import InputError  # noqa: E402
from antehoc.studies.language.decoding import Decoding, choose, dry_penalties  # noqa: E402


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


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(1, 4), st.integers(0, 11))
def test_the_ban_within_the_answer_is_that_of_transformers_on_the_answer_alone(tokens, size, prompt):
    logits, answer = torch.tensor([[3.0, 2.0, 1.0, 0.0]]), tokens[prompt:]
    expected = NoRepeatNGramLogitsProcessor(size)(torch.tensor([answer], dtype=torch.long), logits).argmax(1)
    history = torch.tensor([[-1, 0, *tokens]])
    assert choose(logits, history, len(answer), torch.zeros(1), Decoding(answer_ngram_size=size)) == expected


@pytest.mark.parametrize(
    ("tokens", "multiplier", "allowed", "breakers", "expected"),
    [
        ([0, 1], 1, 2, [], [0.25] * 4),
        ([0, 1, 2, 0, 1], 1, 2, [], [0.296923, 0.296923, 0.109232, 0.296923]),
        ([0, 1, 3, 4, 0, 1], 1, 2, [3], [0.2] * 5),
        ([0, 1, 2, 0, 1], 2, 2, [], [0.241818, 0.241818, 0.032727, 0.241818, 0.241818]),
        ([0, 1, 2, 3, 4, 0, 1], 1, 4, [], [0.2] * 5),
    ],
)
def test_dry_gives_the_probabilities_that_llama_cpp_tests_for(
    tokens, multiplier, allowed, breakers, expected
):
    decoding = Decoding(dry_multiplier=multiplier, dry_base=1.1, dry_allowed_length=allowed)
    penalties = dry_penalties(torch.tensor([tokens]), len(expected), torch.tensor(breakers).long(), decoding)
    assert (-penalties[0]).softmax(0).tolist() == pytest.approx(expected, abs=1e-6)


def dry_by_definition(tokens, candidate, allowed, breaker):
    lengths = [
        n
        for n in range(allowed, len(tokens))
        for start in range(len(tokens) - n)
        if tokens[start : start + n + 1] == [*tokens[-n:], candidate]
        and breaker not in [*tokens[-n:], candidate]
    ]
    return 0.8 * 1.75 ** (max(lengths) - allowed) if lengths else 0


runs = st.builds(
    lambda run, times: run * times, st.lists(st.integers(0, 2), min_size=1, max_size=6), st.integers(1, 4)
)


@given(st.lists(runs, min_size=1, max_size=3), st.integers(1, 3), st.integers(2, 3))
def test_dry_follows_its_definition_in_a_padded_batch(rows, allowed, breaker):
    history = torch.tensor([[-1] * (max(map(len, rows)) - len(row)) + row for row in rows])
    decoding = Decoding(dry_multiplier=0.8, dry_allowed_length=allowed)
    expected = [[dry_by_definition(row, token, allowed, breaker) for token in range(4)] for row in rows]
    found = dry_penalties(history, 4, torch.tensor([breaker]), decoding)
    torch.testing.assert_close(found, torch.tensor(expected).float())


def test_dry_does_not_overflow_on_a_long_loop():
    decoding = Decoding(dry_multiplier=0.8)
    found = dry_penalties(torch.zeros(1, 400, dtype=torch.long), 2, torch.tensor([1]), decoding)
    assert found[0].tolist() == pytest.approx([0.8 * 1.75**158, 0], rel=1e-5)


@pytest.mark.parametrize(("mark", "repeats"), [(";", False), (":", True), ("\n", True)])
def test_dry_finds_its_breakers_in_the_tokenizer(tiny_model, mark, repeats):
    model = tiny_model("llama")
    (a,), (b,), (c,), (middle,) = map(model.encode, ["a", "b", "c", mark])
    logits, history = torch.eye(len(model.tokenizer))[[c]], torch.tensor([[a, middle, b, c, a, middle, b]])
    chosen = choose(logits, history, 0, torch.zeros(1), Decoding(dry_multiplier=0.8), model.tokenizer)
    assert (chosen.item() == c) == repeats


@pytest.mark.parametrize(
    "setting",
    [
        {"temperature": -1},
        {"temperature": float("nan")},
        {"top_p": 95},
        {"repetition_penalty": 0},
        {"seed": -1},
        {"answer_ngram_size": -1},
        {"dry_base": 0.5},
    ],
    ids=str,
)
def test_a_senseless_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Decoding(**setting)
