import numpy as np
import polars as pl
import pytest

from antehoc.plan.analysis import Analysis
from antehoc.plan.faults import validated
from antehoc.verdict.decision import decide


@pytest.fixture(scope="session")
def long():
    """A long table from one sequence of scores for each arm: `long(new=[…], old=[…])`."""

    def build(**arms):
        frames = [
            pl.DataFrame({"arm": arm, "item": range(len(x)), "x": pl.Series(np.asarray(x, dtype=float))})
            for arm, x in arms.items()
        ]
        return pl.concat(frames)

    return build


@pytest.fixture(scope="session")
def plan():
    """An analysis with the contrast `gain` and the verdict `primary`. Keywords add to it or replace parts."""

    def build(value="mean(new.x) - mean(old.x)", table=(), primary=(), **sections):
        standard = {"preset": "equivalence", "on": "gain", "better": "higher", "null": 0}
        document = {
            "results": {"arm": "arm", "unit": "item", **dict(table)},
            "contrast": {"gain": {"value": value}, **sections.pop("contrast", {})},
            "verdict": {"primary": standard | dict(primary), **sections.pop("verdict", {})},
        }
        return validated(Analysis, document | sections)

    return build


@pytest.fixture(scope="session")
def outcome(plan):
    def build(rows, *value, facts=None, **changes):
        return decide(plan(*value, **changes), {"results": rows}, facts)

    return build
