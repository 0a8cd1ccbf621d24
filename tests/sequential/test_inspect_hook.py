"""`stop_early` under Inspect itself, with its mock model."""

import asyncio
import random
import shutil

import pytest

import antehoc
from antehoc import InputError

inspect_ai = pytest.importorskip("inspect_ai")
from inspect_ai import Epochs, Task, task  # noqa: E402
from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402
from inspect_ai.scorer import includes  # noqa: E402

ITEMS = 100


def is_right(skill, number):
    return random.Random(number).random() < skill


def model(skill, crashes=()):
    """It answers a question wrongly at once, and rightly only after a while."""

    async def answer(messages, *_):
        number = int(messages[-1].text.split()[-1])
        if number in crashes:
            raise RuntimeError("the server fell over")
        await asyncio.sleep(0.05 * is_right(skill, number))
        output = ModelOutput.from_content("mock", "yes" if is_right(skill, number) else "no")
        output.usage = ModelUsage(total_tokens=1)  # or Inspect fetches a tokenizer to count them
        return output

    return get_model(f"mockllm/skill-{skill}", custom_outputs=answer, memoize=False)


@task
def quiz(words="Question"):
    """Its samples have no ids of their own."""
    return Task(
        [Sample(f"{words} {number}", target="yes") for number in range(1, ITEMS + 1)], scorer=includes()
    )


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    def run(task, models, **options):
        folder = str(tmp_path_factory.mktemp("logs"))
        settings = {"display": "none", "max_samples": 6, "log_realtime": False, "ctl_server": False}
        logs = inspect_ai.eval(task, models, log_dir=folder, **settings | options)
        return logs if isinstance(models, list) else logs[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("inspect")))
        yield run


@pytest.fixture(scope="module")
def baseline(evaluate):
    return evaluate(quiz(), model(0.2), max_samples=ITEMS).location


@pytest.fixture(scope="module")
def stopped(evaluate, baseline):
    return evaluate(antehoc.stop_early(quiz(), baseline=baseline, history=[EARLIER], margin=0.05), model(0.9))


EARLIER = {number: is_right(0.5, number) for number in range(1, ITEMS + 1)}


def in_a_loop(baseline, skill, crashes=(), **options):
    watch = antehoc.Sequential(baseline=baseline, **options)
    for item in watch:
        watch.add(item, None if int(item) in crashes else is_right(skill, int(item)))
    return watch.result


def figures(result):
    return result.verdict, result.n, round(result.low, 9), round(result.high, 9), result.course.stopped


def test_compare_on_the_stopped_log_is_the_loops_verdict(baseline, stopped, cli):
    expected = in_a_loop(baseline, 0.9, history=[EARLIER], margin=0.05)
    assert stopped.status == "success" and expected.n <= len(stopped.samples) < expected.n + 15 < ITEMS
    for log in (stopped.location, stopped):
        found = antehoc.compare(baseline, log)
        assert figures(found) == figures(expected) and found.rules.bounds == (-0.05, 0.05)
    assert "Stopped early at look" in cli("compare", baseline, stopped.location, "--expect", "SUPERIOR").out


def test_samples_that_were_under_way_at_the_stop_are_no_saving(baseline, stopped):
    found, paid = antehoc.compare(baseline, stopped.location), len(stopped.samples)
    said = f": {ITEMS - paid}% saved, since {paid - found.n} more had already been started."
    assert paid > found.n and said in found.notes[0]
    assert said in stopped.results.early_stopping.metadata["summary"]


def test_in_a_folder_the_stopped_log_is_the_candidate(baseline, stopped, tmp_path):
    shutil.copy(baseline, tmp_path / "b.eval")
    log = stopped.model_copy(update={"eval": stopped.eval.model_copy(update={"model": "mockllm/early"})})
    inspect_ai.log.write_eval_log(log, tmp_path / "a.eval")
    assert antehoc.compare(tmp_path)["mockllm/early"].verdict == "SUPERIOR"


