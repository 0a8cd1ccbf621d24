"""Adding a contrast to a plan moves no other."""

import numpy as np
import polars as pl
import pytest

from antehoc.plan.analysis import Analysis
from antehoc.verdict.decision import decide

DESIGNS = {
    "plain": {"unit": "item", "where": "seed == 0"},
    "averaged": {"unit": "item", "average_over": "seed"},
    "crossed": {"unit": ["item", "seed"]},
    "clustered": {"unit": "item", "average_over": "seed", "cluster": "group"},
}
OTHERS = ["mean(c.right) - mean(a.right)", "median(b.cost) - median(a.cost)", "mean(c.cost) / mean(b.cost)"]


def rows(missing):
    luck = np.random.default_rng(0)
    grid = pl.DataFrame({"arm": ["a", "b", "c"]})
    for name, size in (("item", 300), ("seed", 3)):
        grid = grid.join(pl.DataFrame({name: range(size)}), how="cross")
    table = grid.with_columns(
        group=pl.col("item") // 5,
        right=luck.integers(0, 2, grid.height),
        cost=luck.lognormal(size=grid.height),
    )
    if missing == "refuse":
        return table
    # Arm c lacks some items and has others of its own, and some costs are blank.
    item = pl.col("item") + 20 * (pl.col("arm") == "c")
    return table.with_columns(item=item, group=item // 5, cost=pl.when(pl.col("item") % 9 > 0).then("cost"))


@pytest.mark.parametrize("missing", ["refuse", "drop", 1])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("value", "inference"),
    [
        ("mean(b.right) - mean(a.right)", {}),
        ("mean(b.right) - mean(a.right)", {"interval": "percentile"}),
        ("mean(b.right) / mean(a.right)", {"interval": "bca", "draws": "numpy"}),
        ("iqm(b.cost) - iqm(a.cost)", {}),
    ],
)
def test_contrast_is_the_same_alone_and_among_others(value, inference, design, missing):
    def estimate(values):
        analysis = Analysis.model_validate(
            {
                "results": {"arm": "arm", "missing": missing, **DESIGNS[design]},
                "contrast": {name: {"value": each} for name, each in values.items()},
                "inference": {"resamples": 200, **inference},
            }
        )
        return decide(analysis, {"results": rows(missing)}).contrasts["ours"]

    alone = estimate({"ours": value})
    among = estimate({f"other{number}": each for number, each in enumerate(OTHERS)} | {"ours": value})
    assert (among.n, among.dropped) == (alone.n, alone.dropped)
    assert (among.value, among.low, among.high) == pytest.approx(
        (alone.value, alone.low, alone.high), rel=1e-12
    )
