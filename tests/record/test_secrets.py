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


@pytest.mark.parametrize(
    "key", ["Zk3Lq9Xw2Rt7" + "Vb1Nm5Yc8Hd4", "3f9a1c77be" * 4, "123e4567-e89b-42d3-a456-" + "4f66b41740e0"]
)
@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.sh", "export MY_API_KEY=KEY_HERE  # mine"),
        ("a.sh", "wandb login --relogin KEY_HERE"),
        ("a.sh", "python train.py --api-key KEY_HERE --epochs 3"),
        ("a.sh", "K=${API_KEY:-KEY_HERE}"),
        ("a.sh", 'curl -H "Authorization: Bearer KEY_HERE"'),
        ("Dockerfile", "ENV API_KEY KEY_HERE"),
        ("Makefile", "TOKEN ?= KEY_HERE"),
        ("a.py", 'os.environ.setdefault("WANDB_API_KEY", "KEY_HERE")'),
        ("a.py", 'parser.add_argument("--token", default="KEY_HERE")'),
        ("a.py", 'api_key: str = "KEY_HERE"'),
        ("a.py", 'wandb.login(anonymous="never", key="KEY_HERE")'),
        ("a.py", 'url = "https://example.org/?key=KEY_HERE&n=1"'),
        ("a.R", 'api_key <- "KEY_HERE"'),
        ("a.yaml", "wandb:\n  key: KEY_HERE"),
        ("a.yaml", "- name: API_KEY\n  value: KEY_HERE"),
    ],
)
def test_key_of_no_known_service_is_found_however_it_is_passed(name, line, key):
    text = line.replace("KEY_HERE", key)
    assert credential_line(text.encode(), name) == text.count("\n") + 1
    assert key not in scrub(text, Path("/study"))


@pytest.mark.parametrize(
    ("line", "is_found"),
    [
        ("PGPASSWORD=hunter22 psql", True),
        ("mysql --password hunter22", True),
        ("PGPASSWORD=$1 psql --password {password}", False),
        ("export HF_TOKEN=$(cat ~/.token) API_KEY=your_api_key_goes_right_here", False),
        ("train --model-key Qwen2ForSequenceClassification --key llama3-8b-instruct-v2-q4", False),
        (f"load --token true --revision {'3f9a1c77be' * 4}", False),
    ],
)
def test_password_in_a_shell_script_is_told_from_names_and_placeholders(line, is_found):
    assert bool(credential_line(line.encode(), "a.sh")) == is_found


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
