import polars as pl
import pytest

from antehoc.plan.stage import Cell
from antehoc.record.literal import is_literal_copy

RECORDED = pl.DataFrame({"item": ["x", "y"], "score": [1.0, 0.25], "seed": [7, 7]})


@pytest.mark.parametrize(
    ("name", "text", "is_copy"),
    [
        ("a.csv", "item,score,unread\nx,1,?\ny,0.25,?\n", True),
        ("a.jsonl", '{"item": "x", "score": 1}\n{"item": "y", "score": 0.25}\n', True),
        ("a.csv", "item,score\nx,1\ny,0.26\n", False),
        ("a.csv", "item,score\ny,0.25\nx,1\n", False),
        ("a.csv", "item,score\nx,1\n", False),
        ("a.csv", "item,score\nx,1\ny,0.25\nz,0\n", False),
        ("a.csv", "item,other\nx,1\ny,0.25\n", False),
        ("a.csv", "item,score,seed\nx,1,8\ny,0.25,8\n", False),
        ("a.csv", "item;score\nx;1\ny;0,25\n", False),
        ("a.csv", 'item,score\nx,"1,0.25"\ny,\n', False),
        ("a.csv", "item,score,seed\nx,1,7\ny,0.25,7\n", True),
        ("a.jsonl", "[1]\n[2]\n", False),
    ],
)
def test_only_the_very_rows_are_a_copy(tmp_path, name, text, is_copy):
    (tmp_path / name).write_text(text)
    assert is_literal_copy(RECORDED, [(Cell("score", {"seed": 7}), tmp_path / name)]) == is_copy
