"""A wheel, installed away from the checkout with no extras, does the everyday jobs."""

import json
import os
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TRAIN = """
import json, random, sys
arm, seed, out = sys.argv[1:]
score = 0.6 + 0.2 * (arm == "new") + random.Random(arm + seed).gauss(0, 0.01)
json.dump({"accuracy": score}, open(f"{out}/metrics.json", "w"))
"""
SEQUENTIAL = """
results = { from = "train", arm = "arm", unit = "seed" }
contrast.gain.value = "mean(new.accuracy) - mean(old.accuracy)"
verdict.primary = { preset = "equivalence", on = "gain", better = "higher" }

[[stage]]
name = "train"
run = "python train.py {arm} {seed} {out}"
matrix = { arm = ["old", "new"], seed = [1, 2, 3, 4, 5, 6, 7, 8] }
sequential = { over = "seed" }
"""


def test_reviewers_commands_work_without_what_windows_lacks(study):
    made = study()
    made.freeze()
    made.run()
    script = """if True:
        import os, signal, sys
        import filelock, psutil, polars, subprocess, shutil  # each picks its own system's parts
        sys.modules["resource"] = None
        del os.wait4, os.killpg, os.getuid, signal.SIGKILL
        from antehoc.cli.main import main
        for command in ("audit", "report", "status", "check"):
            try:
                main([command])
            except SystemExit as ended:
                assert not ended.code, command
    """
    subprocess.run([sys.executable, "-c", script], cwd=made.folder, check=True)


@pytest.mark.slow
def test_lowest_declared_versions_work(tmp_path, monkeypatch):
    """On the system's Python where that is 3.11, since it is likely to be the oldest at hand."""
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    oldest = "/usr/bin/python3.11" if Path("/usr/bin/python3.11").exists() else sys.executable
    python, install = tmp_path / "env/bin/python", ["uv", "pip", "install", "--python", tmp_path / "env"]
    extras = [f"--extra={name}" for name in ("digits", "retrieval", "text", "timestamp")]
    subprocess.run(["uv", "venv", "--python", oldest, tmp_path / "env"], check=True)
    subprocess.run(
        [*install, "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml", *extras], check=True
    )
    subprocess.run([*install, "pytest", "hypothesis", "jsonschema", "--editable", ROOT], check=True)
    subprocess.run([python, "-m", "antehoc", "schema"], check=True, capture_output=True)
    tests = ["tests/record/test_seals.py", "tests/record/test_freezing.py", "tests/record/test_ignoring.py"]
    tests += ["tests/plan", "tests/audit/test_released_records.py", "tests/cli/test_gate.py"]
    subprocess.run([python, "-m", "pytest", "-q", "-x", *tests], cwd=ROOT, check=True)


@pytest.mark.slow
def test_lowest_declared_transformers_generates(tmp_path):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (lowest,) = {
        each.replace(">=", "==") for each in chain(*extras.values()) if each.startswith("transformers")
    }
    subprocess.run(
        ["uv", "pip", "install", "--python", sys.executable, "--target", tmp_path, lowest], check=True
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(tmp_path)])}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # those of the newer packages, which these hide
    tests = ["tests/studies/language/test_generation.py", "tests/studies/language/test_decoding.py"]
    # If `kernels` happens to be installed, transformers tries to download some.
    script = "import sys, pytest; sys.modules['kernels'] = None; sys.exit(pytest.main())"
    subprocess.run(
        [sys.executable, "-c", script, "-q", "-m", "not slow", *tests], cwd=ROOT, env=env, check=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_fresh_install_works_without_extras(tmp_path, monkeypatch, source):
    home = tmp_path / "mes études"
    home.mkdir()
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)

    def run(*arguments, code=0):
        done = subprocess.run(arguments, cwd=home, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    run(sys.executable, "-m", "venv", "env")
    pip, antehoc = home / "env/bin/pip", home / "env/bin/antehoc"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", ROOT)
    run(pip, "install", *(home.glob("*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"]))
    assert "torch" not in run(pip, "list")

    for template in ("blank", "shortcut"):
        run(antehoc, "init", template, "--from", template)
        for command in ("freeze", "run", "audit", "report"):
            run(antehoc, command, template)
    results = sorted(home.glob("blank/work/evaluate/*/results.csv"), reverse=True)
    assert json.loads(run(antehoc, "compare", *results, "--json"))["contrasts"][0]["verdict"] == "SUPERIOR"
    assert [each["rank"] for each in json.loads(run(antehoc, "rank", *results, "--json"))["systems"]] == [
        1,
        2,
    ]
    (home / "early").mkdir()
    (home / "early/plan.toml").write_text(SEQUENTIAL)
    (home / "early/train.py").write_text(TRAIN)
    for command in ("freeze", "run"):
        run(antehoc, command, "early")
    audited = json.loads(run(antehoc, "audit", "early", "--expect", "SUPERIOR", "--json"))
    assert audited["course"]["stopped"] == "decided"
    (home / "perte é.csv").write_text("step,val_loss\n" + "".join(f"{n},{9 - n}\n" for n in range(8)))
    assert json.loads(run(antehoc, "gate", "perte é.csv", "--json"))["decision"] == "GO"
    assert 'pip install ".[edit]"' in run(antehoc, "unloop", "some-model", "--out", "out", code=2)
