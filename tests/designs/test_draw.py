from collections import Counter

import polars as pl
import pytest

from antehoc import InputError, compare, draw

ROWS = pl.DataFrame(
    {
        "system": system,
        "item": item,
        "task": item % 4 == 0,
        "passage": item // 5,
        "human": None,
        "gpt4": item % step,
    }
    for system, step in (("old", 3), ("new", 4))
    for item in range(200)
)


def items(count, rows=ROWS, **keywords):
    return [int(unit["item"]) for unit in draw(rows, count=count, judge="gpt4", **keywords)]


def test_a_draw_depends_on_the_seed_alone_and_can_be_extended(cli, tmp_path):
    assert items(30) == items(60, ROWS.reverse())[:30] != items(30, seed=1)
    ROWS.write_csv(path := tmp_path / "graded.csv")
    assert cli("draw", path, "--judge", "gpt4", "--count", 30).out.split() == ["item", *map(str, items(30))]


def test_strata_are_drawn_in_proportion_and_clusters_whole():
    assert Counter(item % 4 == 0 for item in items(40, strata="task")) == {True: 10, False: 30}
    chosen = items(48, cluster="passage")
    assert list(Counter(item // 5 for item in chosen).values()) == [5] * 10
    labelled = ROWS.with_columns(human=pl.when(pl.col("item").is_in(chosen)).then("gpt4"))
    [found] = compare(labelled, metric="human", judge="gpt4", cluster="passage")
    assert found.estimate.judge.labelled == 50


def test_only_units_that_every_system_has_are_drawn():
    assert 0 not in items(199, ROWS[1:])
    with pytest.raises(InputError, match="share only 199 units"):
        items(200, ROWS[1:])
