import csv
from pathlib import Path

import polars as pl
import pytest

from antehoc import InputError, read_rows
from antehoc.inputs import reading
from antehoc.inputs.reading import match_files

FIXTURES = Path(__file__).parent / "fixtures"


def read_files(patterns, base, ids=(), numbers=(), **options):
    found = reading.read_files(patterns, base, ids=ids, numbers=numbers, **options)
    return reading.joined([source for _, source in found], ids, numbers), [match.path for match, _ in found]


@pytest.fixture
def save(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


def test_published_results_have_their_known_counts_and_means(shared_data):
    folder = shared_data / "results"
    cases = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(cases) > 30
    for case in cases:
        if case["n_items"] == "0":
            with pytest.raises(InputError, match="none has a score"):
                read_rows(folder / case["file"])
            continue
        rows = read_rows(folder / case["file"])
        metric = {"resolved": "score", "last value of ys": "ys.last"}.get(case["metric"], case["metric"])
        ids = [name for name in ("task", "seed", "id", "doc_id") if name in rows.columns]
        items = rows.group_by(ids).agg(score=pl.col(metric.split(",")[0]).mean())
        assert items.height == int(case["n_items"]), case
        assert items["score"].mean() == pytest.approx(float(case["mean"]), rel=1e-8), case


def test_captures_become_columns_even_with_underscores_in_them():
    rows, files = read_files("{arm}/**/samples_{task}_*.jsonl.gz", FIXTURES / "harness")
    assert len(files) == 4
    assert rows.group_by("arm", "task").len().sort("arm", "task").rows()[:2] == [
        ("distilbert__distilgpt2", "count_on", 240),
        ("distilbert__distilgpt2", "pick_next", 100),
    ]


def test_captured_numbers_are_numbers_and_ids_stay_as_written(save):
    base = save({"3.10/seed1.csv": "id,score\na,1\n", "3.1/deep/er/seed2.csv": "id,score\na,0\n"})
    rows, _ = read_files("{arm}/**/seed{seed}.csv", base, ids=["arm"])
    assert rows.select("arm", "seed", "score").rows() == [("3.1", 2, 0), ("3.10", 1, 1)]


def test_files_are_joined_across_spellings_and_kinds(save):
    base = save({"a.csv": "ID;Score\n7;TRUE\n", "b.jsonl": '{"id": "007", "SCORE": 0.5}'})
    rows, _ = read_files(["{arm}.csv", "{arm}.jsonl"], base, ids=["id"], numbers=["score"])
    assert rows.rows(named=True) == [
        {"id": "7", "score": 1, "arm": "a"},
        {"id": "007", "score": 0.5, "arm": "b"},
    ]


def test_a_file_is_matched_once_and_odd_names_are_literal(save):
    base = save(
        {"run [1]/a.csv": "id\n1\n", "run [1]/~$a.csv": "", "run [1]/.b.csv": "", "run [1]/config.json": ""}
    )
    assert match_files(["run [1]/*.csv", "run [1]", "absent/*"], base) == [base / "run [1]/a.csv"]


def test_a_pattern_that_matches_nothing_is_refused_unless_allowed(save):
    base = save({"a.csv": "id,score\n1,1\n"})
    with pytest.raises(InputError, match=r'no file matches "b\.csv"'):
        read_files(["a.csv", "b.csv"], base)
    assert read_files(["a.csv", "b.csv"], base, allow_absent=True)[1] == [base / "a.csv"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,arm,score\n1,old,1\n", 'its path gives arm = "new", but its column "arm" differs'),
        ("id,score\n1,1\n2,oops\n", 'column "score", data row 2: "oops" is not a number'),
        ("id,score\n1,85\n", "values above 1 and no % sign"),
        ("id,score\n", "there are no rows"),
    ],
)
def test_refusals_name_the_file(save, text, cause):
    base = save({"old.csv": "id,score\n1,80%\n", "new.csv": text})
    with pytest.raises(InputError, match=rf"new\.csv.*{cause}"):
        read_files("{arm}.csv", base, numbers=["score"])


def test_a_summary_is_not_mistaken_for_two_items(save):
    with pytest.raises(InputError, match="this holds totals"):
        read_rows(save({"metrics.json": '{"eval_accuracy": 0.8, "epoch": 3}'}) / "metrics.json")
