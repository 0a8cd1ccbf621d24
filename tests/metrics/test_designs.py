"""Metrics under each design, and through each way into `compare`."""

import json
from functools import partial

import jiwer
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sacrebleu
from sklearn import metrics as sk

import antehoc

MACRO_F1 = partial(sk.f1_score, average="macro")


@pytest.fixture(scope="module")
def rows():
    """Two systems, on 60 items in 12 documents of 2 topics, under 3 seeds."""
    generator = np.random.default_rng(0)
    label = generator.integers(3, size=60)
    return pl.DataFrame(
        {
            "system": system,
            "id": item,
            "doc_name": item // 5,
            "topic": "a" if item < 15 else "b",
            "seed": seed,
            "label": f"c{label[item]}",
            "prediction": f"c{label[item] if generator.random() < skill else generator.integers(3)}",
        }
        for system, skill in (("old", 0.3), ("new", 0.85))
        for seed in range(3)
        for item in range(60)
    )


def macro_f1(rows, **options):
    return MACRO_F1(rows["label"], rows["prediction"], **options)


@pytest.mark.parametrize("design", [{"average_over": "seed"}, {"unit": ["id", "seed"]}])
def test_seeds_are_scored_alone_and_averaged(rows, design):
    found = antehoc.compare(rows, metric="macro_f1", **{"unit": "id"} | design)
    by_seed = {
        system: np.array([macro_f1(rows.filter(system=system, seed=seed)) for seed in range(3)])
        for system in ("old", "new")
    }
    assert found.candidate_mean == pytest.approx(by_seed["new"].mean())
    assert list(found.contrasts[0].estimate.effects["seed"].values()) == pytest.approx(
        by_seed["new"] - by_seed["old"]
    )
    assert found.verdict == "SUPERIOR"


def test_equal_strata_weigh_the_rows(rows):
    found = antehoc.compare(
        rows, metric="macro_f1", where="seed=0", unit="id", strata="topic", strata_weight="equal"
    )
    own = rows.filter(system="new", seed=0)
    assert found.candidate_mean == pytest.approx(
        macro_f1(own, sample_weight=np.where(own["topic"] == "a", 3, 1))
    )


@pytest.mark.parametrize(
    "design",
    [
        {"where": "seed=0", "cluster": "doc_name"},
        {"where": "seed=0", "strata": "topic", "strata_weight": "equal"},
        {"unit": ["id", "seed"]},
    ],
)
def test_a_function_gets_the_interval_of_the_metric_that_it_computes(rows, design):
    def hits(true, predicted, sample_weight=None):
        return np.mean(
            [
                np.average(
                    predicted == c, weights=(true == c) * (1 if sample_weight is None else sample_weight)
                )
                for c in set(true)
            ]
        )

    options = {"unit": "id", "resamples": 100, "interval": "bca", "lower_is_better": False} | design
    named, function = (antehoc.compare(rows, metric=each, **options) for each in ("balanced_accuracy", hits))
    assert (function.value, function.low, function.high) == pytest.approx(
        (named.value, named.low, named.high)
    )
    assert function.metric == "hits"


def test_functions_of_arrays():
    true, old, new = [0, 1, 1, 0, 1, 0] * 5, [0, 0, 1, 1, 1, 0] * 5, [0, 1, 1, 0, 1, 1] * 5
    gain = pytest.approx(sk.recall_score(true, new) - sk.recall_score(true, old))
    found = antehoc.compare(old, np.array(new), metric=sk.recall_score, reference=true, resamples=100)
    assert found.value == gain
    arrays, formula = {"a": old, "b": new, "y": true}, "recall_score(b, y) - metric(a, y)"
    assert antehoc.estimate(arrays, formula, metric=sk.recall_score, resamples=100).value == gain
    assert antehoc.compare([1, 2, 3, 4], [0, 2, 4, 9], metric=np.ptp, resamples=100).value == 6


def test_references_are_matched_by_id_however_they_are_given(tmp_path):
    true = {f"q{at}": "ab"[at % 2] for at in range(12)}
    old, new = dict.fromkeys(true, "a"), dict(reversed(true.items()))
    pl.DataFrame({"id": list(new), "gold": list(new.values())}).write_csv(tmp_path / "gold.csv")
    for reference in (true, pd.Series(new), tmp_path / "gold.csv"):
        assert antehoc.compare(old, new, metric="accuracy", reference=reference).value == 0.5


def test_a_table_with_a_column_for_each_system(cli, tmp_path):
    table = {"id": range(8), "label": ["spam", "ham"] * 4, "a": ["spam"] * 8, "b": ["spam", "ham"] * 4}
    pl.DataFrame(table).write_csv(path := tmp_path / "wide.csv")
    asked = ("compare", path, "--baseline", "a", "--metric", "F1", "--json")
    assert "--positive" in cli(*asked).err
    [found] = cli(*asked, "--positive", "spam").json["contrasts"]
    assert (found["baseline_mean"], found["candidate_mean"]) == pytest.approx((2 / 3, 1))


