"""A cell gets what was frozen, however it asks, and is refused the rest of the project."""

import json
import os
import py_compile
import re
import sys

import pytest

import antehoc
from antehoc import RefusedError

IGNORED = {".gitignore": "data/\nlib/", "data/boost": "1", "lib/helper.py": "B = 1"}
IN_A_WORKER = """
import multiprocessing
def load(path): return open(path).read()
seen = 0
if __name__ == "__main__": seen = multiprocessing.get_context({!r}).Pool(1).map(load, [LIVE + "/data/boost"])
else: sys.argv[1] = os.environ["LIVE"]
"""


def test_files_added_after_freezing_are_not_there(probe, seen):
    made = probe(
        "import helper; seen = [helper.B, os.popen('ls data').read().split()]",
        files={"helper.py": "B = 1", "data/a": ""},
    )
    (made.folder / "helper").mkdir()
    (made.folder / "helper/__init__.py").write_text("B = -1")
    (made.folder / "data/b").touch()
    assert seen(made) == [1, ["a"]]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("seen = open('data/boost').read()", "data/boost"),
        ("try: seen = open('data/boost').read()\nexcept BaseException: seen = 0", "data/boost"),
        ("seen = os.path.exists('data/boost')", "data/boost"),
        ("import glob; seen = glob.glob('data/*')", "data"),
        ("seen = open(LIVE + '/data/boost').read()", "data/boost"),
        ("seen = os.listdir(LIVE + '/data')", "data"),
        ("from lib import helper; seen = 0", "lib/helper.py"),
        ("sys.path.append('../far'); import remote; seen = 0", "../far/remote.py"),
        ("sys.path.append(LIVE + '/../far'); import remote; seen = 0", "../far/remote.py"),
        ("seen = os.system(f'{sys.executable} -c \"open(\\'data/boost\\')\"')", "data/boost"),
        (IN_A_WORKER.format("fork"), "data/boost"),
        (IN_A_WORKER.format("spawn"), "data/boost"),
    ],
)
def test_unfrozen_file_is_refused_with_a_line_that_mends_it(probe, tmp_path, monkeypatch, code, name):
    monkeypatch.setenv("LIVE", str(tmp_path))
    made = probe("LIVE = os.environ['LIVE'] + '/study'\n" + code, files=IGNORED | {"../far/remote.py": ""})
    py_compile.compile(tmp_path / "far/remote.py")
    with pytest.raises(RefusedError, match=re.escape(f'Add `freeze = ["{name}"]`')):
        made.run()
    assert str(tmp_path) not in (made.paths.record / "ledger.jsonl").read_text()
    made.paths.plan.write_text(f'freeze = ["{name}"]\n' + made.paths.plan.read_text())
    assert not made.amend("Freeze it").post_hoc
    assert made.run().state == "decided"


def test_other_programs_miss_an_unfrozen_file_and_the_failure_says_why(probe):
    made = probe("", files=IGNORED, run="sh -c 'cat data/boost'")
    with pytest.raises(RefusedError, match=r'data/boost is not one\. Add `freeze = \["data/boost"\]`'):
        made.run()


@pytest.mark.parametrize(("line", "found"), [('ignore = ["data/"]', False), ('unpinned = ["data"]', True)])
def test_plan_can_run_without_a_file_or_lend_it(probe, seen, cli, line, found):
    made = probe("seen = os.path.exists('data/boost') and bool(open('data/boost').read())", line, IGNORED)
    assert seen(made) == found
    assert ("nothing vouches" in cli("audit", made.folder).out) == found


@pytest.mark.parametrize("name", ["config.json", "train.env", "local.py"])
def test_settings_that_git_ignores_are_pinned_but_not_published(probe, name):
    made = probe("seen = 0", files={".gitignore": name, name: "RATE=1"})
    assert not list(made.paths.record.rglob(name))
    (made.folder / name).write_text("RATE=2")
    with pytest.raises(RefusedError, match=f"{name} was changed after freezing"):
        made.run()


def test_credentials_reach_cells_and_may_be_renewed(probe, seen):
    made = probe("seen = open('.env').read()", files={".env": "OPENAI_API_KEY=old"})
    (made.folder / ".env").write_text("OPENAI_API_KEY=new")
    assert seen(made) == "OPENAI_API_KEY=new"


