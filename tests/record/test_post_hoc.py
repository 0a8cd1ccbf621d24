"""Once results have been seen, nothing ordinary makes a later change look planned."""

import shutil
import subprocess

import pytest

from antehoc import RefusedError, Study
from antehoc.record.sightings import shows_a_number
from antehoc.sealing import seal

SEEDS = """
[[stage]]
name = "score"
run = "python -S score.py {arm} {out} {seed} {items}"
matrix = { seed = [1, 2, 3], arm = ["a", "b"] }
params = { items = 30 }
"""
SEALED = """
[sealed]
test = "test.txt.age"
[[stage]]
name = "score"
run = "python -S score.py {arm} {out} {test}"
matrix = { arm = ["a", "b"] }
opens = ["test"]
uses = []
"""


def git(study, *arguments):
    identity = ("-c", "user.name=owner", "-c", "user.email=owner@example.org")
    subprocess.run(["git", *identity, *arguments], cwd=study.folder, check=True, capture_output=True)


def commit(study):
    git(study, "add", "-A")
    git(study, "commit", "-qm", "more")


@pytest.fixture
def decided(study):
    """Committed when it was frozen, and then run."""
    made = study()
    git(made, "init", "-q")
    made.freeze()
    commit(made)
    made.run()
    return made


def test_ledger_that_git_wound_back_is_restored(decided):
    head = decided.status().head
    git(decided, "checkout", ".")
    again = decided.run()
    assert (again.head, again.post_hoc, decided.audit().problems) == (head, False, ())


WAYS = {
    "checkout": ["checkout ."],
    "checkout and clean": ["checkout .", "clean -fdq"],
    "checkout without work": ["checkout .", "work"],
    "old record over a committed one": ["commit", "work", "record", "checkout HEAD~ record"],
}


@pytest.mark.parametrize("way", WAYS)
def test_amendment_after_winding_back_is_post_hoc(decided, edit, way):
    for step in WAYS[way]:
        if step in ("work", "record"):
            shutil.rmtree(decided.folder / step)
        else:
            commit(decided) if step == "commit" else git(decided, *step.split())
    edit(decided.paths.plan, "higher", "lower")
    assert decided.amend("Turn the claim round").amendments[0].seen == "verdicts"
    decided.run()
    found = decided.audit()
    assert (found.problems, found.post_hoc) == ((), True)


def test_second_run_after_winding_back_is_post_hoc(decided, cli):
    git(decided, "checkout", ".")
    git(decided, "clean", "-fdq")
    assert (decided.run().lost, decided.audit().problems) == ("verdicts", ())
    assert "POST HOC: earlier results were taken off the record" in cli("audit", decided.folder).out
    assert "gone from the record" in decided.report(format="md").read_text()


def test_plan_frozen_after_the_record_was_deleted_is_post_hoc(decided, edit):
    for _ in range(2):
        shutil.rmtree(decided.paths.record)
        assert decided.freeze().post_hoc
    decided.run()
    assert decided.audit().post_hoc
    assert "post hoc, having seen the verdicts" in decided.report(format="md").read_text()


@pytest.mark.parametrize(("step", "post_hoc"), [("rm -rq record", True), ("mv record ../first", False)])
def test_record_that_a_commit_deleted_still_counts(study, step, post_hoc):
    made = study()
    git(made, "init", "-q", "..")
    made.freeze()
    made.run()
    commit(made)
    git(made, *step.split())
    commit(made)
    git(made, "clean", "-fdxq")
    assert made.freeze().post_hoc == post_hoc


def test_record_that_showed_nothing_may_be_deleted(study):
    made = study()
    made.freeze()
    shutil.rmtree(made.paths.record)
    assert not made.freeze().post_hoc


@pytest.mark.parametrize(
    ("crash", "post_hoc"),
    [("print('gain = 0.003'); sys.exit(1)", True), ("assert False, 0.61", True), ("import nowhere", False)],
)
def test_number_in_a_log_has_been_seen(study, edit, crash, post_hoc):
    made = study()
    edit(made.folder / "score.py", "luck =", f"{crash}\nluck =")
    made.freeze()
    with pytest.raises(RefusedError):
        made.run()
    shutil.rmtree(made.paths.work)
    edit(made.folder / "score.py", crash, "")
    assert made.amend("Fix a crash").post_hoc == post_hoc


