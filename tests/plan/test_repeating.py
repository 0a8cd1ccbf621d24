import numpy as np
import polars as pl
import pytest

import antehoc
from antehoc import InputError
from antehoc.plan.reading import parse_plan

HEAD = 'family = "simultaneous"\n[results]\nfiles = "rows.csv"\narm = "arm"\nunit = "item"\n'
ABLATION = """
[contrast.loss]
value = "mean({arm}.correct) - mean(full.correct)"
each = { arm = ["a", "b", "c", "no-norm"], dataset = ["x", "y", "z"] }

[verdict.matters]
preset = "equivalence"
on = "loss"
better = "higher"
"""


def plan(text):
    return parse_plan((HEAD + text).encode(), "plan.toml")


def test_an_ablation_of_four_arms_on_three_data_sets_is_one_block(tmp_path):
    generator = np.random.default_rng(0)
    rows = [
        (arm, data, item, int(generator.random() < (0.3 if (arm, data) == ("no-norm", "y") else 0.8)))
        for arm in ("full", "a", "b", "c", "no-norm")
        for data in "xyz"
        for item in range(100)
    ]
    pl.DataFrame(rows, ["arm", "dataset", "item", "correct"], orient="row").write_csv(tmp_path / "rows.csv")
    (tmp_path / "plan.toml").write_text(HEAD + ABLATION)
    study = antehoc.Study(tmp_path)
    study.freeze()
    status = study.run()
    assert len(status.verdicts) == 12 and study.audit().ok
    assert [name for name, each in status.verdicts.items() if each.label == "INFERIOR"] == [
        "matters[no-norm, y]"
    ]
    by_hand = antehoc.compare(
        tmp_path / "rows.csv", baseline="full", candidate="no-norm", where="dataset=y", level=1 - 0.05 / 12
    )
    assert status.contrasts["loss[no-norm, y]"].low == pytest.approx(by_hand.low)


def test_metrics_and_slices_are_written_out_under_rules_of_ones_own():
    written = plan("""
[contrast.change]
value = "mean(new.{metric}) - mean(old.{metric})"
where = "split == 'test' or split == 'dev'"
about = "{metric} at level {level}"
each = { metric = ["safe", "pass@1"], level = [1, 2] }

[verdict.holds]
requires = [{ when = "defined(change)", otherwise = "No rows." }]
rules = [{ when = "change.low > -0.02 and change.n > 9", label = "OK" }, { label = "NO" }]

[verdict.all]
rules = [{ when = "`holds[safe, 1]` == 'OK'", label = "SHIP" }, { label = "WAIT" }]
""")
    contrast, verdict = written.contrast["change[pass@1, 2]"], written.verdict["holds[pass@1, 2]"]
    assert contrast.value == "mean(new.`pass@1`) - mean(old.`pass@1`)"
    assert contrast.where == "(split == 'test' or split == 'dev') and level == 2"
    assert contrast.about == "pass@1 at level 2"
    assert list(verdict.conditions().values()) == [
        "defined(`change[pass@1, 2]`)",
        "`change[pass@1, 2]`.low > -0.02 and `change[pass@1, 2]`.n > 9",
    ]
    assert len(written.verdict) == 5
    assert type(written).model_validate(written.model_dump()) == written


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"a", "b"', '"a", "a"', "contrast.loss.each.arm: a value is listed twice"),
        ('["x", "y", "z"]', "[]", "contrast.loss.each.dataset"),
        (
            "each = {",
            "where = \"dataset == '{dataset}'\"\neach = {",
            "contrast.loss.where: leave {dataset} out",
        ),
        ("[verdict", '[contrast."loss[a, x]"]\nvalue = "mean(a.correct)"\n[verdict', "another of this name"),
    ],
)
def test_faults_are_named_by_their_key(old, new, message):
    with pytest.raises(InputError, match=message):
        plan(ABLATION.replace(old, new))
