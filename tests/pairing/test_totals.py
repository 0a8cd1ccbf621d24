import polars as pl
import pytest

import antehoc

SCORES = {"old": [0.2, 0.4, 0.3, 0.7], "new": [0.3, 0.6, 0.6, 0.9]}  # means 0.4 and 0.6


def long_table(**extra):
    """Four items for each model, and then a row for each keyword, which gives both models' scores."""
    return pl.DataFrame(
        {"model": model, "item": item, "acc": score}
        for at, (model, scores) in enumerate(SCORES.items())
        for item, score in [*zip("abcd", scores, strict=True), *((k, v[at]) for k, v in extra.items())]
    )


@pytest.mark.parametrize("order", ["model", "item"])
@pytest.mark.parametrize(
    "totals", [{"Average": (0.4, 0.6)}, {"Total": (1.6, 2.4)}, {"mean": (0.4, 0.6), "std": (0.22, 0.24)}]
)
def test_each_models_totals_are_no_items(tmp_path, totals, order):
    rows = long_table(**totals).sort(order, maintain_order=True)
    rows.write_csv(path := tmp_path / "all.csv")
    clean = antehoc.compare(long_table())
    for given in (rows, path):
        compared = antehoc.compare(given)
        estimated = antehoc.estimate(given, "mean(new.acc) - mean(old.acc)", arm="model", unit="item")
        assert any("sum up the others" in note for note in compared.notes)
        for found in (compared, estimated):
            assert (found.n, found.value, found.low) == (4, pytest.approx(0.2), clean.low)


def test_a_mean_among_scores_by_id_is_no_item():
    old, new = ({**dict(enumerate(scores)), "mean": sum(scores) / 4} for scores in SCORES.values())
    assert antehoc.compare(old, new).n == 4


def test_an_item_named_like_a_total_is_kept_unless_it_comes_last():
    assert antehoc.compare(long_table(sum=(0.9, 0.1), tan=(0.5, 0.5))).n == 6
    with pytest.raises(antehoc.InputError, match='closing rows "sum" look like totals'):
        antehoc.compare(long_table(sum=(0.9, 0.1)))


def test_totals_that_a_condition_leaves_out_are_not_checked():
    rows, gain = long_table(Average=(0.9, 0.1)), "mean(new.acc) - mean(old.acc)"
    assert antehoc.estimate(rows, gain, arm="model", unit="item", where="item != 'Average'").n == 4


def test_a_plans_files_lose_their_totals(tmp_path):
    long_table(Average=(0.4, 0.6)).rename({"item": "task"}).write_csv(tmp_path / "all.csv")
    (tmp_path / "plan.toml").write_text(
        'title = "Totals"\nhypothesis = "New is better."\n'
        '[results]\nfiles = "all.csv"\narm = "model"\nunit = "item"\nrename = { task = "item" }\n'
        '[contrast.gain]\nvalue = "mean(new.acc) - mean(old.acc)"\n'
        '[verdict.primary]\npreset = "equivalence"\non = "gain"\nbetter = "higher"\n'
    )
    study = antehoc.Study(tmp_path)
    study.freeze(by="The lab")
    assert study.run(quiet=True).contrasts["gain"].n == 4
    assert study.audit().ok
