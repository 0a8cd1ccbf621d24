import csv

import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from antehoc.record.tables import read_table, write_table

TEXT = st.text("=+-@'\"\n\r\t,#07a é", max_size=4)
ROW = st.tuples(
    *(st.none() | kind for kind in (TEXT, st.integers(-(2**63), 2**63 - 1), st.floats(), st.booleans()))
)


@given(st.lists(ROW, min_size=1, max_size=6), st.integers(1, 4))
def test_table_comes_back_exactly(rows, width):
    schema = {"=id": pl.String, "n": pl.Int64, "x": pl.Float64, "ok": pl.Boolean}
    table = pl.DataFrame(rows, schema, orient="row")[:, :width]
    assert_frame_equal(read_table(write_table(table, {})), table, check_exact=True)


def test_spreadsheet_sees_text_and_not_a_formula():
    stored = write_table(pl.DataFrame({"@id": ["=1+1"], "x": [-1.5]}), {"digest": "d"}).decode()
    assert list(csv.reader(stored.splitlines()[1:])) == [["'@id", "x"], ["'=1+1", "-1.5"]]
