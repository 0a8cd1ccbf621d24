import tomllib

import polars as pl
import pytest

pytest.importorskip("torch")

from antehoc import InputError, Study
from antehoc.studies.unloop.planning import lay_out, render_plan, sources
from antehoc.studies.unloop.settings import Settings
from antehoc.verdict.decision import decide

UNITS = 300
# For right/wrong columns, how many of the 300 units have them; for the others, their size.
BASE = {
    "loops": 60,
    "circles": 100,
    "finished": 90,
    "copied": 250,
    "followed": 200,
    "untaught": 220,
    "correct": 30,
    "fresh": 200.0,
}
CURED = BASE | {"loops": 2, "circles": 20, "kl": 0.005}


@pytest.fixture
def plan(tiny_model, prompt_file, tmp_path):
    model = tiny_model("llama")
    settings = Settings(model.source, prompt_file(range(530)))
    lay_out(tmp_path / "study", render_plan(model, settings, tmp_path / "study"), sources(settings))
    return Study(tmp_path / "study").plan


def tables(edited, base=BASE):
    rows = pl.DataFrame(
        {"arm": arm, "prompt": unit, "drill": unit, "tokens": 300 + unit % 5, "repeated": 0.5}
        | {
            name: unit < given[name]
            for name in ("loops", "circles", "finished", "copied", "followed", "untaught", "correct")
        }
        | {"fresh": given["fresh"] * (1 + unit % (7 if arm == "base" else 5) / 100)}
        for arm, given in (("base", base), ("edited", edited))
        for unit in range(UNITS)
    )
    kl = pl.DataFrame(
        {"prompt": unit, "kl": edited["kl"] * (50 + unit), "tokens": 100} for unit in range(101)
    )
    return dict.fromkeys(("answers", "copies", "patterns", "untaught_drills", "grades"), rows) | {"kl": kl}


@pytest.mark.parametrize(
    ("change", "label", "check"),
    [
        ({}, "UNLOOPED", None),
        ({"copied": 244}, "FEWER_LOOPS", ("copying", "UNDECIDED")),
        ({"kl": 0.01}, "FEWER_LOOPS", ("disturbance", "UNDECIDED")),
        ({"copied": 236}, "HARMFUL", ("copying", "HARMED")),
        ({"followed": 180}, "HARMFUL", ("repetition", "HARMED")),
        ({"copied": 270, "untaught": 200}, "HARMFUL", ("generality", "HARMED")),
        ({"correct": 10}, "HARMFUL", ("accuracy", "HARMED")),
        ({"fresh": 100.0}, "HARMFUL", ("substance", "HARMED")),
        ({"kl": 0.02}, "HARMFUL", ("disturbance", "HARMED")),
        ({"loops": 59}, "NO_GAIN", None),
        ({"circles": 100}, "NO_GAIN", None),
    ],
    ids=str,
)
def test_each_way_of_failing_changes_the_verdict(plan, change, label, check):
    verdicts = decide(plan, tables(CURED | change), {"train_loops": 20, "seals_intact": True}).verdicts
    assert verdicts.pop("edit").label == label
    assert [(name, each.label) for name, each in verdicts.items() if each.label != "KEPT"] == [check] * bool(
        check
    )


def test_accuracy_is_not_called_kept_when_there_was_none_to_lose(plan):
    rows = tables(CURED | {"correct": 0}, BASE | {"correct": 0})
    verdicts = decide(plan, rows, {"train_loops": 20, "seals_intact": True}).verdicts
    assert (verdicts["edit"].label, verdicts["accuracy"].label) == ("FEWER_LOOPS", "UNDECIDED")


def test_an_edit_that_rounds_away_is_no_gain_though_its_kl_has_no_interval(plan):
    outcome = decide(plan, tables(BASE | {"kl": 0.0}), {"train_loops": 20, "seals_intact": True})
    assert (outcome.contrasts["kl"].low, outcome.verdicts["edit"].label) == (None, "NO_GAIN")


def test_a_broken_seal_earns_nothing(plan):
    assert (
        decide(plan, tables(CURED), {"train_loops": 20, "seals_intact": False}).verdicts["edit"].label
        == "INCONCLUSIVE"
    )


def test_a_model_that_hardly_loops_is_decided_without_a_test(plan):
    assert decide(plan, {}, {"train_loops": 3, "seals_intact": True}).verdicts["edit"].label == "HARDLY_LOOPS"


def test_users_text_stays_text_and_no_path_is_absolute(tiny_model, prompt_file, tmp_path):
    model, text = tiny_model("llama"), 'Say "hi" \\boxed{}\n[verdict.x] {{ 1 }} é 🙂 \x7f'
    settings = Settings(
        model.source, prompt_file(range(30)), instruction=text, disclosure=text, baselines=True
    )
    written = render_plan(model, settings, tmp_path / "study")
    assert tomllib.loads(written)["disclosure"] == tomllib.loads(written)["params"]["instruction"] == text
    assert str(tmp_path.parent) not in written


def test_a_study_resumes_only_with_the_same_settings_and_prompts(tmp_path, prompt_file):
    given = {"train": prompt_file(range(30))}
    for _ in range(2):
        lay_out(tmp_path / "study", "max_kl = 0.01\n", given)
    with pytest.raises(InputError, match=r'other settings or prompts \("max_kl = 0.02"\)'):
        lay_out(tmp_path / "study", "max_kl = 0.02\n", given)
    with pytest.raises(InputError, match=r"prompts\.jsonl"):
        lay_out(tmp_path / "study", "max_kl = 0.01\n", {"train": prompt_file(range(31))})
