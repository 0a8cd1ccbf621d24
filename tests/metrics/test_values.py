"""Each metric equals the library that defines it."""

import csv
import unicodedata
from functools import partial
from itertools import combinations

import jiwer
import numpy as np
import polars as pl
import pytest
import pytrec_eval
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import antehoc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def value(name, *columns):
    rows = pl.DataFrame({f"c{at}": column for at, column in enumerate(columns)})
    return antehoc.estimate(rows, f"{name}({', '.join(rows.columns)})", exact=True).value


def ece(true, chance, bins=10):
    frequency, mean = calibration_curve(true, chance, n_bins=bins)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], chance))
    return np.abs(frequency - mean) @ sizes[sizes > 0] / len(true)


OF_CLASSES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "macro_f1": partial(sk.f1_score, average="macro"),
    "mcc": sk.matthews_corrcoef,
}
OF_SCORES = {
    "auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "brier": sk.brier_score_loss,
    "ece": ece,
    "ece@4": partial(ece, bins=4),
}


@pytest.mark.parametrize("classes", [2, 5, 40])
@pytest.mark.parametrize("name", OF_CLASSES)
def test_classes_equal_scikit_learn(name, classes):
    generator = np.random.default_rng(classes)
    true = generator.integers(classes, size=90)
    predicted = np.where(generator.random(90) < 0.6, true, generator.integers(classes + 1, size=90))
    words = [[f"class {each}" for each in column] for column in (predicted, true)]
    assert value(name, *words) == pytest.approx(OF_CLASSES[name](true, predicted), abs=1e-12)


@pytest.mark.parametrize("predicted", [[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [True, False, False, True, True]])
@pytest.mark.parametrize(("name", "function"), [("f1", sk.f1_score), ("mcc", sk.matthews_corrcoef)])
def test_two_classes_equal_scikit_learn(name, function, predicted):
    true = [1.0, 0, 0, 1, 1]
    assert value(name, predicted, true) == pytest.approx(function(true, predicted))


@pytest.mark.parametrize("digits", [1, 6])
@pytest.mark.parametrize("name", OF_SCORES)
def test_scores_equal_scikit_learn_with_and_without_ties(name, digits):
    generator = np.random.default_rng(0)
    chance = generator.random(150).round(digits)
    true = generator.random(150) < chance**2
    assert value(name, chance, true) == pytest.approx(OF_SCORES[name](true, chance), abs=1e-12)


SENTENCES = st.lists(st.sampled_from(["the", "cat", "sat", "Ünï", "3.5", ",", " ", "a\tb"]), max_size=9).map(
    " ".join
)


@settings(max_examples=12)
@given(st.lists(st.tuples(SENTENCES, *[SENTENCES.map("on {}".format)] * 2), min_size=1, max_size=5))
def test_texts_equal_sacrebleu_and_jiwer(segments):
    said, meant, also = map(list, zip(*segments, ("it sat", "it sat", "it is"), strict=True))
    expected = {
        ("bleu", 1): sacrebleu.corpus_bleu(said, [meant]).score,
        ("bleu", 2): sacrebleu.corpus_bleu(said, [meant, also]).score,
        ("chrf", 2): sacrebleu.corpus_chrf(said, [meant, also]).score,
        ("wer", 1): jiwer.wer(meant, said),
        ("cer", 1): jiwer.cer(meant, said),
    }
    for (name, references), figure in expected.items():
        assert value(name, said, *[meant, also][:references]) == pytest.approx(figure, abs=1e-9), name


def test_chinese_is_split_as_sacrebleu_splits_it():
    said, meant = ["今天天气很好，我们去公园。"], ["今天天气不错，我们去公园吧。"]
    assert value("bleu_zh", said, meant) == pytest.approx(
        sacrebleu.corpus_bleu(said, [meant], tokenize="zh").score
    )
    with pytest.raises(antehoc.InputError, match="use bleu_zh"):
        value("bleu", said, meant)


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("ndcg@5", "ndcg_cut_5"),
        ("ndcg", "ndcg"),
        ("map", "map"),
        ("map@5", "map_cut_5"),
        ("mrr", "recip_rank"),
        ("recall@5", "recall_5"),
        ("precision@5", "P_5"),
    ],
)
def test_trec_files_equal_trec_eval(tmp_path, name, measure):
    generator = np.random.default_rng(0)
    with (tmp_path / "qrels").open("w") as file:
        for query, document in np.argwhere(generator.random((12, 20)) < 0.2):
            print(query + 1, 0, f"d{document}", generator.integers(3), file=file)
    for run in ("old.run", "new.txt"):
        with (tmp_path / run).open("w") as file:
            for query, document in np.argwhere(generator.random((12, 20)) < 0.6):
                print(query, "Q0", f"d{document}", 1, generator.integers(5), "tag", file=file, sep="\t")
    found = antehoc.compare(
        tmp_path / "old.run", tmp_path / "new.txt", metric=name, reference=tmp_path / "qrels"
    )
    qrels = pytrec_eval.parse_qrel((tmp_path / "qrels").read_text().splitlines())
    run = pytrec_eval.parse_run((tmp_path / "new.txt").read_text().splitlines())
    expected = [
        each[measure] for each in pytrec_eval.RelevanceEvaluator(qrels, [measure]).evaluate(run).values()
    ]
    assert (found.n, found.candidate_mean) == (len(expected), pytest.approx(np.mean(expected)))
    assert "Left out 1 ranking with no judgement, as trec_eval does." in found.notes


