import numpy as np
import pytest

from antehoc.stats import Design, Mean, Statistic
from antehoc.stats.pairwise import pair_tests
from antehoc.stats.stepdown import RankRanges


def one_sided(first_second, first_third, second_third):
    return np.array([[1, first_second, first_third], [1, 1, second_third], [1, 1, 1]])


def test_each_rejection_eases_the_next():
    assert RankRanges.of(one_sided(0.024, 0.008, 0.012), 0.95).separated == 3
    assert RankRanges.of(one_sided(0.013, 0.008, 0.013), 0.95).separated == 1
    assert RankRanges.of(one_sided(0.009, 0.009, 0.009), 0.95).separated == 0


def test_two_systems_are_told_apart_at_the_two_sided_level():
    for p, apart in ((0.026, False), (0.024, True)):
        ranges = RankRanges.of(np.array([[1, p], [1, 1]]), 0.95)
        assert (ranges.separated, ranges.could_be_best.tolist()) == (apart, [True, not apart])


def test_the_set_of_the_best_is_sharper_than_the_ranges():
    ranges = RankRanges.of(one_sided(0.4, 0.012, 0.3), 0.95)
    assert ranges.low.tolist() == [1, 1, 1]
    assert ranges.could_be_best.tolist() == [True, True, False]


@pytest.mark.parametrize("trials", [1, 5])
def test_equal_systems_are_seldom_separated(trials):
    generator, held, kept = np.random.default_rng(0), [], []
    for _ in range(400):
        scores = generator.binomial(trials, generator.random(100), (8, 100)) / trials
        ranges = RankRanges.of(pair_tests([Statistic.of(Mean(x)) for x in scores], Design(100)).p, 0.95)
        held.append(not ranges.separated)
        kept.append(ranges.could_be_best[0])
    assert min(np.mean(held), np.mean(kept)) >= 0.94
