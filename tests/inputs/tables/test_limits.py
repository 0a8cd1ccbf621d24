import gzip
import json
import zipfile

import pytest
import xlsxwriter

from antehoc import InputError
from antehoc.inputs.tables import limits, read_sheet


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)  # sparse, so it takes no space
    with pytest.raises(InputError, match="past the limit of 4 GiB"):
        read_sheet(tmp_path / "huge.csv")


def test_deep_nesting_is_refused_and_real_nesting_is_not(read):
    assert len(read("[" + '{"a":' * 51 + "1" + "}" * 51 + "]", "deep.json")) == 1
    with pytest.raises(InputError, match="nested past the limit of 200"):
        read("[" * 100_000, "deep.json")


def test_a_gzip_file_that_expands_too_far_is_refused(read):
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(gzip.compress(bytes(2**20)) * 80, "zeros.csv.gz")


def test_the_members_of_an_archive_share_one_allowance(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 3 * 2**20)
    with zipfile.ZipFile(tmp_path / "zeros.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "ab":
            archive.writestr(name, bytes(2 * 2**20))
    with limits.Archive(tmp_path / "zeros.zip") as archive:
        assert len(archive.read("a")) == 2 * 2**20
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            archive.read("b")


def test_one_far_off_value_does_not_fill_the_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="reaches row 1,048,576 and column XFD"):
        read_sheet(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (",".join(f"c{n}" for n in range(10_001)), "wide.csv"),
        (json.dumps({f"c{n}": 1 for n in range(10_001)}), "wide.jsonl"),
    ],
    ids=["csv", "jsonl"],
)
def test_too_many_columns(read, text, name):
    with pytest.raises(InputError, match="past the limit of 10,000 columns"):
        read(text, name)


def test_a_far_value_within_the_limits_is_refused_and_a_far_format_is_harmless(tmp_path):
    for name, value in (("value", "x"), ("format", None)):
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["id", "a", "b"])
            sheet.write_column("B1", ["score", 1, 0])
            sheet.write("GH1048576", value, book.add_format({"bold": True}))
    assert read_sheet(tmp_path / "format.xlsx").rows() == [("a", 1), ("b", 0)]
    with pytest.raises(InputError, match="only 7 values, yet reaches row 1,048,576 and column GH"):
        read_sheet(tmp_path / "value.xlsx")