def test_setting_that_joins_the_credentials_is_refused(probe):
    made = probe("seen = os.path.isfile('.env')", files={".env": "OPENAI_API_KEY=old"})
    (made.folder / ".env").write_text("OPENAI_API_KEY=old\nLABEL_KEY=gold")
    with pytest.raises(RefusedError, match=r"needs \.env"):
        made.run()


@pytest.mark.parametrize("kind", ["path", "finder", "argument", "variable"])
def test_edits_while_a_cell_runs_neither_reach_it_nor_cost_it(probe, seen, tmp_path, monkeypatch, kind):
    src = tmp_path / "study/src"
    finder = f"""
    import importlib.util, sys
    class Finder:
        def find_spec(name, path, target=None):
            if name == "lab":
                return importlib.util.spec_from_file_location(name, "{src}/lab/__init__.py")
    sys.meta_path.append(Finder)
    """
    site = tmp_path / f"base/lib/python3.{sys.version_info.minor}/site-packages"
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "base"))
    monkeypatch.setenv("LIVE", str(tmp_path))
    monkeypatch.setenv("SRC", str(src))
    hooks = {"path": str(src), "finder": "import __editable___lab_finder"}
    ways = {"argument": "sys.path.append(sys.argv[2])", "variable": "sys.path.append(os.environ['SRC'])"}
    edits = "os.system('cd $LIVE/study; echo B = -1 > src/lab/__init__.py; rm score.py')"
    made = probe(
        f"{edits}\n{ways.get(kind, '')}\nimport lab; seen = lab.B",
        files={"src/lab/__init__.py": "B = 1", site / "lab.pth": hooks.get(kind, "")}
        | {site / "__editable___lab_finder.py": finder},
        run=f"{sys._base_executable} probe.py {{out}} {src}",
    )
    assert seen(made) == 1


@pytest.mark.parametrize("way", ["python", "native", "large"])
def test_change_that_a_cell_can_have_read_discards_it(probe, tmp_path, monkeypatch, way):
    monkeypatch.setenv("LIVE", str(tmp_path))
    if way == "large":
        monkeypatch.setattr("antehoc.run.snapshot.tree.LARGEST_COPY", 0)
        monkeypatch.setattr("antehoc.run.snapshot.large.Copier.copy", lambda *_: False)
    read = {
        "python": "open(os.environ['LIVE'] + '/study/rows')",
        "native": f"os.system('cat {tmp_path}/study/rows')",
        "large": "",
    }
    code = f"os.system('echo 2 > $LIVE/study/rows')\n{read[way]}\nos.system('echo 1 > $LIVE/study/rows')"
    made = probe(code + "; seen = 0", files={"rows": "1\n"})
    with pytest.raises(RefusedError, match="rows was changed after freezing"):
        made.run()
    assert made.status().stages[0].complete == 0


@pytest.mark.parametrize(
    "look", ["os.listdir(LIVE)", "os.path.exists(LIVE + '/b/c')", "os.listdir(LIVE + '/b')"]
)
def test_frozen_file_that_a_cell_missed_by_its_live_path_discards_it(probe, tmp_path, monkeypatch, look):
    monkeypatch.setenv("LIVE", str(tmp_path))
    gone = "b" if look == "os.listdir(LIVE)" else "b/c"
    code = f"LIVE = os.environ['LIVE'] + '/study/data'\nos.system(f'rm -r {{LIVE}}/{gone}')\nseen = {look}"
    made = probe(code, files={"data/a": "", "data/b/c": ""})
    with pytest.raises(RefusedError, match="data/b/c was removed after freezing"):
        made.run()


@pytest.mark.parametrize("path", ["src", "$PWD/src", ".:src", "src:$PYTHONPATH"])
def test_script_that_overwrites_pythonpath_keeps_the_hook(probe, seen, path):
    files = {
        "go.sh": f"PYTHONPATH={path}:site {sys.executable} probe.py $1",
        "src/lab/__init__.py": "B = 1",
        "site/sitecustomize.py": "import sys; sys.mark = getattr(sys, 'mark', 0) + 1",
    }
    made = probe("import lab; seen = [lab.B, sys.mark]", files=files, run="sh go.sh {out}")
    assert seen(made) == [1, 1]
    assert list(made.record().history.complete["probe"].outputs) == ["seen"]
    (made.folder / ".gitignore").write_text("boost")
    (made.folder / "boost").touch()
    (made.folder / "probe.py").write_text("import os; os.path.exists('boost')")
    made.amend("Look for a file")
    with pytest.raises(RefusedError, match="it needs boost"):
        made.run()


