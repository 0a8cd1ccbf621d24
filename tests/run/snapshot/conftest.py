import json
import subprocess

import pytest


@pytest.fixture
def probe(study, edit):
    """A frozen study whose first stage runs some Python, and a function that runs it and gives its `seen`."""

    def make(code, top="", files=None, run="python probe.py {out}", extra=""):
        script = f"import json, os, sys\n{code}\njson.dump(seen, open(sys.argv[1] + '/seen', 'w'))"
        stage = f'[[stage]]\nname = "probe"\nrun = {json.dumps(run)}\n{extra}'
        made = study(f"{top}\n{stage}", files={"probe.py": script, **(files or {})})
        edit(made.paths.plan, "python -S", "python")
        made.freeze()
        return made

    return make


@pytest.fixture
def seen():
    def run(made, **options):
        assert made.run(**options).state == "decided"
        return json.loads((made.paths.work / "probe/seen").read_text())

    return run


@pytest.fixture(scope="session")
def git():
    def run(folder, *arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()

    return run
