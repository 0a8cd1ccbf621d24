"""The logs in fixtures/inspect were written by Inspect, and reported.json holds its own metrics."""

import json
import zipfile
from pathlib import Path

import polars as pl
import pytest

from antehoc import InputError, read_rows
from antehoc.inputs.reading import read_source
from antehoc.inputs.tables.limits import Archive

LOGS = Path(__file__).parent / "fixtures" / "inspect"
REPORTED = json.loads((LOGS / "reported.json").read_text())


def members(name):
    with Archive(LOGS / name) as archive:
        return {member: json.loads(archive.read(member)) for member in archive.names}


def saved(path, documents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, document in documents.items():
            archive.writestr(name, json.dumps(document))
    return path


@pytest.mark.parametrize("name", REPORTED)
def test_every_scorer_has_the_mean_that_inspect_reports(name):
    rows = read_rows(LOGS / name).rename({"style.short": "short", "style.length": "length"})
    means = rows.group_by("id").agg(pl.col(*REPORTED[name]).mean()).drop("id").mean()
    assert means.row(0, named=True) == pytest.approx(REPORTED[name])


def test_rows_name_their_model_task_epoch_and_metadata():
    rows = read_rows(LOGS / "weak.eval").filter(id=6).sort("epoch")
    shown = rows.select("model", "task", "epoch", "metadata.group", "total_tokens").rows()
    assert shown == [("mockllm/weak", "doubling", epoch, "g2", 9) for epoch in (1, 2, 3)]


def test_the_fixtures_exercise_zstandard():
    with zipfile.ZipFile(LOGS / "weak.eval") as archive:
        assert archive.getinfo("summaries.json").compress_type == 93


def test_an_errored_sample_has_no_score_rather_than_zero():
    rows = read_rows(LOGS / "crashing.eval")
    assert rows.filter(pl.col("match").is_null())["id"].to_list() == [7, 7, 7]


def test_a_question_hashes_alike_in_both_formats_and_follows_a_shuffle():
    def question(name, sample):
        return read_rows(LOGS / name).filter(id=sample)["question_hash"][0]

    assert question("strong.eval", 1) == question("strong.json", 1) == question("shuffled.eval", 12)
    assert question("strong.eval", 1) != question("strong.eval", 2)


def test_an_unfinished_log_is_read_from_its_samples_and_says_so(tmp_path):
    documents = members("weak.eval")
    del documents["header.json"], documents["summaries.json"]
    source = read_source(saved(tmp_path / "running.eval", documents))
    assert source.rows.sort("id", "epoch").equals(read_rows(LOGS / "weak.eval").sort("id", "epoch"))
    assert 'status "started"' in source.declared.unfinished


def test_a_rerun_replaces_a_sample(tmp_path):
    documents = members("weak.eval")
    del documents["header.json"]["results"]
    first = documents["summaries.json"][0]
    documents["summaries.json"].append(first | {"scores": {"match": {"value": "P"}}})
    rows = read_rows(saved(tmp_path / "rerun.eval", documents))
    assert rows.filter(id=first["id"], epoch=first["epoch"])["match"].to_list() == [0.5]


def test_an_invalidated_sample_has_no_score(tmp_path):
    documents = members("weak.eval")
    documents["header.json"]["invalidated"] = True
    documents["samples/3_epoch_2.json"]["invalidation"] = {"reason": "leaked"}
    rows = read_rows(saved(tmp_path / "edited.eval", documents))
    assert rows.filter(pl.col("match").is_null()).select("id", "epoch").rows() == [(3, 2)]


def edited(tmp_path, change):
    log = json.loads((LOGS / "strong.json").read_text())
    del log["results"]
    change(log)
    (tmp_path / "log.json").write_text(json.dumps(log))
    return tmp_path / "log.json"


@pytest.mark.parametrize(
    ("value", "score"), [("N", 0), ("Yes", 1), ("0.25", 0.25), (False, 0), (float("nan"), None)]
)
def test_score_values(tmp_path, value, score):
    path = edited(tmp_path, lambda log: log["samples"][0]["scores"]["match"].update(value=value))
    assert read_rows(path)["match"][0] == score


def test_an_unknown_grade_is_not_taken_for_zero(tmp_path):
    log = read_source(
        edited(tmp_path, lambda log: log["samples"][0]["scores"]["match"].update(value="B+"))
    ).log
    assert "match" not in log.metrics
    assert '"B+"' in log.unusable["match"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda log: log.pop("samples"), "0 samples and none has a score"),
        (lambda log: log["samples"][0].pop("id"), "not laid out as the .inspect. reader expects"),
    ],
)
def test_logs_that_give_no_rows_are_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(edited(tmp_path, change))


def test_a_truncated_archive_is_refused(tmp_path):
    (tmp_path / "cut.eval").write_bytes((LOGS / "weak.eval").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.eval: not a whole \.eval file"):
        read_rows(tmp_path / "cut.eval")
