"""An accent is one character when typed, and two in the file names that macOS writes."""

import itertools
import unicodedata

import pytest

from antehoc import compare, estimate

FORMS = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
PLAN = """
title = "T"
[results]
files = "{{arm}}.csv"
arm = "arm"
unit = "id"
[contrast.gain]
value = "mean(`{}`.score) - mean(old.score)"
[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
margin = 0.01
"""


@pytest.mark.parametrize(("saved", "typed"), list(itertools.permutations(FORMS)))
def test_an_arm_matches_in_either_unicode_form(cli, tmp_path, saved, typed):
    (tmp_path / "plan.toml").write_text(PLAN.format(typed), encoding="utf-8")
    cli("freeze", tmp_path, "--by", "The lab")
    (tmp_path / "old.csv").write_text("id,score\n1,0\n2,0\n3,0\n4,1\n")
    (tmp_path / f"{saved}.csv").write_text("id,score\n1,1\n2,1\n3,0\n4,1\n")
    assert cli("run", tmp_path, "--json").json["contrasts"]["gain"]["value"] == 0.5
    assert cli("audit", tmp_path).code == 0
    assert compare(tmp_path / "old.csv", tmp_path / f"{saved}.csv", baseline=typed).value == -0.5


def test_both_forms_in_one_table_are_one_arm():
    arms = ["old", "old", *FORMS]
    rows = {"arm": arms, "id": [1, 2, 1, 2], "score": [0.1, 0.3, 0.5, 0.9]}
    records = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    value = f"mean(`{FORMS[1]}`.score) - mean(old.score)"
    assert estimate(records, value, arm="arm", unit="id").value == pytest.approx(0.5)
    assert compare(records, baseline="old").value == pytest.approx(0.5)
