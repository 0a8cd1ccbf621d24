import math

import pytest
import torch

from antehoc import InputError
from antehoc.studies.shortcut import (
    Entailment,
    check_claims,
    group_by_meaning,
    semantic_entropy,
    string_entropy,
)


def tiny_judge(labels, batch_size=16):
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    torch.manual_seed(3)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c"]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(
        vocab_size=len(words),
        max_position_embeddings=16,
        initializer_range=1.0,
        id2label=dict(enumerate(labels)),
        **sizes,
    )
    tokenizer = BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    return Entailment(BertForSequenceClassification(config), tokenizer, batch_size)


@pytest.mark.parametrize(
    "meanings",
    [
        {"CONTRADICTION": "contradiction", "NEUTRAL": "neutral", "ENTAILMENT": "entailment"},
        {"entailment": "entailment", "neutral": "neutral", "contradiction": "contradiction"},
        {"not_entailment": "neutral", "entailment": "entailment"},
    ],
)
def test_batches_give_the_models_own_label_for_each_pair(meanings):
    judge, texts = tiny_judge(meanings, batch_size=7), ["a", "b c", "c c a", "b", "a b b c"]
    pairs = [(premise, hypothesis) for premise in texts for hypothesis in texts]
    judged = judge(pairs)
    model = judge.model.eval()
    best = [model(**judge.tokenizer(*pair, return_tensors="pt")).logits.argmax().item() for pair in pairs]
    assert judged == [meanings[model.config.id2label[number]] for number in best]
    assert len(set(judged)) > 1


def test_a_classifier_that_is_not_for_nli_is_refused():
    with pytest.raises(InputError, match='an NLI model has "entailment"'):
        tiny_judge(["negative", "positive"])([("a", "b")])


def test_a_text_that_is_too_long_is_refused_rather_than_cut():
    with pytest.raises(InputError, match="24 tokens and the NLI model reads 16"):
        tiny_judge(["neutral", "entailment"])([("a " * 20, "b")])


def test_a_saved_judge_loads_from_its_folder(tmp_path):
    with pytest.raises(InputError, match="cannot load"):
        Entailment.load(tmp_path)
    judge, pairs = tiny_judge(["neutral", "entailment"]), [("a", "b"), ("c c", "a"), ("b", "b a")]
    judge.model.save_pretrained(tmp_path)
    judge.tokenizer.save_pretrained(tmp_path)
    assert Entailment.load(tmp_path)(pairs) == judge(pairs)


@pytest.fixture(scope="module")
def bart():
    return Entailment.load("facebook/bart-large-mnli")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "one", "other"),
    [
        (
            "What is the capital of France?",
            ["Paris.", "It is Paris.", "The capital is Paris.", "Paris is the capital of France."],
            "Lyon.",
        ),
        (
            "Which floor is the reading room on?",
            ["Floor 2.", "The second floor.", "It is on floor two.", "Level 2."],
            "Floor 3.",
        ),
        (
            "Which floor is the reading room on?",
            ["Floor 3.", "The third floor.", "It is on floor three.", "Level 3."],
            "Floor 2.",
        ),
    ],
)
def test_bart_joins_wordings_and_separates_answers(bart, question, one, other):
    assert string_entropy(one) == pytest.approx(math.log(4))
    assert group_by_meaning(one, bart, question=question) == [0, 0, 0, 0]
    two = group_by_meaning([one[0], other, one[1], other], bart, question=question)
    assert semantic_entropy(two) == pytest.approx(math.log(2))


@pytest.mark.slow
def test_bart_checks_sentences_against_a_passage(bart):
    notice = "The reading room is on the second floor. It closes at 8 pm."
    claims = [
        "The reading room is on floor 2.",
        "The reading room closes at 9 pm.",
        "The reading room has a colour printer.",
    ]
    assert [claim.status for claim in check_claims(claims, {"notice": notice}, bart)] == [
        "supported",
        "contradicted",
        "unknown",
    ]