@pytest.mark.parametrize(
    ("text", "shows"),
    [
        ("FileNotFoundError: [Errno 2] No such file or directory: 'data/v2/gsm8k.csv'\n", False),
        ('  File "train.py", line 3\n    x = (1\n        ^\nSyntaxError: never closed\n', False),
        ("sh: 1: trian: not found\n", False),
        ("{'eval_loss': .5}\n", True),
        ("acc=-3\n", True),
        ("61/100 right\n", True),
    ],
)
def test_what_counts_as_a_number(tmp_path, text, shows):
    (tmp_path / "log").write_text(text)
    assert shows_a_number(tmp_path / "log") == shows


def test_replica_of_a_post_hoc_study_is_post_hoc_and_expect_must_be_told(decided, edit, cli, tmp_path):
    assert not decided.replicate(tmp_path / "first").replica.post_hoc
    edit(decided.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    decided.amend("A wider margin")
    decided.run()
    decided.replicate(tmp_path / "second")
    assert Study(tmp_path / "second").audit().post_hoc
    for command, folder in (
        ("run", decided.folder),
        ("audit", decided.folder),
        ("audit", tmp_path / "second"),
    ):
        refused = cli(command, folder, "--expect", "SUPERIOR")
        assert (refused.code, "--allow-post-hoc" in refused.err) == (1, True)
        assert cli(command, folder, "--expect", "SUPERIOR", "--allow-post-hoc").code == 0
        assert cli(command, folder).code == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "is_reapplied"),
    [
        ("score.py", "0.5", "0.5 + 0", True),
        ("plan.toml", "[1, 2, 3]", "[1, 3]", False),
        ("plan.toml", "[1, 2, 3]", "[1, 3, 4]", False),
        ("plan.toml", "items = 30", "items = 20", False),
        ("items.txt", "1 2", "1", False),
        ("score.py", "range(30)", "range(20)", False),
    ],
)
def test_original_plan_is_read_only_on_all_its_rows(study, edit, monkeypatch, file, old, new, is_reapplied):
    made = study(scoring=SEEDS, files={"items.txt": "1 2"})
    edit(made.paths.plan, 'unit = "item"', 'unit = "item"\naverage_over = "seed"')
    edit(made.folder / "score.py", "luck =", "assert sys.argv[3] != os.environ['CRASH']\nluck =")
    made.freeze()
    monkeypatch.setenv("CRASH", "3")
    with pytest.raises(RefusedError):
        made.run()
    monkeypatch.setenv("CRASH", "")
    edit(made.folder / file, old, new)
    made.amend("Out of memory")
    assert [each.state for each in made.run().earlier] == ["reapplied"] * is_reapplied
    assert made.audit().problems == ()


def test_methods_paragraph_names_dropped_and_kept_cells(study, edit):
    made = study(scoring=SEEDS)
    edit(made.paths.plan, 'unit = "item"', 'unit = "item"\naverage_over = "seed"')
    made.freeze()
    made.run()
    edit(made.paths.plan, "[1, 2, 3]", "[1, 3]")
    made.amend("A bad seed", keep=["score"])
    made.run()
    text = made.report(format="md").read_text()
    assert 'It dropped 2 cells: "score/arm=a,seed=2", "score/arm=b,seed=2"' in text
    assert 'It kept the finished cells of "score"' in text


@pytest.mark.parametrize(
    ("file", "old", "new", "keep", "intact"),
    [
        ("plan.toml", "[-0.1, 0.1]", "[-0.2, 0.2]", [], True),
        ("plan.toml", '"true"', '"true again"', [], True),
        ("score.py", "0.5", "0.6", ["score"], True),
        ("score.py", "0.5", "0.6", [], False),
        ("plan.toml", '["a", "b"]', '["a", "b", "c"]', ["score"], False),
        ("plan.toml", 'name = "score"', 'name = "score"\nenv = { PROMPT = "another" }', [], False),
    ],
)
def test_seal_breaks_when_what_its_rows_depend_on_changes(
    study, edit, tmp_path, file, old, new, keep, intact
):
    made = study(scoring=SEALED, after='[[stage]]\nname = "plot"\nrun = "true"', files={"test.txt": "t"})
    seal(made.folder / "test.txt", remove=True)
    made.freeze()
    assert made.run().seals_intact
    edit(made.folder / file, old, new)
    made.amend("Another idea", keep=keep)
    assert made.run().seals_intact == intact
    assert (made.audit().problems, made.audit().seals_intact) == ((), intact)
    if not keep:
        assert made.replicate(tmp_path / "replica").replica.seals_intact == intact
