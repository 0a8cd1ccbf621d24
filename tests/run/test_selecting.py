"""Tune, select and retrain, from the plan to the audit."""

import runpy
import shutil
from pathlib import Path

import pytest

from antehoc import InputError, Study
from antehoc.record.ledger import read_lines, write_line

VERIFY = runpy.run_path(str(Path(__file__).parents[1] / "audit/verifier.py"))["verify"]
PLAN = """
[[stage]]
name = "tune"
run = "python -S train.py {method} {lr} 0 {out}"
matrix = [{ method = "sgd", lr = [0.01, 0.1, 1] }, { method = "adam", lr = [1e-4, 1e-3, 1e-2] }]

[[stage]]
name = "best"
select = { from = "tune", by = "method", metric = "val_acc", better = "higher" }

[[stage]]
name = "final"
each = "best"
run = "python -S train.py {method} {lr} {seed} {out}"
matrix = { seed = [1, 2, 3] }

[results]
from = "final"
arm = "method"
unit = "seed"
keep = "rate"

[contrast.gain]
value = "mean(adam.acc) - mean(sgd.acc)"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
"""
TRAIN = """
import json, sys
method, lr, seed, out = sys.argv[1:]
scores = {"sgd": {"0.01": 0.7, "0.1": 0.8}, "adam": {"0.0001": 0.6, "0.001": 0.9, "0.01": 0.85}}
score = scores[method].get(lr, float("nan"))
figures = {"val_acc": score, "val_f1": 0.5 if lr == "0.001" else score, "rate": lr + " ran"}
figures["acc"] = score + (method == "adam") * int(seed) / 500
json.dump(figures, open(out + "/metrics.json", "w"))
json.dump({"steps": 10}, open(out + "/counters.json", "w"))
"""


def finished(folder, plan=PLAN, **files):
    folder.mkdir(exist_ok=True)
    for name, text in {"plan.toml": plan, "train.py": TRAIN, **files}.items():
        (folder / name).write_text(text)
    study = Study(folder)
    study.freeze()
    study.run(jobs=2)
    return study


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("tuning"))


@pytest.fixture
def tuned(original, tmp_path):
    return Study(shutil.copytree(original.folder, tmp_path / "copy"))


def rates(study):
    return set(study.rows()[["method", "rate"]].iter_rows())


def forge_choice(study, **members):
    path, lines, head = study.paths.record / "ledger.jsonl", [], ""
    for event, _ in read_lines(path.read_bytes()):
        if event.event == "selected" and event.cell == "best/method=sgd":
            event = event.model_copy(update=members | {"scores": event.scores | members.get("scores", {})})
        line, head = write_line(event, head, 2)
        lines.append(line)
    path.write_bytes(b"".join(lines))


def test_each_method_is_retrained_at_its_best_setting(original, cli):
    assert rates(original) == {("sgd", "0.1 ran"), ("adam", "0.001 ran")}
    answer = cli("audit", original.folder, "--json", "--expect", "SUPERIOR")
    assert (answer.code, answer.json["not_checked"]) == (0, [])
    assert answer.json["contrasts"]["gain"]["value"] == pytest.approx(0.104)
    sgd, _ = answer.json["selections"]["best"]
    assert [(each["values"]["lr"], each["score"]) for each in sgd["trials"]] == [
        (0.1, 0.8),
        (0.01, 0.7),
        (1, None),
    ]
    assert VERIFY(original.folder) == ["gain"]


def test_trials_and_budget_stand_side_by_side(original, cli, tmp_path):
    page = original.report(tmp_path / "report.md").read_text().replace("|", " ").replace("\\", "")
    for text in (page, cli("status", original.folder).out):
        rows = {" ".join(line.split()) for line in text.splitlines()}
        assert {"chosen lr = 0.1 lr = 0.001", "trials 3 3", "with no score 1", "steps 30 30"} <= rows
        assert any(row.startswith("CPU time") for row in rows)


def test_a_paper_can_ask_for_what_was_chosen(original, tmp_path):
    macros = original.report(tmp_path / "results.tex").read_text()
    assert "{tuning.best.sgd.lr}{0.1}" in macros and r"trials & 3 & 3 \\" in macros


def test_audit_fails_another_choice(tuned):
    forge_choice(tuned, chosen="tune/lr=0.01,method=sgd")
    assert "its scores give another choice" in tuned.audit().problems[0]
    with pytest.raises(SystemExit, match="the choice"):
        VERIFY(tuned.folder)


