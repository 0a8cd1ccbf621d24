"""Rollbacks, restarts and closing evaluations, which are read alike in every format."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import antehoc
from antehoc.inputs.training.attempts import curves
from antehoc.inputs.training.series import Points


def kept(steps, values=None, restart=None, metric="val_loss"):
    points = Points(np.array(values or range(1, len(steps) + 1), dtype=float), np.array(steps, dtype=float))
    return [series.values.tolist() for series in curves(metric, points, restart)]


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(2, 6)), max_size=5))
@example([(1.0, 2)] * 2)
@example([(1.0, 2)] * 3)
def test_a_run_keeps_the_history_of_the_checkpoint_that_it_resumed_from(resumptions):
    history, logged = [], []
    for share, length in [(0, 4), *resumptions]:
        del history[max(1, int(share * (len(history) - 1))) :]
        for _ in range(length):
            history.append(len(logged) + 1)
            logged.append(10 * len(history))
    if np.count_nonzero(np.diff(logged) == 0) <= 2:
        assert kept(logged) == [history]
    else:  # two processes that log under one name look the same
        with pytest.raises(antehoc.InputError, match="several values"):
            kept(logged)
        assert kept(logged, restart="retry") == [history]


@pytest.mark.parametrize(
    ("restart", "expected"),
    [("retry", [[4, 5, 6]]), ("phase", [[1, 2, 3, 4, 5, 6]]), ("run", [[1, 2, 3], [4, 5, 6]])],
)
def test_steps_that_start_again_need_an_option(restart, expected):
    with pytest.raises(
        antehoc.InputError, match=f"starts again from step 0 after step 2.*--restart {restart}"
    ):
        kept([0, 1, 2, 0, 1, 2])
    assert kept([0, 1, 2, 0, 1, 2], restart=restart) == expected


@pytest.mark.parametrize(
    ("restart", "expected"),
    [("retry", [[2, 4, 6]]), ("phase", [[1, 2, 3, 4, 5, 6]]), ("run", [[1, 3, 5], [2, 4, 6]])],
)
def test_so_do_several_values_at_each_step(restart, expected):
    with pytest.raises(antehoc.InputError, match=f"several values.*--restart {restart}"):
        kept([0, 0, 1, 1, 2, 2])
    assert kept([0, 0, 1, 1, 2, 2], restart=restart) == expected


@pytest.mark.parametrize(
    ("steps", "values", "expected"),
    [
        ([1, 2, 3, 3], [3, 2, 4, 1], [3, 2, 4]),
        ([1, 2, 3, 3, 3], [3, 2, math.inf, 2, 1], [3, 2, math.inf]),
        ([1, 2, 3, 3], [3, 2, 1, math.inf], [3, 2, math.inf]),
        ([9, 19, 29, 30], [3, 2, 4, 2.1], [3, 2, 4]),  # Lightning's validate()
        ([10, 20, 30, 35], [3, 2, 4, 2], [3, 2, 4]),
        ([1, 2, 3, 0], [3, 2, 4, 2], [3, 2, 4]),  # logged without a step
        ([1, 2, 3, 4, 2], [3, 2, 4, 5, 2], [3, 2, 4, 5]),
        ([1, 2, 3, 4], [3, 0.2345678, 4, 0.2345678], [3, 0.2345678, 4]),
        # These are no closing evaluations.
        ([1, 2, 3, 4], [3, 0.23, 4, 0.23], [3, 0.23, 4, 0.23]),
        ([1, 2, 3, 4], [3, 0.69140625, 4, 0.69140625], [3, 0.69140625, 4, 0.69140625]),
        ([9, 19, 29, 30], [3, 2, 1, 9], [3, 2, 1, 9]),
        ([10, 20, 30, 35], [3, 2, 4, 1], [3, 2, 4, 1]),
        ([1, 2, 3, 4, 2], [4, 3, 2, 1, 9], [4, 9]),
        ([0, 0, 1, 2], [9, 3, 2, 1], [3, 2, 1]),
        ([1, 1, 2, 2, 3, 3], [3, 3, 2, 2, 1, 1], [3, 2, 1]),
        ([0, 1, 3, 2, 4, 5, 6], [0, 1, 3, 2, 4, 5, 6], [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_only_points_that_training_led_to_are_kept(steps, values, expected):
    assert kept(steps, values) == [expected]


def test_taking_the_last_value_of_each_step_does_not_overwrite_a_final_nan():
    assert kept([0, 0, 1, 1, 2, 2], [1, 2, 3, 4, math.inf, 6], "retry") == [[2, 4, math.inf]]


def test_a_restart_cannot_hide_a_nan(write, cli):
    rows = [*enumerate([3, 4, "nan"]), *enumerate([6, 5, 4, 3, 2, 1])]
    path = write("log.csv", "epoch,val_loss\n" + "".join(f"{epoch},{loss}\n" for epoch, loss in rows))
    codes = [cli("gate", path, "--restart", restart).code for restart in ("retry", "phase", "run")]
    assert (cli("gate", path).code, codes) == (2, [0, 1, 1])


@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from([1, 2, 0.1234567, math.nan])), max_size=12))
def test_any_points_give_curves_in_step_order(logged):
    steps, values = np.array(logged, dtype=float).reshape(-1, 2).T
    for restart in ("retry", "phase", "run"):
        for series in curves("loss", Points(values, steps), restart):
            assert (np.diff(series.steps) > 0).all()
            assert len(series.steps) == len(series.values)
