"""A plan that says what a failed cell means."""

import runpy
import signal
from pathlib import Path

import pytest

from antehoc import Study
from antehoc.record.failures import Failures

VERIFY = runpy.run_path(str(Path(__file__).parents[1] / "audit/verifier.py"))["verify"]
PLAN = """
[[stage]]
name = "train"
run = "sh train.sh {arm} {seed} {out}"
matrix = { arm = ["a", "b"], seed = SEEDS }
on_failure = POLICY
MORE
[results]
from = "SOURCE"
arm = "arm"
unit = "seed"
missing = "drop"

[contrast.gain]
value = "mean(b.score) - mean(a.score)"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
"""
# Each line of the file $FAULTS, such as "a1", fails one attempt at that cell.
TRAIN = """
if [ $1 = a ]; then score=2.$(($2 % 3)); else score=3.$(($2 % 4)); fi
echo "{\\"score\\": $score}" > "$3/metrics.json"
printf 'step,loss\\n1,9\\n2,8\\n3,7\\n4,3\\n5,2\\n6,1\\n' > "$3/curve.csv"
echo $1$2 >> "$FAULTS.seen"
if grep -qx "wait $1$2" "$FAULTS"; then sleep 100; fi
[ $(grep -cx $1$2 "$FAULTS.seen") -gt $(grep -cx $1$2 "$FAULTS") ]
"""
SCORING = '[[stage]]\nname = "score"\neach = "train"\nrun = "cp {in}/metrics.json {out}"'
MISSING = '{ retries = 1, then = "missing" }'


@pytest.fixture
def frozen(tmp_path, monkeypatch):
    def freeze(policy, faults, seeds=4, more="", source="train"):
        (tmp_path / "faults").write_text("".join(f"{each}\n" for each in faults))
        monkeypatch.setenv("FAULTS", str(tmp_path / "faults"))
        plan = PLAN.replace("SEEDS", str(list(range(1, seeds + 1)))).replace("POLICY", policy)
        study = Study(tmp_path / "study")
        study.folder.mkdir()
        study.paths.plan.write_text(plan.replace("MORE", more).replace("SOURCE", source))
        (study.folder / "train.sh").write_text(TRAIN)
        study.freeze()
        return study

    return freeze


def attempts(study, cell="train/arm=a,seed=1"):
    return study.record().history.attempts[cell]


def test_cell_that_recovers_within_its_retries_counts(frozen, cli):
    study = frozen("{ retries = 2 }", ["a1", "a1"])
    assert cli("run", study.folder, "--expect", "SUPERIOR").code == 0
    assert (attempts(study), study.audit().contrasts["gain"].n, VERIFY(study.folder)) == (3, 4, ["gain"])


def test_study_stops_once_the_retries_are_used_up_and_running_again_tries_nothing(frozen):
    study = frozen("{ retries = 1 }", ["a1", "a1"])
    for _ in range(2):
        status = study.run()
        assert (status.state, attempts(study), status.verdicts) == ("stopped", 2, {})
    assert status.reason == "train/arm=a,seed=1 failed, and the plan allows no further retry: exit code 1"
    assert (study.audit().problems, VERIFY(study.folder)) == ((), [])
    study.amend("One more go")
    assert (study.run().state, study.status().post_hoc) == ("decided", True)


@pytest.mark.parametrize(
    ("gives_up", "message"), [(False, "though its retries are used up"), (True, "the plan does not say to")]
)
def test_audit_fails_a_run_that_retried_more_or_less_than_planned(frozen, monkeypatch, gives_up, message):
    study = frozen(MISSING, ["a1", "a1"])
    with monkeypatch.context() as patch:
        patch.setattr(Failures, "is_on_last_try", lambda *_: gives_up)
        assert study.run().state == "decided"
    assert message in study.audit().problems[0]
    with pytest.raises(SystemExit, match="the retries"):
        VERIFY(study.folder)


