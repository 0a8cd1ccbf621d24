import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from antehoc import InputError
from antehoc.studies.shortcut import group_by_meaning, semantic_entropy, string_entropy

answers = st.lists(st.text("abc", min_size=1, max_size=3), min_size=1)


def by_letters(pairs):
    """A text entails any other whose letters it contains."""
    return ["entailment" if set(premise) >= set(hypothesis) else "neutral" for premise, hypothesis in pairs]


@given(answers)
def test_entropies_match_scipy(texts):
    assert string_entropy(texts) == pytest.approx(entropy(list(Counter(texts).values())))
    expected = entropy(list(Counter(map(frozenset, texts)).values()))
    assert semantic_entropy(group_by_meaning(texts, by_letters)) == pytest.approx(expected)


def test_weights_are_summed_within_a_meaning():
    assert semantic_entropy(["a", "a", "b", "c"], weights=[1, 2, 3, 0]) == pytest.approx(math.log(2))


def test_entailment_in_one_direction_is_not_the_same_meaning():
    assert group_by_meaning(["ab", "a", "ba", "abc"], by_letters) == [0, 1, 0, 2]


def test_the_judge_sees_the_question_and_no_repeats():
    seen = []
    group_by_meaning(
        ["a", "b", "a", "b"], lambda pairs: seen.extend(pairs) or by_letters(pairs), question="Q?"
    )
    assert seen == [("Q? a", "Q? b")]


@pytest.mark.parametrize("texts", ["one string", [], ["a", None]])
def test_answers_must_be_a_list_of_strings(texts):
    with pytest.raises(InputError, match="list of one or more strings"):
        string_entropy(texts)


def test_a_judge_that_answers_true_or_false_is_refused():
    with pytest.raises(InputError, match="a judge must give"):
        group_by_meaning(["a", "b"], lambda pairs: [True for _ in pairs])
