"""A wheel, installed away from the checkout with no extras, does the everyday jobs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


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
    (home / "perte é.csv").write_text("step,val_loss\n" + "".join(f"{n},{9 - n}\n" for n in range(8)))
    assert json.loads(run(antehoc, "gate", "perte é.csv", "--json"))["decision"] == "GO"
    assert 'pip install ".[edit]"' in run(antehoc, "unloop", "some-model", "--out", "out", code=2)