def test_change_among_cells_too_short_to_check_discards_their_stage(probe, tmp_path, monkeypatch):
    monkeypatch.setattr("antehoc.run.snapshot.baseline.Baseline.is_cheap_beside", lambda *_: False)
    made = probe("", f'freeze = "{tmp_path}/far"', {"../far/a": ""}, run=f"touch {tmp_path}/far/b")
    status = made.run()
    assert (status.state, status.reason) == (
        "stopped",
        '../far/b was added after freezing, while stage "probe" ran',
    )
    (tmp_path / "far/b").unlink()
    assert made.amend("Take it out").amendments[0].rerun == ("probe",)


def test_users_own_sitecustomize_still_runs_and_the_environment_is_the_cells(probe, seen):
    files = {"site/sitecustomize.py": "import sys; sys.mark = 7", "site/lab-1.2.dist-info/METADATA": ""}
    made = probe("seen = sys.mark", files=files, extra='env = { PYTHONPATH = "site" }')
    assert seen(made) == 7
    listing = made.record().history.complete["probe"].environment
    assert json.loads((made.paths.record / listing).read_text())["packages"]["lab"] == "1.2"


def test_stale_bytecode_is_not_run(probe, seen):
    made = probe("import helper; seen = helper.B", files={"helper.py": "B = 1"})
    source = made.folder / "helper.py"
    times = source.stat().st_atime_ns, source.stat().st_mtime_ns
    for value in (2, 1):
        source.write_text(f"B = {value}")
        os.utime(source, ns=times)
        if value == 2:
            py_compile.compile(source)
    assert seen(made) == 1


def test_git_takes_the_snapshot_for_a_clean_checkout(study, git, seen):
    stage = '[[stage]]\nname = "probe"\nrun = "sh git.sh {out}"'
    script = 'echo \\"$(git status --porcelain -uno)$(git rev-parse --show-cdup)\\" > $1/seen'
    made = study(stage, files={"git.sh": script, ".gitignore": "data/", ".gitattributes": "* -text\n"})
    for command in ("init", "add .", "commit -m Study"):
        git(made.folder, *command.split())
    made.freeze()
    assert seen(made) == ""


def test_seal_that_is_swapped_during_the_run_is_not_the_one_opened(study, tmp_path):
    stages = f"""
    [sealed]
    test = "test.txt.age"
    [[stage]]
    name = "swap"
    run = "sh -c 'cd $0; cp other.txt.age study/test.txt.age' {tmp_path}"
    [[stage]]
    name = "peek"
    run = "cp {{test}} {{out}}"
    opens = ["test"]
    """
    made = study(stages, files={"test.txt": "frozen", "../other.txt": "swapped"})
    for path in (made.folder / "test.txt", tmp_path / "other.txt"):
        antehoc.seal(path, remove=True)
    made.freeze()
    made.run()
    assert (made.paths.work / "peek/test.txt").read_text() == "frozen"


def test_frozen_result_file_that_is_swapped_during_the_run_is_refused(study, edit, tmp_path):
    files = dict.fromkeys(("a.csv", "b.csv"), "item,score\nx,1\ny,2\n") | {"../c": "item,score\nx,5\ny,7\n"}
    stage = f"""[[stage]]\nname = "swap"\nrun = "sh -c 'cd $0; cp c study/b.csv' {tmp_path}"\n"""
    made = study(scoring=stage, files=files)
    edit(made.paths.plan, 'from = "score"', 'files = "{arm}.csv"')
    made.freeze()
    with pytest.raises(RefusedError, match=r"b\.csv was changed after freezing"):
        made.run()


def test_edited_readme_does_not_stop_a_run(probe, seen):
    made = probe("seen = open('README.md').read()", files={"README.md": "before"})
    (made.folder / "README.md").write_text("after")
    assert seen(made) == "before"
