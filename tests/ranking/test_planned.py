import json

import numpy as np
import polars as pl
import pytest

import antehoc
from antehoc import InputError

RANKING = '[ranking.board]\nvalue = "mean({arm}.score)"\nbetter = "higher"\n'
FILES = '[results]\nfiles = "rows.csv"\narm = "arm"\nunit = "item"\n'


def study_of(folder, plan):
    generator = np.random.default_rng(0)
    rows = [
        (arm, item, "even" if item % 2 == 0 else "odd", generator.normal(skill), 10 - skill)
        for skill, arm in enumerate(["small", "gpt-4o", "large"])
        for item in range(60)
    ]
    pl.DataFrame(rows, ["arm", "item", "half", "score", "price"], orient="row").write_csv(folder / "rows.csv")
    (folder / "plan.toml").write_text(plan)
    return antehoc.Study(folder)


def test_a_frozen_ranking_is_that_of_rank_and_audits(tmp_path, cli):
    arms = 'arms = ["small", "gpt-4o", "large"]\n'
    halves = RANKING.replace("board", "half") + arms + 'each = { half = ["even", "odd"] }\n'
    study = study_of(tmp_path, FILES + RANKING + arms + 'cost = "mean({arm}.price)"\n' + halves)
    study.freeze()
    found = study.run().rankings
    assert found["board"] == antehoc.rank(tmp_path / "rows.csv", metric="score", cost="price").ranks
    assert found["half[odd]"] == antehoc.rank(tmp_path / "rows.csv", metric="score", by="half").slices["odd"]
    audited = cli("audit", tmp_path)
    assert audited.code == 0 and "large is the best." in audited.out and "Descriptive" not in audited.out
    assert cli("report", tmp_path).code == 0
    assert "large is the best." in (tmp_path / "report.html").read_text()
    recorded = json.loads((tmp_path / "record/v1/outcome.json").read_text())
    assert recorded["outcome"]["rankings"]["board"]["separated"] == 3


def test_the_arms_default_to_the_stage_matrix(study):
    planned = study(after=RANKING + "[rehearsal]\nunits = 30\nsd = 0.1\neffect = 0.5\nsimulations = 100")
    planned.freeze()
    assert [(each.name, each.rank_high) for each in planned.run().rankings["board"].systems] == [
        ("b", 1),
        ("a", 2),
    ]
    assert planned.audit().ok


def test_dropped_units_are_counted_beside_the_ranking(tmp_path, cli):
    study = study_of(tmp_path, FILES + 'missing = "drop"\n' + RANKING + 'arms = ["small", "large"]')
    pl.read_csv(tmp_path / "rows.csv")[2:].write_csv(tmp_path / "rows.csv")
    study.freeze()
    assert "on 58 units (2 more were dropped)" in cli("run", tmp_path).out


def test_an_absent_optional_arm_is_left_out(tmp_path):
    study = study_of(
        tmp_path, FILES + 'optional_arms = ["huge"]\n' + RANKING + 'arms = ["huge", "small", "large"]'
    )
    study.freeze()
    assert [each.name for each in study.run().rankings["board"].systems] == ["large", "small"]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (RANKING, "ranking.board.arms: list the arms"),
        (RANKING.replace("{arm}.", ""), "ranking.board.value: write {arm}"),
        (RANKING.replace("mean", "maen") + 'arms = ["a", "b"]', 'no function "maen"'),
        (RANKING + 'arms = ["a", "a"]', "named twice"),
    ],
)
def test_faults_are_named_by_their_key(tmp_path, block, message):
    with pytest.raises(InputError, match=message):
        study_of(tmp_path, FILES + block).check()
