from pathlib import Path

import pytest

import antehoc
from antehoc import RefusedError
from antehoc.record.secrets import LONGEST_TEXT, credential_line, scrub

TOKEN = "hf_" + "aB3" * 12


@pytest.mark.parametrize("padding", [0, LONGEST_TEXT - 20, 10**6])
def test_text_is_bounded_and_no_part_of_a_token_survives_the_cut(padding):
    text = scrub("x " * (padding // 2) + f"{TOKEN} password=hunter22" + " y" * 1000, Path("/study"))
    assert (len(text), "hf_" in text, "hunter" in text) == (LONGEST_TEXT, False, False)


def test_path_in_a_snapshot_reads_as_the_projects_own():
    path = "/home/ann/s/work/.antehoc/snapshot/2/home/ann/s/data/x.csv"
    assert scrub(f"no {path}", Path("/home/ann/s")) == "no data/x.csv"


def test_credential_is_found_far_along_a_line():
    assert credential_line(b"{}\n" + b'{"tokens": 12}, ' * 5000 + TOKEN.encode(), "conf.json") == 2


def test_ordinary_code_holds_no_credential():
    sources = Path(antehoc.__file__).parent.glob("studies/language/*.py")
    assert {credential_line(path.read_bytes(), path.name) for path in sources} == {None}


def test_fact_cannot_carry_a_token_in_its_name(study):
    stage = '[[stage]]\nname = "first"\ncall = "stages:first"'
    made = study(stage, files={"stages.py": "def first(context): context.fact('hf_' + 'aB3' * 12, 1)"})
    made.freeze()
    with pytest.raises(RefusedError, match="no path or key"):
        made.run()
    assert TOKEN not in (made.paths.record / "ledger.jsonl").read_text()
