import json
import math

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from antehoc import InputError
from antehoc.inputs.tables import read_sheet

CLEAN = {"id": ["007", "b"], "score": [0.5, 1.25]}
RECORDS = [{"id": "007", "score": 0.5}, {"id": "b", "score": 1.25}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        CLEAN,
        {"007": 0.5, "b": 1.25},
        {"007": {"score": 0.5}, "b": {"score": 1.25}},
        {"model": "m", "results": RECORDS},
        [{"id": "007", "score": "0.5"}, {"score": 1.25, "id": "b"}],
        json.loads(pd.DataFrame(CLEAN).to_json()),
        json.loads(pd.DataFrame(CLEAN).to_json(orient="split")),
    ],
)
def test_each_shape_of_json(read, document):
    assert read("\ufeff" + json.dumps(document, indent=1), "table.json") == CLEAN


@pytest.mark.parametrize("name", ["table.json", "table.jsonl"])
@pytest.mark.parametrize("text", [LINES, LINES.replace("\n", "\r\n\r\n"), json.dumps(RECORDS, indent=1)])
def test_lines_and_arrays_under_either_suffix(read, text, name):
    assert read(text, name) == read("\ufeff" + text, name) == CLEAN


def test_nested_values_late_keys_and_nan(read):
    columns = read('{"a": {"b": 1}, "curve": [3, 2], "words": ["x"]}\n{"late": NaN}\n', "table.jsonl")
    assert math.isnan(columns.pop("late")[1])
    assert columns == {"a.b": [1, None], "curve.last": [2, None]}


def test_a_half_written_record_is_refused(read):
    with pytest.raises(InputError, match="line 3: the JSON breaks off"):
        read(LINES + '{"id": "c", "sco', "table.jsonl")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ('{"a": 1, "b": 0, "a": 0}', "t.json", '"a" is there more than once'),
        ('[{"a": 1},\n]', "t.json", r"line 2, column 1: not valid JSON \(trailing comma\)"),
        ("```json\n[1]\n```", "t.json", "no comments or code fences"),
        ('{"x": [{"a": 1}], "y": [{"a": 2}]}', "t.json", '"x", "y" each hold a table'),
        ('[{"a": 1}, 2]', "t.json", "record 2: this is not an object"),
        ('[{"a.b": 1, "a": {"b": 2}}]', "t.json", 'two keys give the column "a.b"'),
        ("0.5", "t.json", "there is no table"),
        ("id,score\n", "t.parquet", "not a whole Parquet file"),
        ("id,score\n", "t.xlsx", "not a whole .xlsx file"),
        ("id,score\n", "t.csv.gz", "not a whole gzip file"),
        ("id,score\n", "t.pkl", "no known format"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(content, name)


def test_parquet_gives_the_same_kinds_of_column(tmp_path):
    frame = pl.DataFrame(CLEAN | {"usage": [{"tokens": 3}, {"tokens": 4}], "image": [b"", b""]})
    frame.cast({"id": pl.Categorical, "score": pl.Float32}).write_parquet(tmp_path / "run [1].parquet")
    assert read_sheet(tmp_path / "run [1].parquet").to_dict(as_series=False) == CLEAN | {
        "usage.tokens": [3, 4]
    }


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for position, row in enumerate(rows):
                sheet.write_row(position + 1, 1, row)
    return path


def test_excel_keeps_every_digit_and_finds_the_table(tmp_path):
    table = [["Run 3"], [], ["id", "score", "ok"], ["007", 1e-12, True], [], [8, 0.123456789012345, False]]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"], ["first"]], scores=table)
    expected = {"id": ["007", "8"], "score": [1e-12, 0.123456789012345], "ok": [True, False]}
    assert read_sheet(path).to_dict(as_series=False) == expected


def test_like_worksheets_are_stacked_and_unlike_ones_refused(tmp_path):
    old, new = [["id", "score"], ["a", 1]], [["id", "score"], ["a", 0.5]]
    stacked = read_sheet(workbook(tmp_path / "like.xlsx", old=old, new=new))
    assert stacked.rows() == [("a", 1.0, "old"), ("a", 0.5, "new")]
    with pytest.raises(InputError, match='"old", "costs" hold different tables'):
        read_sheet(workbook(tmp_path / "unlike.xlsx", old=old, costs=[["day", "cost"], ["x", 3]]))


def test_a_formula_is_read_only_once_it_has_been_computed(tmp_path):
    with pytest.raises(InputError, match="formulas, as in C3, were never computed"):
        read_sheet(workbook(tmp_path / "stale.xlsx", scores=[["id", "score"], ["a", "=1/2"], ["b", 1]]))
    with xlsxwriter.Workbook(tmp_path / "computed.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "score")
        sheet.write_formula("A2", "=1-1", value=0)
        sheet.write_formula("A3", "=1/2", value=0.5)
    assert read_sheet(tmp_path / "computed.xlsx")["score"].to_list() == [0, 0.5]


@pytest.mark.parametrize(("error", "read"), [("#NUM!", ["#NUM!", "0.5"]), ("#N/A", [None, 0.5])])
def test_a_formulas_error_is_no_empty_field(tmp_path, error, read):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["step", 1, 2])
        sheet.write_column("B1", ["loss", None, 0.5])
        sheet.write_formula("B2", "=LN(C2)", value=error)
    assert read_sheet(tmp_path / "t.xlsx")["loss"].to_list() == read


def test_a_panic_of_the_workbook_library_is_a_refusal(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write("A1", -1e300, book.add_format({"num_format": "[h]:mm"}))
    with pytest.raises(InputError, match="not a readable workbook"):
        read_sheet(tmp_path / "t.xlsx")