TEXTS = {
    "ref.de": [
        "Hallo, Welt",
        "der Hund schläft im Garten .",
        '"wir gehen" heute nach Hause',
        "None",
        "ja\u2028so",
    ],
    "also.de": ["Hallo Welt", "ein Hund schläft im Garten .", "wir gehen heim", "nichts", "ja"],
    "old.txt": ["Hallo, Erde", "", '"wir gehen" heute weg', "None", "ja"],
    "new": [
        "Hallo, Welt",
        "der Hund schläft im Hof .",
        '"wir gehen" heute nach Hause',
        "nichts",
        "ja\u2028so",
    ],
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_with_a_segment_a_line(cli, tmp_path, monkeypatch, newline):
    monkeypatch.chdir(tmp_path)
    for name, lines in TEXTS.items():
        (tmp_path / name).write_bytes((newline.join(lines) + newline * (name != "new")).encode())
    asked = (
        "compare",
        "old.txt",
        "new",
        "--metric",
        "bleu",
        "--reference",
        "ref.de",
        "--reference",
        "also.de",
    )
    found = cli(*asked, "--json").json
    scorer = sacrebleu.BLEU()
    expected = scorer.corpus_score(TEXTS["old.txt"], [TEXTS["ref.de"], TEXTS["also.de"]]).score
    assert found["contrasts"][0]["baseline_mean"] == pytest.approx(expected)
    assert f"Signature of bleu: {scorer.get_signature()}" in found["notes"]
    (tmp_path / "new").write_text("one line short\n" * 4)
    assert "new has 4 lines and ref.de has 5" in cli(*asked).err


def test_a_list_of_references_in_json_lines(tmp_path):
    for system in ("old.txt", "new"):
        records = (
            {"id": at, "output": text, "references": [TEXTS["ref.de"][at], TEXTS["also.de"][at]]}
            for at, text in enumerate(TEXTS[system])
        )
        (tmp_path / f"{system}.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = antehoc.compare(tmp_path / "old.txt.jsonl", tmp_path / "new.jsonl", metric="chrf")
    expected = sacrebleu.corpus_chrf(TEXTS["new"], [TEXTS["ref.de"], TEXTS["also.de"]]).score
    assert found.candidate_mean == pytest.approx(expected)


def test_an_empty_transcript_is_all_deletions_and_one_file_may_lack_the_references(tmp_path):
    (tmp_path / "old.csv").write_text("utt_id,hyp,ref\n1,,a b\n2,none,none\n3,c e,c d\n")
    (tmp_path / "new.csv").write_text("utt_id,hyp\n3,c d\n2,null\n1,a b\n")
    found = antehoc.compare(tmp_path / "old.csv", tmp_path / "new.csv", metric="wer")
    assert found.baseline_mean == pytest.approx(jiwer.wer(["a b", "none", "c d"], ["", "none", "c e"]))
    assert (found.candidate_mean, found.rules.better) == (pytest.approx(1 / 5), "lower")


def test_a_column_named_like_a_metric_is_each_items_score(cli, tmp_path):
    for name, rate in (("old", 0.5), ("new", 0.25)):
        (tmp_path / f"{name}.txt").write_text(f"id,wer,words\n1,{rate},2\n2,0,6\n3,0,2\n")
    asked = ("compare", tmp_path / "old.txt", tmp_path / "new.txt", "--metric", "wer")
    assert "mean of each item's wer on 3" in cli(*asked).out
    assert cli(*asked, "--weight", "words", "--json").json["contrasts"][0]["value"] == pytest.approx(-0.05)


def test_samples_need_no_numbers_and_may_be_unequally_many():
    old = [{"task_id": task, "passed": ok} for task in "ab" for ok in (True, False, False)]
    new = [{"task_id": "a", "passed": True}] * 2 + [
        {"task_id": "b", "passed": ok} for ok in (True, False) * 2
    ]
    found = antehoc.compare(old, new, metric="pass@2")
    assert (found.n, found.baseline_mean, found.candidate_mean) == pytest.approx((2, 2 / 3, (1 + 5 / 6) / 2))


@pytest.mark.parametrize("name", ["bleu", "chrf", "wer"])
def test_identical_outputs_never_differ(name):
    meant = [" ".join(f"w{(at * word) % 7}" for word in range(4 + at % 5)) for at in range(300)]
    said = [text.replace("w3", "x") for text in meant]
    found = antehoc.compare(said, said, metric=name, reference=meant, resamples=200)
    assert found.low < found.value == 0 < found.high
    assert found.verdict == "INCONCLUSIVE"


def test_four_changed_answers_name_no_winner():
    true = [0, 1, 2] * 100
    old = [(label + (at < 60)) % 3 for at, label in enumerate(true)]
    assert (
        antehoc.compare(old, true[:4] + old[4:], metric="macro_f1", reference=true).verdict == "INCONCLUSIVE"
    )


def test_dropped_units_are_tried_as_the_worst_answers(rows):
    first = rows.filter(seed=0).drop("seed")
    few, many = (
        antehoc.compare(
            first.remove((pl.col("system") == "new") & (pl.col("id") < lost)),
            metric="macro_f1",
            unit="id",
            common=True,
        )
        for lost in (1, 25)
    )
    assert (few.verdict, few.contrasts[0].decision.worst_filling) == ("SUPERIOR", ())
    assert (many.verdict, many.contrasts[0].decision.worst_filling) == ("SUPERIOR", ("INCONCLUSIVE",))


def test_the_default_on_auc_is_about_as_wide_as_delongs(shared_data):
    from scipy.stats import rankdata

    rows = pl.read_csv(shared_data / "corpus" / "frank.csv")
    true, variance = rows["label"].to_numpy() == 1, 0
    for side in (true, ~true):
        new, old = (rankdata(x)[side] - rankdata(x[side]) for x in rows["qags", "factcc"].to_numpy().T)
        variance += np.var((new - old) / (~side).sum(), ddof=1) / side.sum()
    found = antehoc.estimate(rows, "auc(qags, label) - auc(factcc, label)", resamples=2000)
    assert found.high - found.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.1)


def test_a_difference_stays_within_what_the_metric_allows():
    true = [1] + [0] * 31
    found = antehoc.compare([1, 1, *true[2:]], [1, 0, 1, 1, *true[4:]], metric="f1", reference=true)
    assert (found.low, found.high) == (-1, 1)
