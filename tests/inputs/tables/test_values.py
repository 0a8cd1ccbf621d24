import math

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antehoc.inputs.tables import why_not_numbers
from antehoc.inputs.tables.values import is_value, type_columns


def typed(fields, name="score", **options):
    return type_columns(pl.DataFrame({name: fields}), **options).frame[name]


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        (["TRUE", "false", "True"], [True, False, True]),
        (["yes", "No", "n/a"], [True, False, None]),
        (["none", "none"], ["none", "none"]),
        (["TRUE", "0.5"], [1.0, 0.5]),
        (["1", "NA", "-", "#N/A"], [1, None, None, None]),
        (["−0.5", "+2", "1E-3", "-inf"], [-0.5, 2.0, 0.001, -math.inf]),
        (["1,234.5", "12"], [1234.5, 12.0]),
        (["1.234,5", "0,5"], [1234.5, 0.5]),
        (["1 234,5", "1,5e-3"], [1234.5, 0.0015]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["7%", "12,5 %", "1e-1%"], [0.07, 0.125, 0.001]),
        (["1000000000001", "1000000000002"], [10**12 + 1, 10**12 + 2]),
    ],
)
def test_numbers_as_people_write_them(fields, values):
    assert typed(fields).to_list() == values


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([*"01+-.eE_xd()", "inf", "Infinity", "NaN"]), min_size=1, max_size=5).map(
        "".join
    )
)
def test_only_what_is_spelled_like_a_number_becomes_one(field):
    assert typed([field, "0.5"]).dtype.is_numeric() == (is_value(field) or field == "-")


def test_nan_is_not_a_blank():
    assert typed(["NaN", "1", None]).is_nan().to_list() == [True, False, None]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (["0.5", "timeout"], 'row 2: "timeout" is not a number'),
        (["85%", "90"], 'row 2: "90" has no % sign'),
        (["1,234", "987"], 'row 1: "1,234" could mean a fraction or thousands'),
        (["0.5", "0,7"], 'row 2: "0,7" has a comma, though other fields have a point'),
        (["1", "007"], 'row 2: "007" looks like an id'),
        ([*["1"] * 2000, "oops"], 'row 2001: "oops" is not a number'),
        ([*["1%"] * 2000, "oops%"], 'row 2001: "oops%" is not a number'),
    ],
)
def test_a_doubtful_column_stays_text_and_can_say_why(fields, cause):
    column = typed(fields)
    assert column.to_list() == fields
    assert cause in why_not_numbers(column)


def test_other_columns_settle_whether_a_mark_is_decimal():
    frame = pl.DataFrame({"clear": ["0,5", "1"], "comma": ["1,234", "2"], "point": ["1.234", "2"]})
    columns = type_columns(frame).frame.to_dict(as_series=False)
    assert columns == {"clear": [0.5, 1.0], "comma": [1.234, 2.0], "point": ["1.234", "2"]}


@pytest.mark.parametrize(
    "ids", [["007", "7"], ["1.1", "1.10"], ["1e5", "2e5"], ["NA", "no"], ["9" * 25, "1"]]
)
def test_ids_stay_as_written(ids):
    assert typed(ids, "Sample ID").to_list() == ids
    assert typed(ids, "Puzzle", ids=["puzzle"]).to_list() == ids


def test_ids_that_pandas_turned_into_floats_are_whole_again():
    assert typed(["7.0", "10.0"], "id").to_list() == [7, 10]
