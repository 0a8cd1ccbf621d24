import numpy as np
import pytest

from antehoc.stats import Design, Mean, Request, Resampling, Statistic, intervals


@pytest.fixture(scope="session")
def interval():
    """The interval of one statistic or aggregate, by default on independent rows."""

    def compute(statistic, method="calibrated", design=None, level=0.95, **resampling):
        if not isinstance(statistic, Statistic):
            statistic = Statistic.of(statistic)
        design = design or Design(len(statistic.aggregates[0].x))
        return intervals([Request(statistic, method, level)], design, Resampling(**resampling))[0]

    return compute


@pytest.fixture(scope="session")
def gain():
    return lambda new, old, kind=Mean: Statistic.difference(
        kind(np.array(new, float)), kind(np.array(old, float))
    )


@pytest.fixture(scope="session")
def ratio():
    def build(top, bottom):
        means = Mean(np.array(top, float)), Mean(np.array(bottom, float))
        return Statistic(means, lambda v: v[0] / v[1], denominators=(lambda v: v[1],))

    return build
