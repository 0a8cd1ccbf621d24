import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import settings

from antehoc.cli.main import main
from antehoc.study import Study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real inputs that are kept beside the checkout, not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(autouse=True)
def _private_keys_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ANTEHOC_KEYS", str(tmp_path_factory.getbasetemp() / "keys"))


@dataclass
class Answer:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `cli("compare", a, b, "--json").json`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Answer(ended.value.code or 0, *capsys.readouterr())

    return run


SCORER = """
import os, random, sys
arm, out = sys.argv[1:3]
luck = random.Random(arm)
with open(os.path.join(out, "results.csv"), "w") as file:
    print("item,score,answer", file=file)
    for item in range(30):
        print(item, item % 7 + (arm == "b") * 0.5 + luck.gauss(0, 0.1), "a private answer",
              sep=",", file=file)
"""
SCORING = """
[[stage]]
name = "score"
run = "python -S score.py {arm} {out}"
matrix = { arm = ["a", "b"] }
"""
ANALYSIS = """
[results]
from = "score"
arm = "arm"
unit = "item"

[contrast.gain]
value = "mean(b.score) - mean(a.score)"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
margin = [-0.1, 0.1]
"""


@pytest.fixture(scope="session")
def write_study():
    """Write a study in which arm b beats arm a by 0.5, with any stages and keys around its scoring stage."""

    def write(folder, before="", after="", files=None, scoring=SCORING):
        folder.mkdir(parents=True, exist_ok=True)
        plan = "\n".join(map(dedent, (before, scoring, after, ANALYSIS)))
        for name, text in {"plan.toml": plan, "score.py": SCORER, **(files or {})}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(dedent(text))
        return Study(folder)

    return write


@pytest.fixture
def study(write_study, tmp_path):
    return partial(write_study, tmp_path / "study")


@pytest.fixture(scope="session")
def edit():
    """Replace a text that a file must hold."""

    def replace(path, old, new):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return replace
