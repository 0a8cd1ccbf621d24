"""What happens to a record in ordinary use does not fail its audit."""

import os
import subprocess

import pytest

from antehoc import Study


def git(folder, *arguments):
    identity = ("-c", "user.name=owner", "-c", "user.email=owner@example.org")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def decide(study):
    study.freeze()
    study.run()
    return study


def test_viewing_and_further_work_leave_the_verdict(study):
    made = decide(study(files={"README.md": "Plans."}))
    litter = ("Thumbs.db", "v1/._plan.json", "v1/tables/.~lock.results.csv#", "v1/files/__pycache__/a.pyc")
    for name in litter:
        (made.paths.record / name).parent.mkdir(exist_ok=True)
        (made.paths.record / name).touch()
    for name in ("README.md", "score.py", "plan.toml"):
        with (made.folder / name).open("a") as file:
            file.write("# Results are in.\n")
    found = made.audit()
    assert (found.problems, found.verdicts["primary"].label) == ((), "SUPERIOR")
    assert any("edited since freezing" in each and "score.py" in each for each in found.not_checked)


@pytest.mark.parametrize("autocrlf", ["input", "true"])
def test_clone_audits_whatever_git_does_to_line_endings_and_notebooks(study, edit, tmp_path, autocrlf):
    made = study(scoring="", files={"eda.ipynb": '{\n"outputs": [1]\n}\n'})
    edit(made.paths.plan, 'from = "score"', 'files = "{arm}.csv"')
    for arm, ending in (("a", "\r\n"), ("b", "\n")):
        rows = ["item,score", *(f"{item},{item % 3 + (arm == 'b') * item % 2 + 0.5}" for item in range(20))]
        (made.folder / f"{arm}.csv").write_text(ending.join(rows) + ending, newline="")
    git(made.folder, "init", "-q")
    git(made.folder, "config", "core.autocrlf", autocrlf)
    # As `nbstripout --install` does. No .gitattributes can override this file.
    git(made.folder, "config", "filter.nbstripout.clean", "sed s/1//")
    (made.folder / ".git/info/attributes").write_text("*.ipynb filter=nbstripout\n")
    git(made.folder, "add", "-A")
    decide(made)
    git(made.folder, "add", "record")
    git(made.folder, "commit", "-qm", "all")
    git(tmp_path, "clone", "-q", "-c", f"core.autocrlf={autocrlf}", made.folder, "clone")
    assert (tmp_path / "clone/eda.ipynb").read_bytes() != (made.folder / "eda.ipynb").read_bytes()
    found = Study(tmp_path / "clone").audit()
    assert (found.problems, found.outcome) == ((), made.status().outcome)


def test_names_and_numbers_that_canonical_json_lacks_survive(study):
    name = os.fsdecode(b"caf\xe9.py")
    made = study(
        f"""
        [[stage]]
        name = "odd"
        run = "cp facts.json {{out}}"
        matrix = {{ rate = [1.0, 0.5], big = [{2**63 - 1}] }}
        """,
        files={"facts.json": f'{{"hash": {2**64 + 1}, "tiny": 1e-7}}', name: "pass"},
    )
    found = decide(made).audit()
    assert (found.problems, found.facts) == ((), {"hash": 2**64 + 1, "tiny": 1e-7})
    assert name in made.record().history.version.snapshot.files
    assert list(found.plan.stage("odd").matrix.items()) == [("rate", (1.0, 0.5)), ("big", (2**63 - 1,))]
    assert "rate=1.0" in found.plan.cells["odd"][0].name


def test_each_copy_is_stored_once(study, edit):
    made = decide(study())
    for old, new in (("0.5", "0.6"), ("0.6", "0.5")):
        edit(made.folder / "score.py", old, new)
        made.amend("Another boost")
    copies = sorted(
        path.relative_to(made.paths.record).as_posix() for path in made.paths.record.glob("*/files/*")
    )
    assert copies == ["v1/files/plan.toml", "v1/files/score.py", "v2/files/score.py"]
    assert (made.record().copy_of("score.py"), made.audit().problems) == ("v1/files/score.py", ())