def test_seed_that_is_missing_in_every_arm_keeps_expect_from_passing(frozen, cli):
    study = frozen(MISSING, ["a1", "a1", "b1", "b1"], more=SCORING, source="score")
    for command in ("run", "run", "audit"):
        answer = cli(command, study.folder, "--expect", "SUPERIOR")
        assert answer.code == 1
        assert "is SUPERIOR, but the dropped units could make it INCONCLUSIVE" in " ".join(answer.err.split())
    assert "Counted as missing" in answer.out
    found = study.audit()
    assert (found.ok, found.not_checked, found.contrasts["gain"].dropped, attempts(study)) == (True, (), 1, 2)
    assert found.stages[1].missing == ("score/arm=a,seed=1", "score/arm=b,seed=1")
    assert not (study.paths.work / "train/arm=a,seed=1").exists()
    assert "with no retry left" in study.report().read_text()
    VERIFY(study.folder)


def test_missing_cell_stays_missing_until_an_amendment_bears_on_it(frozen, edit):
    study = frozen(MISSING, ["a1", "a1"], more=SCORING, source="score")
    study.run()
    edit(study.paths.plan, 'on = "gain"', 'on = "gain"\nmargin = 0.1')
    study.amend("A margin")
    assert [stage.attempts for stage in study.run().stages] == [9, 7]
    edit(study.paths.plan, "retries = 1", "retries = 2")
    study.amend("More retries", keep=["score"])
    status = study.run()
    assert ([stage.attempts for stage in status.stages], status.contrasts["gain"].n) == ([10, 8], 4)
    assert (study.audit().problems, VERIFY(study.folder)) == ((), ["gain"])


def test_stage_that_pools_a_stage_with_gaps_leaves_its_verdict_open(frozen):
    pooling = """[[stage]]
    name = "pool"
    run = "cp {train}/arm={arm},seed={seed}/metrics.json {out}"
    matrix = { arm = ["a", "b"], seed = [2, 3, 4] }"""
    verdict = frozen(MISSING, ["a1", "a1"], more=pooling, source="pool").run().verdicts["primary"]
    assert (verdict.label, "INFERIOR" in verdict.worst_filling) == ("SUPERIOR", True)


def test_gate_counts_a_missing_cell_as_a_failed_run(frozen):
    gate = '[[stage]]\nname = "converged"\ngate = { curves = "train", metric = "loss" }'
    study = frozen(MISSING, ["a1", "a1"], seeds=2, more=gate)
    assert study.run().reason == 'the gate "converged" says HOLD'
    assert study.audit().problems == ()


def test_sequential_stage_goes_on_until_the_gaps_cannot_overturn_it(frozen, tmp_path):
    study = frozen('{ then = "missing" }', [], seeds=16, more='sequential = { over = "seed" }')
    first = study.record().history.turns.order[0]
    (tmp_path / "faults").write_text(f"a{first}\nb{first}\n")
    status = study.run(jobs=2)
    labels = [look.outcome.verdicts["primary"].label for look in status.course.looks]
    assert labels[-2:] == ["SUPERIOR"] * 2
    assert (status.verdicts["primary"].worst_filling, status.contrasts["gain"].dropped) == ((), 1)
    assert study.audit().problems == ()


@pytest.mark.parametrize(("retries", "doubted"), [(0, True), (1, False)])
def test_interrupting_is_no_way_to_more_retries(frozen, start_run, wait_for, tmp_path, retries, doubted):
    study = frozen(f"{{ retries = {retries} }}", ["wait a1"], seeds=2)
    running = start_run(study, "--jobs", 1)
    wait_for((tmp_path / "faults.seen").exists)
    running.send_signal(signal.SIGINT)
    running.wait()
    (tmp_path / "faults").write_text("")
    assert study.run().state == "decided"
    found = study.audit()
    assert (found.ok, any("began afresh" in each for each in found.doubts)) == (True, doubted)
