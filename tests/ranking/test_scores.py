import numpy as np
import polars as pl
import pytest
from scipy import stats

import antehoc
from antehoc import InputError


def board(skills, items=200, seed=0):
    """A column of right/wrong scores for each system."""
    generator = np.random.default_rng(seed)
    columns = {name: (generator.random(items) < skill) * 1 for name, skill in skills.items()}
    return pl.DataFrame({"id": np.arange(items), **columns})


def long(wide, **columns):
    return wide.unpivot(index="id", variable_name="model", value_name="correct").with_columns(**columns)


WIDE = board({"weak": 0.2, "good": 0.8, "fair": 0.5, "twin": 0.8})
RANGES = {"good": (1, 2), "twin": (1, 2), "fair": (3, 3), "weak": (4, 4)}


def ranges(systems):
    return {each.name: (each.rank_low, each.rank_high) for each in systems}


def test_every_shape_gives_the_same_ranking(tmp_path):
    for name in RANGES:
        WIDE.select("id", correct=name).write_csv(tmp_path / f"{name}.csv")
    shapes = [[WIDE], [long(WIDE)], [tmp_path], sorted(tmp_path.iterdir()), [WIDE.drop("id").to_dict()]]
    first, *others = (antehoc.rank(*shape) for shape in shapes)
    assert ranges(first) == RANGES and first.separated == 5
    assert [each.value for each in first] == sorted(WIDE.drop("id").mean().row(0), reverse=True)
    assert all(other.systems == first.systems for other in others)


def test_lower_is_better_turns_the_order_and_no_direction_names_no_best():
    losses = long(WIDE).rename({"correct": "refused"})
    assert antehoc.rank(losses, lower_is_better=True).could_be_best == ["weak"]
    unknown = antehoc.rank(losses)
    assert unknown.better is None and ranges(unknown) == RANGES
    assert {each["could_be_best"] for each in unknown.to_json()["systems"]} == {None}


def test_two_systems_are_separated_when_compare_names_a_winner():
    generator, found = np.random.default_rng(0), set()
    for gain in np.linspace(0, 1, 12):
        runs = {"a": generator.normal(size=20), "b": generator.normal(gain, size=20)}
        found.add((antehoc.rank(runs).separated, antehoc.compare(runs).verdict != "INCONCLUSIVE"))
    assert found == {(0, False), (1, True)}


def test_a_file_for_each_benchmark_gives_a_table_for_each_and_overall(tmp_path, cli):
    parts = {"maths": board({"a": 0.9, "b": 0.5}), "code": board({"a": 0.3, "b": 0.7}, items=100)}
    for name, part in parts.items():
        long(part).write_csv(tmp_path / f"{name}.csv")
        part.write_csv(tmp_path / f"{name}.tsv", separator="\t")
    found = cli("rank", tmp_path / "maths.csv", tmp_path / "code.csv", "--json").json
    assert {each["slice"]: each["systems"][0]["name"] for each in found["slices"]} == {
        "code": "b",
        "maths": "a",
    }
    assert found["n"] == 300
    assert found["systems"][0]["value"] == pytest.approx(pl.concat(parts.values())["a"].mean())
    wide = cli("rank", tmp_path / "maths.tsv", tmp_path / "code.tsv", "--strata", "file", "--json").json
    assert (wide["systems"], wide["slices"]) == (found["systems"], found["slices"])


def test_numbered_files_are_not_taken_for_different_items(tmp_path):
    paths = [tmp_path / f"run{number}.csv" for number in (1, 2)]
    for path in paths:
        long(WIDE).write_csv(path)
    with pytest.raises(InputError, match="--average-over file"):
        antehoc.rank(*paths)
    assert antehoc.rank(*paths, average_over="file").systems == antehoc.rank(WIDE).systems


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_frontier_holds_those_that_none_beats_on_both(noise):
    price = pl.col("model").replace_strict({"good": 9.0, "twin": 5.0, "fair": 7.0, "weak": 1.0})
    rows = long(WIDE, dollars=price + np.random.default_rng(0).normal(0, noise, 800))
    found = antehoc.rank(rows, metric="correct", cost="dollars")
    assert {each.name for each in found if each.on_frontier} == {"good", "twin", "weak"}
    assert found["fair"].cost == pytest.approx(7, abs=0.05)


def test_a_corpus_metric_is_ranked_by_its_own_value():
    from sklearn.metrics import f1_score

    generator = np.random.default_rng(0)
    label = generator.integers(4, size=300)
    guesses = {f"m{at}": np.where(generator.random(300) < at / 4, label, 0) for at in (1, 2, 3)}
    rows = pl.DataFrame({"id": np.arange(300), "label": label, **guesses})
    found = antehoc.rank(rows, metric="macro_f1", reference="label")
    assert ranges(found) == {"m3": (1, 1), "m2": (2, 2), "m1": (3, 3)}
    assert found["m2"].value == pytest.approx(f1_score(label, guesses["m2"], average="macro"))


