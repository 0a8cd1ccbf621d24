import numpy as np
import pytest

from antehoc.stats import Design, Quantile, Robustness, robustness, unit_values

ROW = np.arange(24)
ITEM = ROW // 2
NEW, OLD = np.random.default_rng(0).normal(size=(2, 24))
GAINS = (NEW - OLD).reshape(12, 2).mean(axis=1)


@pytest.mark.parametrize("grouping", [{}, {"cluster": ITEM // 3}, {"stratum": ITEM // 9}])
def test_figures_are_about_items_whatever_is_resampled(gain, grouping):
    design = Design(24, item=ITEM, seed=ROW % 2, **grouping)
    found = robustness(gain(NEW, OLD), design)
    assert unit_values(gain(NEW, OLD), design) == pytest.approx(GAINS)
    assert found.not_worse == np.mean(GAINS >= 0)
    assert found.top_share == pytest.approx(GAINS.max() / GAINS[GAINS > 0].sum())
    assert found.worst_leave_one_out == pytest.approx(min(np.delete(GAINS, i).mean() for i in range(12)))


def test_leaving_a_unit_out_keeps_equal_strata_equal(gain):
    design = Design(5, stratum=np.array([0, 0, 1, 1, 1]), equal_strata=True)
    assert robustness(gain([10, 2, 1, 1, 4], [0] * 5), design).worst_leave_one_out == pytest.approx(2)


def test_leaving_a_unit_out_of_an_exact_table_keeps_the_weights(gain):
    design = Design(3, exact=True, weight=np.array([1.0, 3, 4]))
    assert robustness(gain([0, 4, 9], [0] * 3), design).worst_leave_one_out == pytest.approx(3)


def test_a_loss_within_rounding_is_not_worse(gain):
    found = robustness(gain([-1e-9, -1e-7, 0, 0], [0] * 4), Design(4))
    assert (found.not_worse, found.top_share) == (0.75, None)


def test_medians_have_no_gain_for_each_unit(gain):
    statistic = gain([1, 2, 6, 9], [0] * 4, lambda x: Quantile(x, 0.5))
    assert robustness(statistic, Design(4)) == Robustness(worst_leave_one_out=2)
    assert unit_values(statistic, Design(4)) is None


def test_one_unit_cannot_be_left_out(gain):
    assert robustness(gain([2], [1]), Design(1)) == Robustness(1, None, 1)
