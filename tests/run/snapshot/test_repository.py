"""An ordinary repository goes under a short plan as it is, with the real git, uv and Hydra."""

import json
import shutil
import subprocess
import sys
import sysconfig
from textwrap import dedent

import pytest

from antehoc import RefusedError, Study

pytest.importorskip("hydra")
pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")

FILES = {
    "pyproject.toml": """
        [project]
        name = "lab"
        version = "0.3"
        requires-python = ">=3.11"
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [tool.uv]
        no-build-isolation = true
        """,
    ".gitignore": ".venv/\noutputs/\n",
    "README.md": "A lab.",
    "conf/config.yaml": "defaults: [{method: old}, _self_]\nseed: 0\nepochs: 50",
    "conf/method/old.yaml": "boost: 0",
    "conf/method/new.yaml": "boost: 1",
    "src/lab/__init__.py": "",
    "src/lab/method.py": "GAIN = 0.1",
    "train.py": """
        import json, os, random
        import hydra

        @hydra.main(config_path="conf", config_name="config", version_base=None)
        def main(cfg):
            os.system(os.environ.get("MEANWHILE", "true"))
            from lab.method import GAIN
            accuracy = 0.6 + GAIN * cfg.method.boost + random.Random(repr(cfg)).gauss(0, 0.002)
            print("accuracy", accuracy)
            with open("metrics.json", "w") as file:
                json.dump({"accuracy": accuracy, "epochs": cfg.epochs}, file)

        main()
        """,
}
PLAN = """
title = "Does the new method help?"
{root}
params = {{ epochs = 50 }}

[[stage]]
name = "train"
run = "{python} {script} method={{method}} seed={{seed}} epochs={{epochs}} hydra.run.dir={{out}}"
matrix = {{ method = ["old", "new"], seed = [1, 2, 3] }}

[results]
from = "train"
arm = "method"
unit = "seed"

[contrast.gain]
value = "mean(new.accuracy) - mean(old.accuracy)"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
margin = 0.01
"""


@pytest.fixture
def repository(tmp_path, git, monkeypatch):
    """Its environment borrows Hydra and the build backend from that of the tests, to stay offline."""
    folder = tmp_path / "lab"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable], cwd=folder, check=True)
    (site,) = folder.glob(".venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run(["uv", "sync", "-q"], cwd=folder, check=True)
    for command in ("init", "add .", "commit -m Lab"):
        git(folder, *command.split())
    return folder


def plan_in(folder, root="", script="train.py", python="uv run python"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plan.toml").write_text(PLAN.format(root=root, script=script, python=python))
    return Study(folder)


@pytest.mark.parametrize("place", [".", "studies/first"])
def test_repository_is_tried_frozen_and_run_while_its_code_is_edited(
    repository, git, cli, monkeypatch, place
):
    made = plan_in(repository / place, 'root = "../.."' * (place != "."))
    if place == ".":
        tried = cli("try", made.folder, "--set", "epochs=1", "--jobs", 2)
        assert (tried.code, "0." in tried.out + tried.err) == (0, False)
    made.freeze()
    installed = {path: path.read_text() for path in repository.glob(".venv/lib/*/site-packages/*.pth")}
    monkeypatch.setenv(
        "MEANWHILE", f"cd {repository}; echo GAIN = -0.1 > src/lab/method.py; date >> README.md"
    )
    status = made.run(jobs=2)
    assert status.verdicts["primary"].label == "SUPERIOR"
    assert status.contrasts["gain"].value == pytest.approx(0.1, abs=0.01)
    assert (made.audit().problems, len(status.tried)) == ((), place == ".")

    record, up = made.record(), "../../" * (place != ".")
    assert record.history.version.frozen.commit == git(repository, "rev-parse", "HEAD")
    assert record.read(record.copy_of(f"{up}src/lab/method.py")) == b"GAIN = 0.1"
    assert record.copy_of(f"{up}conf/method/new.yaml") and record.copy_of(f"{up}uv.lock")
    (listing,) = (made.paths.record / "environments").iterdir()
    assert json.loads(listing.read_text())["packages"]["lab"] == "0.3"
    assert (made.paths.work / "train/method=new,seed=1/.hydra/overrides.yaml").exists()
    assert installed == {path: path.read_text() for path in installed}
    assert not (repository / "metrics.json").exists()


def test_subfolder_without_a_root_freezes_the_package_and_is_told_what_else_it_needs(repository):
    made = plan_in(repository / "studies/first", script="../../train.py")
    assert "../../src/lab/method.py" in made.check().copied
    with pytest.raises(RefusedError, match=r'freeze = \["\.\./\.\./conf'):
        made.try_out()
    plan_in(made.folder, 'freeze = ["../../conf"]', script="../../train.py")
    assert made.try_out().verdicts == ("primary",)


@pytest.mark.parametrize("name", ["method.py", "rates.yaml", "namespace/part.py"])
def test_python_that_shuts_the_hook_out_cannot_import_an_edit_unnoticed(repository, monkeypatch, name):
    (repository / "src/lab/namespace").mkdir()
    (repository / "src/lab" / name).touch()
    made = plan_in(repository, python=".venv/bin/python -I")
    made.freeze()
    monkeypatch.setenv("MEANWHILE", f"echo GAIN = -0.1 > {repository}/src/lab/{name}")
    with pytest.raises(RefusedError, match=f"src/lab/{name} was changed"):
        made.run()
    assert made.status().stages[0].complete == 0