def test_rankings_may_be_lists():
    rows = [
        {"ranking": ["a", "b", "c"], "relevant": ["b"]},
        {"ranking": ["c", "c", "b", "a"], "relevant": ["a"]},
        {"ranking": [], "relevant": ["a"]},
    ]
    assert antehoc.estimate(rows, "mrr(ranking, relevant)").value == pytest.approx((1 / 2 + 1 / 3) / 3)
    assert antehoc.estimate(pl.DataFrame(rows), "mrr@2(ranking, relevant)").value == pytest.approx(1 / 2 / 3)


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize(("sign", "passes"), [("@", any), ("^", all)])
def test_pass_rates_equal_the_mean_over_every_choice_of_k_samples(sign, passes, k):
    samples = [[1, 0, 0, 1, 1], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [0, 1, 0, 0, 0]]
    expected = pytest.approx(np.mean([list(map(passes, combinations(each, k))) for each in samples]))
    rows = [{"id": at, "sample": n, "ok": ok} for at, each in enumerate(samples) for n, ok in enumerate(each)]
    formula = f"pass{sign}{k}(ok)"
    assert antehoc.estimate(rows, formula, unit="id").value == expected
    assert antehoc.estimate(rows, formula, unit="id", average_over="sample").value == expected
    assert value(f"pass{sign}{k}", list(map(sum, samples)), [5] * 4) == expected


def test_published_figures(shared_data):
    with (shared_data / "expected.tsv").open() as file:
        figures = [row for row in csv.DictReader(file, delimiter="\t") if row["system"] != "all"]
    for row in figures:
        rows, name = antehoc.read_rows(shared_data / row["file"]), row["metric"]
        rows = rows.filter(system=row["system"]) if "system" in rows.columns else rows
        columns = next(
            columns
            for columns in (("hypothesis", "reference"), ("successes", "trials"), (row["system"], "label"))
            if columns[0] in rows.columns
        )
        assert value(name, *rows[columns]) == pytest.approx(float(row["value"]), abs=1e-6), row
    assert len(figures) == 26


@pytest.mark.parametrize(("said", "meant"), [("NFD", "NFC"), ("NFC", "NFD")])
@pytest.mark.parametrize(("name", "perfect"), [("bleu", 100), ("chrf", 100), ("wer", 0), ("cer", 0)])
def test_an_accent_matches_in_either_unicode_form(name, perfect, said, meant):
    texts = ["die Tür ist heute grün", "el niño está aquí hoy"]
    columns = ([unicodedata.normalize(form, text) for text in texts] for form in (said, meant))
    assert value(name, *columns) == pytest.approx(perfect)
