import hashlib
import json

import pytest

pytest.importorskip("torch")

from antehoc import InputError
from antehoc.studies.language.grading import gold_answer, is_correct
from antehoc.studies.language.problems import Problem, hub_revision, locate, read_problems


@pytest.mark.parametrize(
    ("response", "gold", "correct"),
    [
        (r"So \boxed{0.5}.", r"\frac{1}{2}", True),
        (r"\boxed{3}, no: \boxed{4}", "3", False),
        (r"<think>\boxed{3}</think> I give up.", "3", False),
        (r"<think>\boxed{4}</think> \boxed{\{1, 2\}}", r"\{2, 1\}", True),
        (r"\boxed{3}, no: \boxed{3", "3", False),
        ("It is 3.", "3", False),
        (r"\boxed{}", None, False),
    ],
)
def test_only_the_last_box_after_thinking_counts(response, gold, correct):
    assert is_correct(response, gold) is correct


def test_a_markdown_heading_is_not_a_gsm8k_answer():
    assert gold_answer("#### Step 1\nAdd them: \\boxed{1,2}") == "1,2"


def test_problems_are_read_in_the_layouts_of_math_and_gsm8k(tmp_path):
    layouts = {
        "math.jsonl": ({"problem": "p", "solution": r"\boxed{2}"}, Problem("p", r"\boxed{2}", "2")),
        "math500.jsonl": ({"problem": "p", "solution": "s", "answer": "007"}, Problem("p", "s", "007")),
        "gsm8k.jsonl": ({"question": "q", "answer": "s\n#### 1,200"}, Problem("q", "s\n#### 1,200", "1200")),
    }
    for name, (row, problem) in layouts.items():
        (tmp_path / name).write_text(json.dumps(row) + "\n")
        assert read_problems(tmp_path / name) == [problem]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,answer\na,1\n", "no column holds the problems"),
        ("Problem,answer\na,1\n,2\n", 'record 2: "problem" is empty'),
    ],
)
def test_a_file_without_problems_is_refused(tmp_path, text, message):
    (tmp_path / "problems.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_problems(tmp_path / "problems.csv")


def test_a_hub_file_is_fetched_at_its_revision_and_checked(tmp_path, monkeypatch):
    cached = tmp_path / "snapshots" / "abc123" / "data" / "train.jsonl"
    cached.parent.mkdir(parents=True)
    cached.write_bytes(b"{}")
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *a, **k: asked.append((*a, k)) or str(cached)
    )
    address = "hf://datasets/owner/name@abc123/data/train.jsonl"
    assert hub_revision(locate(address, hashlib.sha256(b"{}").hexdigest()[:8])) == "abc123"
    assert asked == [("owner/name", "data/train.jsonl", {"repo_type": "dataset", "revision": "abc123"})]
    with pytest.raises(InputError, match="its SHA-256 is"):
        locate(address, "00000000")


def test_every_real_problem_has_a_gold_answer_but_two(shared_data):
    math = read_problems(shared_data / "math" / "math_train.jsonl")
    assert [row for row, problem in enumerate(math) if problem.gold is None] == [5341, 5343]
    gsm8k = read_problems(shared_data / "math" / "gsm8k_train.jsonl")
    assert all(problem.gold.lstrip("-").isdigit() for problem in gsm8k)


@pytest.mark.parametrize("answers", [("yes", "no"), ("50%", "7%"), ("701", "-3")])
def test_answers_stay_as_they_are_written(tmp_path, answers):
    (tmp_path / "problems.csv").write_text("Problem,Answer\np,{}\nq,{}\n".format(*answers))
    assert tuple(problem.gold for problem in read_problems(tmp_path / "problems.csv")) == answers
