"""The files in fixtures/evalplus were written by EvalPlus, and printed.json holds its own figures."""

import json
from pathlib import Path

import pytest

from antehoc import InputError, compare, read_rows

FILES = Path(__file__).parent / "fixtures" / "evalplus"
PRINTED = json.loads((FILES / "printed.json").read_text())
OLD, NEW, BASE_ONLY = (FILES / f"{run}_eval_results.json" for run in PRINTED)


@pytest.mark.parametrize("run", PRINTED)
def test_the_mean_is_the_pass_at_1_that_evalplus_prints(run):
    rows = read_rows(FILES / f"{run}_eval_results.json")
    assert {name: rows[name].mean() for name in PRINTED[run]} == pytest.approx(PRINTED[run], abs=5e-4)


def test_a_task_is_one_unit_however_many_samples_it_has(cli):
    (contrast,) = cli("compare", OLD, NEW, "--metric", "plus_status", "--json").json["contrasts"]
    assert (contrast["n"], contrast["value"]) == (6, pytest.approx((14 - 6) / 18))


def test_extra_tests_that_were_not_run_are_not_failures():
    with pytest.raises(InputError, match="--base-only"):
        compare(BASE_ONLY, NEW, metric="plus_status")


def test_another_release_of_the_data_set_is_refused(tmp_path):
    (tmp_path / "mini.json").write_text(json.dumps(json.loads(NEW.read_text()) | {"hash": "0"}))
    with pytest.raises(InputError, match="different question"):
        compare(OLD, tmp_path / "mini.json", metric="plus_status")
