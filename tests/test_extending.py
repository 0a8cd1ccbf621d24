"""The package in examples/extension, built into a wheel and put on the path of antehoc's own process."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples" / "extension"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    builders = pytest.importorskip("hatchling.builders.wheel")
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = builders.WheelBuilder(str(EXAMPLE)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def python(site, folder, *arguments):
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True)


def antehoc(site, folder, command):
    done = python(site, folder, "-m", "antehoc", *command.split())
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_study_uses_another_packages_template_executor_reader_and_metric(site, tmp_path):
    antehoc(site, tmp_path, "init --from quiz")
    antehoc(site, tmp_path, "freeze --by Lab")
    status = json.loads(antehoc(site, tmp_path, "run --executor nice --json"))
    assert status["contrasts"]["gain"]["value"] == pytest.approx(36 / 40 - 20 / 40)
    assert {log.read_text() for log in tmp_path.glob("work/**/log.txt")} == {"niceness 19\n"}
    antehoc(site, tmp_path, "audit")


def test_another_packages_files_are_found_in_a_folder_and_their_declarations_obeyed(site, tmp_path):
    for name, answers in (("old", "abbb"), ("new", "aaab")):
        lines = [f"q{number} | {answer} | a" for number, answer in enumerate(answers)]
        (tmp_path / f"{name}.quiz").write_text("\n".join(["4", *lines]))
    assert json.loads(antehoc(site, tmp_path, "compare . --json"))["contrasts"][0]["value"] == 0.5
    by_words = "compare . --metric same_words --prediction answer --reference expected --json"
    assert json.loads(antehoc(site, tmp_path, by_words))["contrasts"][0]["value"] == 0.5
    (tmp_path / "new.quiz").write_text("\n".join(["4", *lines[:3]]))
    assert "3 of 4 answers" in python(site, tmp_path, "-m", "antehoc", "compare", ".", "--common").stderr


def test_plain_tables_are_read_without_a_search_for_other_packages(site, tmp_path):
    (tmp_path / "a.csv").write_text("id,score\n1,0\n")
    (tmp_path / "b.jsonl").write_text('{"id": 1, "score": 1}\n')
    code = "import antehoc; antehoc.read_rows('.'); print(vars(antehoc.inputs.reader.READERS).keys())"
    printed = python(site, tmp_path, "-c", code).stdout
    assert "built_in" in printed
    assert "installed" not in printed
