import pytest

pytest.importorskip("torch")

from antehoc import InputError
from antehoc.studies.language.cases import Case
from antehoc.studies.language.generation import (
    Completion,
    Decoding,
    generate,
)
from antehoc.studies.unloop.drills import drills
from antehoc.studies.unloop.prompts import built_in
from antehoc.studies.unloop.scoring import Arm, copied, repetition
from antehoc.studies.unloop.splits import Pool, draw_splits, read_prompts
from antehoc.studies.unloop.texts import Prompt, onset_case, ordinary_case

SIZES = {"train": 160, "validation": 64, "test": 300}
# Twenty fresh tokens, then a block of five, thirty times.
LOOPING = Completion((*range(100, 120), *[1, 2, 3, 4, 5] * 30), finished=False)


def test_the_edit_learns_from_the_first_repeats_and_spares_what_came_before():
    prompt = Prompt(0, (50, 51))
    assert onset_case(prompt, LOOPING).targets == tuple(range(2 + 25 + 12, 2 + 25 + 12 + 64))
    assert ordinary_case(prompt, LOOPING).tokens == (50, 51, *LOOPING.tokens[:25])
    assert ordinary_case(Prompt(0, (50,), solution=(7, 8)), LOOPING) == Case((50, 7, 8), (1, 2))


def test_repeats_do_not_count_as_substance():
    assert (repetition(LOOPING).tokens, repetition(LOOPING).fresh) == (170, 37)


def test_a_copy_must_be_exact(tiny_model):
    model, arm = tiny_model("llama"), Arm("base", {}, Decoding())
    context = model.encode("What is")
    said = generate(model.network, [context], Decoding(8), stop=())[0].tokens
    cases = [Case.continuing(context, said[:6]), Case.continuing(context, said[:5] + model.encode(" zebra"))]
    assert copied(model, arm, cases) == [True, False]


def test_drills_of_different_splits_share_no_text_and_two_kinds_are_never_taught():
    train, test = drills(48, 0, "train"), drills(300, 0, "test")
    assert not {drill.text for drill in train} & {drill.text for drill in test}
    assert {drill.kind for drill in test} - {drill.kind for drill in train} == {"sequence", "passage"}
    assert all(drill.message.endswith(drill.text) for drill in test)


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
