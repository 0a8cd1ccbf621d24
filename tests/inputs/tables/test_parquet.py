"""Parquet as pandas, Arrow and Polars write it."""

from decimal import Decimal
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

from antehoc import InputError, Study, compare, gate, read_rows, read_sheet

LONG = pd.DataFrame(
    {
        "system": ["old"] * 4 + ["new one"] * 4,
        "topic": ["law", "maths"] * 4,
        "id": [1, 2, 3, 4] * 2,
        "score": [0, 0, 0, 1, 1, 1, 0, 1],
    }
)
PLAN = """
title = "T"
[results]
files = "scores"
arm = "system"
unit = "id"
[contrast.gain]
value = "mean(`new one`.score) - mean(old.score)"
[verdict.primary]
preset = "difference"
on = "gain"
"""


def in_shards(frame, path, rows):
    table = pa.Table.from_pandas(frame)
    pa.dataset.write_dataset(table, path, format="parquet", max_rows_per_file=rows, max_rows_per_group=rows)


def as_spark_does(path):
    path.mkdir()
    for number, rows in enumerate([LONG[:0], LONG[:3], LONG[3:]]):
        rows.to_parquet(path / f"part-{number:05}-c000.snappy.parquet", index=False)
    (path / "_SUCCESS").touch()


DATA_SETS = {
    "by system": lambda path: LONG.to_parquet(path, partition_cols=["system"]),
    "by topic and id": lambda path: LONG.to_parquet(path, partition_cols=["topic", "id"]),
    "by Polars": lambda path: pl.from_pandas(LONG).write_parquet(path, partition_by="system"),
    "by size": lambda path: in_shards(LONG, path, 3),
    "with an empty shard": as_spark_does,
}


@pytest.mark.parametrize("write", DATA_SETS.values(), ids=DATA_SETS)
def test_a_data_set_is_one_table(tmp_path, write):
    write(tmp_path / "scores")
    rows = read_rows(tmp_path / "scores").select(list(LONG)).rows()
    assert sorted(rows) == sorted(LONG.itertuples(index=False, name=None))
    assert compare(tmp_path / "scores").value == 0.5


def test_a_plan_reads_a_data_set_and_audits(tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN)
    study = Study(tmp_path)
    study.freeze(by="The lab")
    DATA_SETS["by system"](tmp_path / "scores")
    assert study.run().contrasts["gain"].value == 0.5
    assert study.audit().ok


def test_files_with_names_of_their_own_are_still_systems(tmp_path):
    for day, (_, rows) in enumerate(LONG.groupby("system", sort=False)):
        rows[["id", "score"]].to_parquet(tmp_path / f"2025010{day + 1}.parquet", index=False)
    assert compare(tmp_path, baseline="20250101").value == 0.5


def test_the_shards_of_a_training_log_are_one_run(tmp_path):
    losses = [*range(24, 0, -1)]
    in_shards(pd.DataFrame({"val_loss": losses}), tmp_path / "log", 2)
    assert [run.values.tolist() for run in gate(tmp_path).runs] == [losses]


def test_a_cut_off_shard_is_refused(tmp_path):
    in_shards(LONG, tmp_path, 3)
    (tmp_path / "part-2.parquet").write_bytes((tmp_path / "part-2.parquet").read_bytes()[:-9])
    with pytest.raises(InputError, match=r"part-2\.parquet: not a whole Parquet file"):
        read_rows(tmp_path)


def test_an_index_that_pandas_saved_as_a_range_is_a_column(tmp_path):
    pd.DataFrame({"loss": [1, 2, 3]}, pd.RangeIndex(30, 0, -10, name="step")).to_parquet(tmp_path / "t.pq")
    assert read_sheet(tmp_path / "t.pq").rows() == [(30, 1), (20, 2), (10, 3)]


UUIDS = [UUID(int=2**127 + number) for number in range(2)]
COLUMNS = {
    "decimals": (pa.array([Decimal(10**17), Decimal(10**17 + 1)]), [10**17, 10**17 + 1]),
    "UUIDs": (pa.array([each.bytes for each in UUIDS], pa.uuid()), list(map(str, UUIDS))),
    "bytes": (pa.array([b"a", b"b"]), ["a", "b"]),
    "an extension type": (pa.array(['"a"', '"b"'], pa.json_()), ['"a"', '"b"']),
}


@pytest.mark.parametrize(("saved", "ids"), COLUMNS.values(), ids=COLUMNS)
def test_ids_of_any_type_stay_whole(tmp_path, saved, ids):
    pa.parquet.write_table(pa.table({"id": saved}), tmp_path / "t.parquet")
    assert read_sheet(tmp_path / "t.parquet")["id"].to_list() == ids


def test_the_index_that_sorting_left_behind_is_no_score(tmp_path):
    LONG.sort_values("id").to_parquet(tmp_path / "t.parquet")
    assert "__index_level_0__" in read_sheet(tmp_path / "t.parquet")
    assert compare(tmp_path / "t.parquet").value == 0.5