def test_another_margin_is_read_at_the_same_look(baseline, stopped):
    found, planned = (antehoc.compare(baseline, stopped.location, margin=each) for each in (0.99, None))
    assert [each.contrasts[0].decision.qualifier for each in (found, planned)] == ["small", "substantial"]
    assert found.low == planned.low


def test_nothing_else_takes_a_stopped_log_for_a_whole_one(baseline, stopped):
    for misuse in (
        lambda log: antehoc.compare(log, baseline, common=True),
        lambda log: antehoc.compare(baseline, log, common=True),
        lambda log: antehoc.compare(baseline, log, interval="bca"),
        lambda log: antehoc.compare(baseline, log, metric=["includes"], common=True),
        lambda log: antehoc.compare(baseline, baseline, log, common=True),
        lambda log: antehoc.rank(baseline, log, common=True),
        lambda log: antehoc.estimate(log, "mean(includes)", unit="id"),
        lambda log: antehoc.Sequential(baseline=log),
    ):
        with pytest.raises(InputError, match=r"stopped early|took looks"):
            misuse(stopped.location)


def test_models_that_run_at_once_each_take_their_own_looks(evaluate, baseline):
    skills = (0.9, 0.21)
    logs = evaluate(antehoc.stop_early(quiz(), baseline=baseline), list(map(model, skills)), max_tasks=2)
    found = [antehoc.compare(baseline, log.location) for log in logs]
    assert list(map(figures, found)) == [figures(in_a_loop(baseline, skill)) for skill in skills]
    assert [each.course.stopped for each in found] == ["decided", "futile"]


def test_samples_in_error_count_as_stated_and_are_never_passed_over(evaluate, baseline, caplog):
    crashes = set(range(1, ITEMS, 9))
    expected = in_a_loop(baseline, 0.9, crashes, missing=0)
    options = {"fail_on_error": False}
    filled = evaluate(
        antehoc.stop_early(quiz(), baseline=baseline, missing=0), model(0.9, crashes), **options
    )
    assert len(filled.samples) < ITEMS
    assert figures(antehoc.compare(baseline, filled.location)) == figures(expected)

    options |= {"retry_on_error": 1, "max_samples": 50}
    stuck = evaluate(antehoc.stop_early(quiz(), baseline=baseline), model(0.9, crashes), **options)
    assert "one error may cost the whole saving" in caplog.text
    assert len(stuck.samples) == ITEMS
    with pytest.raises(InputError, match="--missing 0"):
        antehoc.compare(baseline, stuck.location)
    assert figures(antehoc.compare(baseline, stuck.location, missing=0)) == figures(expected)


def test_epochs_stop_within_the_first(evaluate, baseline):
    log = evaluate(antehoc.stop_early(quiz(), baseline=baseline), model(0.9), epochs=3, limit=70)
    found = antehoc.compare(baseline, log.location)
    assert (found.verdict, found.course.planned[-3:]) == ("SUPERIOR", (70, 140, 210))
    assert {sample.epoch for sample in log.samples} == {1} and len(log.samples) < 60


def test_epochs_are_averaged_once_every_item_is_in(evaluate, baseline):
    task = antehoc.stop_early(quiz(), baseline=baseline, futility=0)
    log = evaluate(task, model(0.21), epochs=2, limit=20)
    found = antehoc.compare(baseline, log.location)
    assert (found.course.stopped, found.n, len(log.samples)) == ("exhausted", 20, 40)
    assert found.candidate_mean == pytest.approx(log.results.scores[0].metrics["accuracy"].value)


def test_a_task_that_cannot_be_compared_is_refused_before_it_is_paid_for(evaluate, baseline):
    with pytest.raises(InputError, match="other questions"):
        antehoc.stop_early(quiz("Riddle"), baseline=baseline)
    log = evaluate(antehoc.stop_early(quiz(), baseline=baseline), model(0.9), epochs=Epochs(2, "max"))
    assert "needs every epoch" in log.error.message and not log.samples
