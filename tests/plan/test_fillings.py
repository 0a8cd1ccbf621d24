"""A plan's `missing` must not reward a crash."""

import pytest

from antehoc import InputError, Study
from antehoc.plan.objections import check_objections
from antehoc.plan.reading import parse_plan

PLAN = """
family = "separate"
[results]
files = "{{arm}}.csv"
arm = "arm"
unit = "id"
missing = {missing}
"""
JUDGED = """
[contrast.c{at}]
value = "{value}"
[verdict.v{at}]
preset = "equivalence"
on = "c{at}"
better = "{better}"
"""
LOSS, CORRECT = (
    ("mean(new.loss) - mean(old.loss)", "lower"),
    ("mean(new.correct) - mean(old.correct)", "higher"),
)


def plan(missing, *judged):
    blocks = (JUDGED.format(at=at, value=value, better=better) for at, (value, better) in enumerate(judged))
    return PLAN.format(missing=missing) + "".join(blocks)


def check(text):
    check_objections(parse_plan(text.encode(), "plan.toml"))


def written(folder, missing):
    """The new arm crashes on a quarter of the items."""
    (folder / "plan.toml").write_text(plan(missing, LOSS, CORRECT))
    for arm in ("old", "new"):
        rows = (f"{at},," if arm == "new" and at < 10 else f"{at},{2 + at % 2},1" for at in range(40))
        (folder / f"{arm}.csv").write_text("\n".join(["id,loss,correct", *rows, ""]))
    return Study(folder)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (plan(0, LOSS), "loss"),
        (plan(0, CORRECT, LOSS), "loss"),
        (plan(50, CORRECT, LOSS), "correct"),
        (plan(1, CORRECT), "correct"),
        (plan(0, ("mean(old.loss) - mean(new.loss)", "higher")), "loss"),
        (plan(0, ("median(new.wait) / median(old.wait)", "lower")), "wait"),
        (plan(0, ("mean(new.logprob) - mean(old.logprob)", "higher")), "logprob"),
        (plan("10\nscale = [1, 10]", ("mean(new.grade) - mean(old.grade)", "higher")), "grade"),
        (plan(0) + '[ranking.r]\nvalue = "mean({arm}.wait)"\nbetter = "lower"\narms = ["a", "b"]', "wait"),
    ],
)
def test_a_good_score_for_gaps_is_refused(text, column):
    with pytest.raises(InputError, match=f'plan.toml, results.missing: .* in "{column}", which rewards it'):
        check(text)


@pytest.mark.parametrize(
    "text",
    [
        plan(0, CORRECT),
        plan(50, LOSS),
        plan('"drop"', LOSS),
        plan("{ loss = 0 }", LOSS),
        plan(0, ("mean(1 - new.x) - mean(1 - old.x)", "lower")),
        plan(0, ("mean(old.correct) - mean(new.correct)", "lower")),
        plan(0, CORRECT) + '[contrast.described]\nvalue = "mean(new.tokens)"',
    ],
)
def test_a_bad_score_or_a_named_one_is_not(text):
    check(text)


def test_check_and_freeze_refuse_it(cli, tmp_path):
    written(tmp_path, 0)
    for command in ("check", "freeze"):
        answer = cli(command, tmp_path)
        assert answer.code == 2 and "missing = { loss = SCORE }" in answer.err


def test_a_stored_plan_that_rewarded_gaps_audits_and_is_in_doubt(cli, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("antehoc.record.survey.check_objections", lambda plan: None)
        written(tmp_path, 0).freeze(by="The lab")
    assert Study(tmp_path).run(quiet=True).verdicts["v0"].label == "SUPERIOR"
    assert cli("audit", tmp_path).code == 0
    answer = cli("audit", tmp_path, "--expect", "v0=SUPERIOR")
    assert answer.code == 1 and 'a gap in "loss" counts as 0' in answer.err


def test_each_column_gets_its_own_score(tmp_path):
    study = written(tmp_path, "{ loss = 10.5, correct = 0 }")
    study.freeze(by="The lab")
    found = study.run(quiet=True).contrasts
    assert (found["c0"].value, found["c1"].value) == pytest.approx((8 / 4, -1 / 4))
    assert study.audit().ok and not study.audit().doubts
    assert "10.5 for loss and 0 for correct" in study.report(tmp_path / "report.md").read_text()


def test_an_audit_is_not_simply_true(tmp_path):
    study = written(tmp_path, '"drop"')
    study.freeze(by="The lab")
    with pytest.raises(TypeError, match=r"audit\.ok"):
        assert study.audit()


def test_a_gap_in_a_column_that_has_no_score_is_refused(tmp_path):
    study = written(tmp_path, "{ correct = 0 }")
    study.freeze(by="The lab")
    with pytest.raises(InputError, match='"new" has no score for 10 of 40'):
        study.run(quiet=True)


def test_a_misspelt_column_is_refused():
    with pytest.raises(InputError, match='no contrast reads "los"; did you mean "loss"'):
        check(plan("{ los = 9 }", LOSS))