def test_unpaired_runs_are_tested_as_compare_tests_them():
    runs = {"a": [0.61, 0.64, 0.60, 0.62, 0.63], "b": [0.66, 0.64, 0.65], "c": [0.80, 0.83, 0.81, 0.82]}
    assert ranges(antehoc.rank(runs, unpaired=True)) == {"c": (1, 1), "b": (2, 2), "a": (3, 3)}
    for level in (0.95, 0.995):
        apart = antehoc.compare(runs["a"], runs["b"], unpaired=True, level=level).verdict == "SUPERIOR"
        assert (
            antehoc.rank(runs["a"], runs["b"], unpaired=True, level=level).separated
            == apart
            == (level == 0.95)
        )


def test_one_systems_metrics_are_not_taken_for_systems():
    with pytest.raises(InputError, match="one system's results"):
        antehoc.rank(WIDE.rename({"weak": "correct", "good": "f1", "fair": "latency"}))


def test_runs_are_ranked_by_their_normalised_iqm(cli, tmp_path):
    generator = np.random.default_rng(0)
    rows = [
        (f"m{skill}", game, seed, top * generator.normal(skill / 3, 0.1), 0, top)
        for skill in range(3)
        for game, top in (("pong", 20), ("boxing", 900))
        for seed in range(6)
    ]
    frame = pl.DataFrame(rows, ["method", "game", "seed", "return", "random", "human"], orient="row")
    frame.write_csv(tmp_path / "runs.csv")
    asked = ("rank", tmp_path / "runs.csv", "--metric", "return", "--strata", "game", "--unpaired")
    best = cli(*asked, "--normalise", "random,human", "--aggregate", "iqm", "--json").json["systems"][0]
    own = frame.filter(method="m2")
    assert (best["name"], best["rank_high"]) == ("m2", 1)
    assert best["value"] == pytest.approx(stats.trim_mean(own["return"] / own["human"], 0.25))
    assert cli(*asked, "--aggregate", "prob_higher").code == 2


def test_one_cluster_separates_nothing():
    found = antehoc.rank(long(WIDE, site=pl.lit("x")), cluster="site")
    assert set(ranges(found).values()) == {(1, 4)} and "one cluster" in found.ranks.cause


def test_missing_items_are_refused_as_in_compare():
    rows = long(WIDE)[1:]
    with pytest.raises(InputError, match="--common"):
        antehoc.rank(rows)
    assert antehoc.rank(rows, common=True).ranks.n == 199


def test_the_command_prints_one_whole_line_a_system_and_draws_them(tmp_path, cli):
    name = "<b>" + "long-" * 30
    WIDE.rename({"good": name}).write_csv(tmp_path / "board.csv")
    answer = cli("rank", tmp_path / "board.csv", "--report", tmp_path / "board.html")
    assert {line.split()[-1] for line in answer.out.splitlines()[2:6]} == {name, "twin", "fair", "weak"}
    page = (tmp_path / "board.html").read_text()
    assert page.count("<circle") == 4 and "&lt;b&gt;long" in page and "<b>long" not in page
    assert cli("rank", tmp_path / "board.csv", "--metric", "a", "--metric", "b").code == 2
    chosen = cli("rank", tmp_path / "board.csv", "--system", "weak", "--system", "fair", "--json").json
    assert [each["name"] for each in chosen["systems"]] == ["fair", "weak"]


def test_swebench_verified(shared_data):
    found = antehoc.rank(shared_data / "leaderboards/swebench_verified.csv")
    assert (len(found), found.separated, len(found.could_be_best)) == (134, 6616, 14)
    assert [each.rank for each in found] == stats.rankdata(
        [-round(e.value, 9) for e in found], "min"
    ).tolist()


@pytest.mark.parametrize(("metric", "value"), [("pass@3", 0.630681818), ("pass^3", 0.415909091)])
def test_terminal_bench_names_the_systems_with_too_few_trials(shared_data, metric, value):
    path = shared_data / "leaderboards/terminal_bench.csv"
    found = antehoc.rank(path, metric=metric)
    short = pl.read_csv(path).filter(pl.col("trials") < 3)["system"]
    assert set(found.left_out) == set(short) and all(name in found.notes[-1] for name in short)
    assert (len(found), found.ranks.n) == (80, 88)
    assert found["claude-code_claude-opus-4-5-20251101_at_anthropic"].value == pytest.approx(value)
    everyone = antehoc.rank(path, metric=metric, common=True)
    assert (len(everyone), everyone.ranks.n) == (83, 85)
