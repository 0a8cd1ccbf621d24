"""The files that metrics read, as tools write them and as they go wrong."""

from pathlib import Path

import pytest

import antehoc
from antehoc import InputError

FIXTURES = Path(__file__).parents[1] / "inputs" / "fixtures"
RUN = "q1 Q0 d1 1 2.5 a\nq1 Q0 d2 2 1.5 a\nq2 Q0 d3 1 -4e-1 a\n"


@pytest.fixture
def mrr(tmp_path):
    def compare(run=RUN, qrels="q1 0 d2 1\nq2 0 d3 2\n", **options):
        for name, text in (("old.run", RUN), ("new.tsv", run), ("qrels.tsv", qrels)):
            (tmp_path / name).write_bytes(text.encode())
        files = tmp_path / "old.run", tmp_path / "new.tsv"
        return antehoc.compare(*files, metric="mrr", reference=tmp_path / "qrels.tsv", **options)

    return compare


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_a_run_with_any_line_ends_against_beirs_qrels(mrr, newline):
    qrels = "query-id\tcorpus-id\tscore\nq1\td2\t1\nq2\td3\t2\n"
    assert mrr(RUN.replace("\n", newline), qrels).candidate_mean == 0.75


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (RUN + RUN, 'line 4: the query "q1" has the document "d1" again'),
        (RUN + "q3 Q0 d1 1", "line 4: this is not 6 fields"),
        (RUN + "q3 Q0 d1 1 nan a", "line 4: this is not 6 fields with a number"),
        (RUN.rpartition("q2")[0], "lacks rows for 1 of 2 units"),
    ],
)
def test_a_run_that_was_cut_short_or_written_twice(mrr, run, words):
    with pytest.raises(InputError, match=words):
        mrr(run)


def test_a_query_that_a_run_lacks_can_score_zero(mrr):
    assert mrr(RUN.rpartition("q2")[0], missing=0).candidate_mean == 0.25


@pytest.mark.parametrize(
    ("files", "column"),
    [
        (("evalplus/old_eval_results.json", "evalplus/new_eval_results.json"), "plus_status"),
        (("inspect/weak.eval", "inspect/strong.eval"), "match"),
    ],
)
def test_a_tools_samples_give_its_mean_at_k_of_one_and_more_at_two(files, column):
    paths = [FIXTURES / name for name in files]
    mean = antehoc.compare(*paths, metric=column).baseline_mean
    one, two = (antehoc.compare(*paths, metric=f"pass@{k}", prediction=column).baseline_mean for k in (1, 2))
    assert one == pytest.approx(mean)
    assert two > one
