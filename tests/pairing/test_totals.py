import shlex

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


RIGHT = {"old": [1, 0, 0, 1, 0, 0, 1, 0], "new": [1, 1, 0, 1, 1, 0, 1, 1]}
NUMBERED, NAMED = [f"q{n}" for n in range(8)], ["add", "sub", "mul", "div", "pow", "abs", "neg", "exp"]


def saved(folder, ids, footer, scores=RIGHT):
    """A file for each system. The footer may name its `sum`, `mean` and `percent`."""
    for name, right in scores.items():
        rows = "".join(f"{item},{score}\n" for item, score in zip(ids, right, strict=True))
        closing = footer.format(sum=sum(right), mean=sum(right) / 8, percent=sum(right) / 0.08)
        (folder / f"{name}.csv").write_text(f"task,correct\n{rows}{closing}")
    return [folder / f"{name}.csv" for name in scores]


@pytest.mark.parametrize(
    "footer",
    [
        "Average,{percent}%\n",
        "Average,{percent}\n",
        "Total,{sum}\nMean,{mean}\nStd dev,0.5\n",
        "Min,0\nMax,1\nMean,{mean}\n",
    ],
)
def test_a_footer_in_per_cent_or_of_several_rows_is_no_item(tmp_path, footer):
    result = antehoc.compare(*saved(tmp_path, NUMBERED, footer))
    assert (result.n, result.value) == (8, 3 / 8)


@pytest.mark.parametrize("ids", [NUMBERED, NAMED])
@pytest.mark.parametrize(
    "footer", ["Accuracy,{mean}\n", "Gesamt,{sum}\n", "Total,{sum}\nItems,8\nPass rate,{percent}\n"]
)
def test_totals_under_any_other_name_are_asked_about(tmp_path, ids, footer):
    files, labels = saved(tmp_path, ids, footer), [line.split(",")[0] for line in footer.splitlines()]
    with pytest.raises(antehoc.InputError, match="seem to sum up the rows above") as refusal:
        antehoc.compare(*files)
    assert all(f'"{label}"' in str(refusal.value) for label in labels)
    result = antehoc.compare(*files, totals=labels)
    assert (result.n, result.value) == (8, 3 / 8)


@pytest.mark.parametrize("new", [RIGHT["new"], [1] * 8])
def test_a_files_last_item_called_sum_is_settled_by_totals(tmp_path, cli, new):
    files = saved(tmp_path, [*NAMED[:7], "sum"], "", RIGHT | {"new": new})
    assert "--totals none" in cli("compare", *files).err
    assert cli("compare", *files, "--totals", "none", "--json").json["contrasts"][0]["n"] == 8


def test_a_total_that_does_not_add_up_is_refused_without_a_unit_too(tmp_path):
    old, _ = saved(tmp_path, NUMBERED, "Total,17\n")
    with pytest.raises(antehoc.InputError, match="look like totals"):
        antehoc.estimate(old, "mean(correct)")
    assert antehoc.estimate(old, "mean(correct)", totals=["Total"]).value == 3 / 8


def test_the_advice_for_several_totals_can_be_typed(tmp_path, cli):
    files = saved(tmp_path, NUMBERED, "Items,8\nPass rate,{mean}\n")
    advice = " ".join(cli("compare", *files).err.split()).partition("add ")[2].partition(". If")[0]
    assert cli("compare", *files, *shlex.split(advice), "--json").json["contrasts"][0]["n"] == 8


HALVES = {"old": [0.2, 0.4, 0.3, 0.3, 0.1, 0.5, 0.2, 2.0], "new": [0.3, 0.6, 0.6, 0.4, 0.2, 0.5, 0.4, 3.0]}


def test_a_last_item_that_happens_to_add_up_is_kept_if_totals_says_so(tmp_path):
    files = saved(tmp_path, [*NAMED[:7], "sum"], "", HALVES)
    guessed = antehoc.compare(*files, scale="any")
    assert guessed.n == 7
    assert 'Left out the rows "sum", which sum up the others.' in guessed.notes
    assert antehoc.compare(*files, scale="any", totals=[]).n == 8
    assert antehoc.estimate(files[0], "mean(correct)", totals=[]).value == pytest.approx(0.5)


@pytest.mark.parametrize(
    "source",
    [
        '[results]\nfiles = "{arm}.csv"',
        '[[stage]]\nname = "copy"\nrun = "cp {arm}.csv {out}/results.csv"\n'
        'matrix = { arm = ["old", "new"] }\n[results]\nfrom = "copy"',
    ],
)
def test_a_plan_keeps_that_item_too(tmp_path, source):
    saved(tmp_path, [*NAMED[:7], "sum"], "", HALVES)
    (tmp_path / "plan.toml").write_text(
        f'title = "Sums"\nhypothesis = "New is better."\n{source}\narm = "arm"\nunit = "task"\ntotals = []\n'
        '[contrast.gain]\nvalue = "mean(new.correct) - mean(old.correct)"\n'
    )
    study = antehoc.Study(tmp_path)
    study.freeze(by="The lab")
    assert study.run(quiet=True).contrasts["gain"].n == 8
    assert study.audit().ok


def test_an_item_called_sum_does_not_go_with_the_footer_below_it(tmp_path):
    files = saved(tmp_path, [*NAMED[:7], "sum"], "Average,{mean}\n", dict.fromkeys(RIGHT, [0, 1] * 4))
    with pytest.raises(antehoc.InputError, match='closing rows "sum" look like totals'):
        antehoc.compare(*files)
    assert antehoc.compare(*files, totals=["Average"]).n == 8
