import json
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import antehoc
from antehoc.gating.cutoff_files import write_calibration


def runs_scoring(scores):
    return {f"run {index}": [1] * 5 + [1 - score] * 5 for index, score in enumerate(scores)}


def percentile(scores, level):
    return statistics.quantiles(scores, n=100, method="inclusive")[level - 1]


@given(
    st.lists(st.integers(-20, 900).filter(bool).map(lambda n: n / 1024), min_size=3, max_size=30, unique=True)
)
def test_cutoffs_and_leave_one_out_match_a_direct_computation(scores):
    calibration = antehoc.calibrate(runs_scoring(scores))
    assert calibration.cutoffs.passing == pytest.approx(max(0, percentile(scores, 10)))
    assert calibration.cutoffs.warning == pytest.approx(max(0, percentile(scores, 5)))
    assert calibration.distribution["sd"] == pytest.approx(statistics.stdev(scores))
    for score, status in zip(scores, calibration.left_out, strict=True):
        others = [other for other in scores if other != score]
        warning, passing = (max(0, percentile(others, level)) for level in (5, 10))
        assert status == ("FAIL" if score < warning else "WARNING" if score < passing else "PASS")


def test_rates_and_the_chance_of_holding_a_healthy_set():
    scores = [-0.02, -0.01, 0.001, *np.linspace(0.01, 0.1, 18), 0.9]
    calibration = antehoc.calibrate(runs_scoring(scores))
    rates = calibration.backtest
    assert (rates.passed, rates.not_failed, rates.false_alarms) == (19 / 22, 20 / 22, 2 / 22)
    assert calibration.chance_held == pytest.approx(1 - (20 / 22) ** 9)
    assert calibration.halving_rejects == 21
    assert calibration.worsened == ["run 0", "run 1"]
    lenient = antehoc.calibrate(runs_scoring(scores), max_failed=1, set_size=2)
    assert lenient.chance_held == pytest.approx((2 / 22) ** 2)


def test_short_and_broken_runs_are_skipped_with_the_reason():
    runs = runs_scoring([0.1, 0.2]) | {"short": [2] * 9, "broken": [np.nan] * 10, "negative": [-1, -2] * 5}
    reasons = [skip.reason for skip in antehoc.calibrate(runs).skipped]
    assert all(cause in reason for cause, reason in zip(("few", "NaN", "--signed"), reasons, strict=True))
    with pytest.raises(antehoc.InputError, match="at least 2 finished runs"):
        antehoc.calibrate(runs_scoring([0.1]))


def test_a_run_that_blew_up_leaves_the_figures_finite():
    document = antehoc.calibrate(runs_scoring([0.1, 0.2, -1e300])).to_json()
    assert json.loads(json.dumps(document, allow_nan=False))["distribution"]["sd"] > 1e299


def test_writing_replaces_only_an_earlier_calibration(tmp_path):
    calibration = antehoc.calibrate({"=1+1": [2] * 10, "b": [3] * 10})
    write_calibration(calibration, tmp_path)
    _, table = write_calibration(calibration, tmp_path)
    assert table.read_text().splitlines()[1].startswith("'=1+1,")
    table.write_text("my,notes\n")
    with pytest.raises(antehoc.InputError, match="will not replace"):
        write_calibration(calibration, tmp_path)
    assert table.read_text() == "my,notes\n"