def test_audit_fails_scores_that_the_trials_did_not_write(tuned):
    forge_choice(tuned, chosen="tune/lr=0.01,method=sgd", scores={"tune/lr=0.01,method=sgd": 0.99})
    assert "is recorded as 0.99, but recomputes to 0.7" in tuned.audit().problems[0]
    shutil.rmtree(tuned.paths.work)
    assert any("chose by the scores" in each for each in tuned.audit().not_checked)


def test_amendment_that_changes_a_choice_reruns_what_was_built_on_it_even_if_kept(tuned, edit):
    edit(tuned.paths.plan, "val_acc", "val_f1")
    with pytest.raises(InputError, match="is a selection"):
        tuned.amend("Another metric", keep=["best"])
    tuned.amend("Another metric", keep=["final"])
    status = tuned.run()
    assert rates(tuned) == {("sgd", "0.1 ran"), ("adam", "0.01 ran")}
    assert [stage.attempts for stage in status.stages] == [6, 4, 6 + 3]
    assert (tuned.audit().problems, status.post_hoc, VERIFY(tuned.folder)) == ((), True, ["gain"])


def test_amendment_of_the_analysis_keeps_the_choice_and_the_runs(tuned, edit):
    edit(tuned.paths.plan, 'on = "gain"', 'on = "gain"\nmargin = 0.2')
    tuned.amend("A margin")
    assert [stage.attempts for stage in tuned.run().stages] == [6, 2, 6]


def test_check_and_freeze_object(tmp_path, cli):
    (tmp_path / "plan.toml").write_text(PLAN.replace("0.01, 0.1, 1]", "0.1]"))
    for command in ("check", "freeze", "try"):
        answer = cli(command, tmp_path)
        assert answer.code
        assert "gets 1 trial and" in " ".join(answer.err.split())


def test_try_gives_no_choice_away(tmp_path, cli):
    (tmp_path / "plan.toml").write_text(PLAN)
    (tmp_path / "train.py").write_text(TRAIN)
    answer = cli("try", tmp_path)
    assert (answer.code, "lr =" in answer.out + answer.err) == (0, False)


def test_study_stops_if_no_trial_has_a_score(tmp_path):
    study = finished(tmp_path, PLAN.replace("[0.01, 0.1, 1]", "[1]").replace("1e-4, 1e-3, ", ""))
    found = study.audit()
    assert (found.ok, found.state) == (True, "stopped")
    assert found.reason == 'no trial of "tune" with method = sgd has a val_acc to select by'


@pytest.mark.parametrize(
    ("select", "message"),
    [('"val_ac"', 'did you mean "val_acc"'), ('"val_acc", where = "acc > 1"', "no trial gave a row with")],
)
def test_mistyped_selection_is_an_error_and_chooses_nothing(tuned, edit, select, message):
    edit(tuned.paths.plan, '"val_acc"', select)
    tuned.amend("A slip")
    with pytest.raises(InputError, match=message):
        tuned.run()
    assert tuned.status().selections == {}


BY_ITEM = """
[[stage]]
name = "tune"
call = "stages:tune"
matrix = { size = [1, 2], seed = [1, 2] }
[[stage]]
name = "best"
select = { from = "tune", metric = "loss", better = "lower" }
[[stage]]
name = "refine"
each = "best"
call = "stages:tune"
matrix = { decay = [3, 0] }
[[stage]]
name = "refined"
select = { from = "refine", metric = "loss", better = "lower", unit = "item" }
[[stage]]
name = "final"
each = "refined"
call = "stages:final"
"""
STAGES = """
def tune(context):
    size, seed = context.cell["size"], context.cell.get("seed")
    (context.out / "weights").write_text(str(context.cell))
    luck = {1: -5, 2: 9}.get(seed, 0) * (size == 1)
    return [{"item": item, "loss": size + luck + item + context.cell.get("decay", 0)} for item in range(3)]

def final(context):
    context.fact("given", str(context.cell))
    context.fact("loaded", (context.parent / "weights").read_text())
"""


def test_two_rounds_on_items_and_seeds_hand_on_their_values_and_the_best_folder(tmp_path, edit):
    with pytest.raises(InputError, match=r"stage.best.select: tune/seed=1,size=1 gave 3 rows"):
        finished(tmp_path, BY_ITEM, **{"stages.py": STAGES})
    study = Study(tmp_path)
    edit(study.paths.plan, '"lower" }', '"lower", unit = "item" }')
    study.amend("The rows are items")
    status = study.run()
    assert status.facts == dict.fromkeys(["given", "loaded"], "{'size': 2, 'decay': 0}")
    assert (status.stages[0].attempts, study.audit().problems, VERIFY(study.folder)) == (4, (), [])
