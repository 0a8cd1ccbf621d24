import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc import InputError
from antehoc.inputs.tables import read_sheet

CLEAN = {"id": ["a", "b", "c"], "score": [0.85, 0.07, 1.0]}
SAVED_AS = {
    "plain": "id,score\na,0.85\nb,0.07\nc,1\n",
    "no final line break": "id,score\na,0.85\nb,0.07\nc,1",
    "byte-order mark and CRLF": "\ufeffid,score\r\na,0.85\r\nb,0.07\r\nc,1\r\n",
    "old Mac line ends": "id,score\ra,0.85\rb,0.07\rc,1\r",
    "semicolons and decimal commas": "id;score\na;0,85\nb;0,07\nc;1\n",
    "quoted decimal commas": 'id,score\na,"0,85"\nb,"0,07"\nc,1\n',
    "tabs": "id\tscore\na\t0,85\nb\t0,07\nc\t1\n",
    "separator hint": "sep=;\nid;score\na;0.85\nb;0.07\nc;1\n",
    "percent signs": "id,score\na,85%\nb,7 %\nc,100%\n",
    "padding": ' id , score\n "a", 0.85\nb ,0.07 \nc,  1\n',
    "title": "Results of the run\n\nid,score\na,0.85\nb,0.07\nc,1\n",
    "padded title": "Results;\n;\nid;score\na;0,85\nb;0,07\nc;1\n",
    "title as wide as the table": "Results, March\nAuthor, us\n\nid,score\na,0.85\nb,0.07\nc,1\n",
    "comments": "# made by a script, twice\nid,score\na,0.85\n# a remark\nb,0.07\nc,1\n",
    "empty rows": "\nid,score\na,0.85\n\n,\nb,0.07\n  \nc,1\n\n",
    "empty columns": ",id,score,\n,a,0.85,\n,b,0.07,\n,c,1,\n",
    "trailing separators": "id,score\na,0.85,\nb,0.07,\nc,1,\n",
    "two files joined": "id,score\na,0.85\nid,score\nb,0.07\nc,1\n",
    "total": "id,score\na,0.85\nb,0.07\nc,1\nTotal,1.92\n",
    "mean and deviation": "id,score\na,0.85\nb,0.07\nc,1\n\nMean (3 items),0.64\nSD,0.5\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_clean_table(read, text):
    assert read(text) == CLEAN


def test_gzip_and_upper_case_suffixes(read):
    assert read(gzip.compress(SAVED_AS["plain"].encode()), "TABLE.CSV.GZ") == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,score\na,0.5\nb,0,7\nc,1\n", "line 3: the header has 2 fields and this row has 3"),
        ("id,seed,score\na,1,0.5\nb,0.7\nc,1,1\n", "line 3: the header has 3 fields and this row has 2"),
        ('id,score\na,0.5\n"b,0.7\nc,1\n', "line 3: a quotation mark is out of place"),
        ("a,0.5\nb,0.7\n", "add a header row"),
        ("id,score,score\na,1,2\n", 'several columns are named "score"'),
        ("id,score\né,1\n".encode("latin-1"), "line 2: this is not UTF-8"),
        ("id,score\na,1\n".encode("utf-16"), "not UTF-8"),
        ("", "the file is empty"),
        ("\n\n", "there is no table"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=rf"table\.csv.*{cause}"):
        read(content)


def test_an_unnamed_index_column_is_kept(read):
    assert read(",0\na,1\nb,2\n") == {"column_1": ["a", "b"], "0": [1, 2]}


def test_a_first_row_with_a_stray_word_is_not_taken_for_the_header(read):
    assert read("id,score\na,error\nb,0.5\n") == {"id": ["a", "b"], "score": ["error", "0.5"]}


@pytest.mark.parametrize(("name", "fields"), [("", "012"), ("model", "mmm")])
def test_a_closing_mean_is_found_behind_a_row_number_or_the_model(read, name, fields):
    assert read("{},task,score\n{},a,1\n{},b,0\n{},Average,0.5\n".format(name, *fields))["task"] == ["a", "b"]


def test_an_item_called_mean_is_an_item(read):
    assert read("id,score\na,1\nmean,0\nb,1\n")["id"] == ["a", "mean", "b"]


def test_a_bare_quote_inside_a_field_swallows_no_rows(read):
    assert read('id,score\n5" disk,1\nb,2\n3" disk,3\n')["score"] == [1, 2, 3]


@given(
    notes=st.lists(st.text(" ,;\t|\"\n'xé", min_size=1).map("n{}n".format), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    data=st.data(),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, notes, separator, ending, data):
    numbers = st.floats(allow_nan=False).filter(lambda number: not 1 <= abs(number) < 1000)
    scores = data.draw(st.lists(numbers, min_size=len(notes), max_size=len(notes)))
    columns = {"id": [f"0{n}" for n in range(len(notes))], "note": notes, "score": scores}
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_sheet(path).to_dict(as_series=False) == columns


def test_a_row_of_units_is_no_item_and_full_width_digits_are_numbers(read):
    assert read("id,time,score\n-,(ms),[%]\na,３,０．５\nb,4,1\n") == {
        "id": ["a", "b"],
        "time": [3, 4],
        "score": [0.5, 1],
    }


def test_a_row_that_opens_like_a_comment_but_fills_the_columns_is_data(read):
    assert read("prompt,label\n# Sort a list,code\n# a remark,\nHello,chat\n")["label"] == ["code", "chat"]
    assert read("prompt\nHello\n# Sort a list\n")["prompt"] == ["Hello", "# Sort a list"]
