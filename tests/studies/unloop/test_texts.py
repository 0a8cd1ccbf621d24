from dataclasses import replace
from random import Random

import pytest

pytest.importorskip("torch")

from antehoc import InputError
from antehoc.studies.language.cases import Case
from antehoc.studies.language.generation import Completion
from antehoc.studies.unloop import find_loop
from antehoc.studies.unloop.prompts import built_in
from antehoc.studies.unloop.scoring import repetition
from antehoc.studies.unloop.splits import Pool, draw_splits, read_prompts
from antehoc.studies.unloop.texts import Prompt, encode, loop_case, ordinary_case, planted_case

SIZES = {"train": 160, "validation": 64, "test": 300}
# Twenty fresh tokens, then a block of five, thirty times.
LOOPING = Completion((*range(100, 120), *[1, 2, 3, 4, 5] * 30), finished=False)


def test_the_edit_learns_from_the_third_period_and_spares_what_came_before():
    prompt = Prompt(0, (50, 51))
    assert loop_case(prompt, LOOPING).targets == tuple(range(2 + 25 + 12, 2 + 25 + 12 + 48))
    assert loop_case(prompt, LOOPING, whole=True).targets == tuple(range(2 + 25 + 12, 2 + 170))
    assert ordinary_case(prompt, LOOPING).tokens == (50, 51, *LOOPING.tokens[:25])
    assert ordinary_case(Prompt(0, (50,), solution=(7, 8)), LOOPING) == Case((50, 7, 8), (1, 2))


def test_a_base_model_gets_the_prompt_as_it_was_typed(tiny_model, monkeypatch):
    model, problem = tiny_model("gpt2"), replace(built_in()[0], text="What is 1 plus")
    monkeypatch.setattr(model.tokenizer, "chat_template", None)
    for instruction, whole in (("", "What is 1 plus"), ("\nAdd.", "What is 1 plus\nAdd.\n")):
        assert encode(model, 0, problem, instruction).tokens == tuple(model.tokenizer.encode(whole))


def test_in_a_loop_that_counts_up_the_counter_is_no_target():
    tokens = tuple(token for step in range(40) for token in (100 + step, 1, 2, 3, 4))
    case = loop_case(Prompt(0, (50,)), Completion(tokens, finished=False))
    assert {case.tokens[place] for place in case.targets} == {1, 2, 3, 4}


def test_a_planted_loop_is_scored_only_where_it_repeats(tiny_model):
    model = tiny_model("llama")
    own = Completion(
        model.encode("What is 1 plus 2? It is 3. Now add 4.\nThat gives 7. So we are done."), True
    )
    cases = [case for seed in range(20) if (case := planted_case(model, Prompt(0, (50,)), own, Random(seed)))]
    periods = {find_loop(case.tokens).period for case in cases}
    assert min(periods) <= 6 < max(periods)
    for case in cases:
        loop = find_loop(case.tokens)
        assert case.targets[0] >= loop.start + 2 * loop.period
    assert planted_case(model, Prompt(0, (50,)), Completion((), True), Random(0)) is None


def test_repeats_do_not_count_as_substance():
    assert (repetition(LOOPING).tokens, repetition(LOOPING).fresh) == (170, 37)


def test_the_built_in_prompts_fill_the_default_splits():
    assert len({problem.text for problem in built_in()}) > sum(SIZES.values())


def test_a_small_file_is_shared_out_and_repeated_prompts_count_once(tiny_model, prompt_file):
    pool = Pool(tiny_model("llama"), prompt_file([*range(100), *range(100)]), None, 512)
    splits = draw_splits({"train": pool}, SIZES, seed=0)
    assert [len(drawn.prompts) for drawn in splits.values()] == [31, 16, 52]
    assert len({prompt.row % 100 for drawn in splits.values() for prompt in drawn.prompts}) == 99


def test_a_prompt_in_both_files_is_never_tested_after_being_trained_on(tiny_model, prompt_file):
    files = {"train": prompt_file(range(30)), "test": prompt_file(range(40), "test.jsonl")}
    splits = draw_splits(
        {name: Pool(tiny_model("llama"), path, None, 512) for name, path in files.items()}, SIZES, 0
    )
    used = {prompt.row for name in ("train", "validation") for prompt in splits[name].prompts}
    assert {prompt.row for prompt in splits["test"].prompts} == set(range(40)) - used


@pytest.mark.parametrize(
    "content",
    ["\ufeffOne, two?\r\n\r\nCafé\r\n", "One, two?\nCafé", "prompt\tanswer\nOne, two?\t3\nCafé\t4\n"],
)
def test_a_text_file_has_one_prompt_a_line_unless_it_is_a_table(tmp_path, content):
    (tmp_path / "prompts.txt").write_bytes(content.encode())
    assert [problem.text for problem in read_prompts(tmp_path / "prompts.txt")] == ["One, two?", "Café"]


def test_too_few_prompts_are_refused_with_the_cause(tiny_model, prompt_file):
    pool = Pool(tiny_model("llama"), prompt_file(range(30)), None, longest=8)
    with pytest.raises(InputError, match="at least 24 are needed; add prompts, or allow the 30 longer ones"):
        pool.draw(SIZES, seed=0)


@pytest.mark.parametrize(
    ("answers", "instruction", "asked"), [(True, None, True), (False, None, False), (True, "", False)]
)
def test_only_graded_prompts_ask_for_a_box(tiny_model, prompt_file, answers, instruction, asked):
    model = tiny_model("llama")
    drawn = Pool(model, prompt_file([1], answers=answers), instruction, 512).draw({"all": 1}, 0, least=1)
    assert ("boxed" in model.tokenizer.decode(drawn["all"].prompts[0].tokens)) == asked
