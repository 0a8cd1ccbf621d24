from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

from antehoc.studies.language.decoding import Decoding  # noqa: E402
from antehoc.studies.language.loops import repeats  # noqa: E402
from antehoc.studies.unloop import drilling  # noqa: E402
from antehoc.studies.unloop.drills import Drill, copy_drills, pattern_drills  # noqa: E402
from antehoc.studies.unloop.scoring import Arm  # noqa: E402
from antehoc.studies.unloop.sentences import SENTENCES  # noqa: E402

BASE = Arm("base", {}, Decoding())


@pytest.mark.parametrize(
    ("draw", "untaught"), [(copy_drills, {"sequence", "passage"}), (pattern_drills, {"records", "notices"})]
)
def test_the_test_shares_no_text_with_training_and_has_two_more_kinds(draw, untaught):
    train, test = draw(48, 0, "train"), draw(300, 0, "test")
    assert {drill.kind for drill in test} - {drill.kind for drill in train} == untaught
    assert {drill.kind for drill in test if not drill.taught} == untaught
    assert not {drill.text for drill in train} & {drill.text for drill in test}
    used = [{s for s in SENTENCES for drill in drills if s in drill.text} for drills in (train, test)]
    assert all(used)
    assert not used[0] & used[1]


def test_a_pattern_repeats_its_own_text_and_not_the_prompts():
    for drill in pattern_drills(120, 0, "test"):
        assert max(repeats(drill.text, 15)) > drill.given
        assert drill.text[: drill.given].splitlines()[-1] not in drill.message


def scripted(model, monkeypatch, said):
    """Make the model's likeliest tokens those of `said`, from the start of its answer."""
    start = len(model.prompt("Say", thinking=False))

    def logits(_, batch):
        wanted = torch.tensor([*said, *[0] * 99])[batch.positions + 1 - start]
        return torch.nn.functional.one_hot(wanted, len(model.tokenizer)) * 9.0

    monkeypatch.setattr(drilling, "target_logits", logits)
    monkeypatch.setattr(drilling.Resumable, "logits", lambda run: logits(model, run.batch))


def test_a_drill_is_passed_by_its_text_however_that_is_spelt(tiny_model, monkeypatch):
    model, text = tiny_model("llama"), "What is 1 plus 2? What is 2 plus 1?"
    usual = model.encode(text)
    rest = model.tokenizer.decode(usual[2:])
    letters = (*usual[:2], *(token for letter in rest for token in model.encode(letter)))
    assert letters != usual
    for said, expected in ((usual, True), (letters, True), (letters[:-2], False), (usual[:-1], False)):
        scripted(model, monkeypatch, said)
        assert drilling.passed(model, [BASE], [Drill("", "Say", text, 0)]) == [[expected]]


def test_a_ban_within_the_answer_sees_the_part_that_was_given(tiny_model, monkeypatch):
    model, text = tiny_model("llama"), "1 2 3 4 5 6, 1 2 3 4 5 6"
    scripted(model, monkeypatch, model.encode(text))
    arms = [replace(BASE, decoding=Decoding(answer_ngram_size=size)) for size in (0, 4, 32)]
    assert drilling.passed(model, arms, [Drill("", "Say", text, 12)]) == [[True], [False], [True]]


@pytest.mark.slow
def test_the_draft_agrees_with_generation_on_a_real_model():
    from antehoc.studies.language.generation import generate
    from antehoc.studies.language.model import load_model

    model, drills = load_model("distilbert/distilgpt2", device="cpu"), copy_drills(14, 0, "test")
    arms = [BASE, replace(BASE, decoding=Decoding(repetition_penalty=1.05))]
    cases = [drilling.drill_case(model, drill) for drill in drills]
    contexts, decode = [case.tokens[: case.targets[0]] for case in cases], model.tokenizer.decode
    expected = [
        [
            decode(context + said.tokens).startswith(decode(case.tokens))
            for case, context, said in zip(cases, contexts, answers, strict=True)
        ]
        for answers in (
            generate(model.network, contexts, replace(arm.decoding, max_new_tokens=80)) for arm in arms
        )
    ]
    assert set(expected[0]) == {True, False}
    assert drilling.passed(model, arms, drills) == expected
