"""An accent is one character when typed, and two in the file names that macOS writes."""

import itertools
import unicodedata

import pytest

from antehoc import InputError, compare, estimate, rank
from antehoc.inputs.reading import read_files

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


def records(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def test_items_pair_across_forms_and_are_not_filled_in_as_missing():
    old, new = ({f"{form}.png": 1, "tea.png": 0, "milk.png": 1} for form in FORMS)
    result = compare(old, new, missing=0)
    assert (result.n, result.value) == (3, 0)


def test_tokens_that_differ_only_in_form_stay_two_items():
    old, new = (dict(zip([*FORMS, "tea"], scores, strict=True)) for scores in ([0, 1, 0], [1, 1, 1]))
    assert compare(old, new).n == 3


@pytest.mark.parametrize("typed", FORMS)
def test_a_filter_keeps_the_rows_of_both_forms(typed):
    rows = records(id=[1, 2, 3] * 2, arm=[*"aaabbb"], shop=[*FORMS, "bar"] * 2, score=[0, 0, 0, 1, 0, 1])
    value = "mean(b.score) - mean(a.score)"
    assert estimate(rows, value, arm="arm", unit="id", where=f"shop == '{typed}'").value == 0.5
    assert compare(rows, baseline="a", where=f"shop={typed}").value == 0.5


@pytest.mark.parametrize(("saved", "typed"), list(itertools.permutations(FORMS)))
def test_a_system_is_found_by_the_end_of_its_name_in_either_form(saved, typed):
    assert compare({"old": [0, 0, 0, 1], f"lab/{saved}": [1, 1, 0, 1]}, baseline=typed).value == -0.5


def test_a_class_is_the_same_in_either_form():
    labels, predicted = ([form, "tea"] * 3 for form in FORMS)
    assert compare(["tea"] * 6, predicted, metric="accuracy", reference=labels).candidate_mean == 1


@pytest.mark.parametrize("typed", FORMS)
def test_votes_in_both_forms_are_for_one_system(typed):
    votes = {"left": FORMS * 2, "right": ["tea"] * 4, "winner": [FORMS[1], FORMS[0], FORMS[0], "tea"]}
    best, worst = rank(votes, systems=[typed, "tea"])
    assert (best.name, best.value / worst.value) == (typed, pytest.approx(3))


@pytest.mark.parametrize("slip", ["TEA", "tea.", "\uff54ea"])
def test_votes_for_a_mistyped_name_are_refused(slip):
    with pytest.raises(InputError, match="differ only in case"):
        rank({"left": ["tea", slip], "right": ["milk"] * 2, "winner": ["left", "right"]})


def test_a_path_agrees_with_a_column_in_the_other_form(tmp_path):
    (tmp_path / f"{FORMS[1]}.csv").write_text(f"arm,id,score\n{FORMS[0]},1,0\n", encoding="utf-8")
    ((_, source),) = read_files("{arm}.csv", tmp_path)
    assert source.rows.height == 1


def test_a_price_is_found_in_either_form():
    board = rank({FORMS[1]: [1, 1, 0], "tea": [0, 1, 0]}, cost={FORMS[1]: 2, "tea": 1})
    assert board[FORMS[0]].cost == 2
