import shutil

import pytest

from antehoc import InputError, RefusedError

TRAINING = """
[params]
rate = 1
[[stage]]
name = "train"
run = "cp weights.txt {out}/{rate}.txt"
matrix = { size = [1, 2, 3], seed = [1, 2, 3] }
"""
FILES = {"weights.txt": "w"}


def attempts(status):
    return {stage.name: stage.attempts for stage in status.stages}


@pytest.mark.parametrize(
    ("uses", "keep", "trained"), [("uses = []", [], 9), ("", ["train"], 9), ("", [], 18)]
)
def test_fixing_the_scoring_script_takes_one_amendment(study, edit, uses, keep, trained):
    made = study(TRAINING + uses, files=FILES)
    edit(made.folder / "score.py", "luck =", "lock =")
    made.freeze()
    with pytest.raises(RefusedError, match="NameError"):
        made.run()
    edit(made.folder / "score.py", "lock =", "luck =")
    amendment = made.amend("Fix a typo", keep=keep).amendments[0]
    assert (amendment.changes, amendment.seen, amendment.kept) == (
        ("score.py: changed",),
        "outputs",
        tuple(keep),
    )
    assert attempts(made.run()) == {"train": trained, "score": 3}
    assert made.audit().problems == ()


@pytest.mark.parametrize(
    ("run", "is_kept"),
    [
        ("python -c pass", True),
        ("python -c \"open('readme_tools.py')\"", True),
        ("python -c \"open('README.md')\"", False),
        ("python -c pass README.md", False),
        ("sh -c 'cat READ*'", False),
    ],
)
def test_edited_readme_costs_only_the_cells_that_can_have_read_it(study, edit, run, is_kept):
    stage = f'[[stage]]\nname = "first"\nrun = """{run} """'
    made = study(stage, files={"README.md": "before", "readme_tools.py": ""})
    edit(made.paths.plan, "python -S", "python")
    made.freeze()
    made.run()
    edit(made.folder / "README.md", "before", "after")
    edit(made.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    assert made.amend("A wider margin").amendments[0].rerun[:1] == (() if is_kept else ("first",))
    assert (made.run().state, made.audit().problems) == ("decided", ())


def test_rows_in_a_place_of_the_scripts_own_are_pointed_out(study):
    script = "mkdir outputs; echo '{\"score\": 1}' > outputs/metrics.json"
    made = study(
        scoring='[[stage]]\nname = "score"\nrun = "sh s.sh {arm}"\nmatrix = { arm = ["a", "b"] }',
        files={"s.sh": script},
    )
    made.freeze()
    with pytest.raises(RefusedError, match=r'rows = "outputs/metrics\.json"'):
        made.run()


def test_widened_margin_is_post_hoc_beside_the_original_verdict(study, edit, cli):
    made = study()
    made.freeze()
    made.run()
    shutil.rmtree(made.paths.work)  # as in a clone: the rows are in the record
    edit(made.paths.plan, "[-0.1, 0.1]", "[-1, 1]")
    assert made.amend("A wider margin").amendments[0].rerun == ()
    for command in ("run", "status", "audit"):
        document = cli(command, made.folder, "--json").json
        assert document["post_hoc"]
        assert document["verdicts"]["primary"]["qualifier"] == "small"
        assert document["earlier"][0]["verdicts"]["primary"]["qualifier"] == "substantial"
        text = cli(command, made.folder).out
        assert "POST HOC" in text
        assert "Under the original plan\n  primary: SUPERIOR (substantial)" in text


def test_amendment_before_anything_ran_is_not_post_hoc(study, edit):
    made = study()
    made.freeze()
    edit(made.paths.plan, "[-0.1, 0.1]", "[-1, 1]")
    made.amend("A wider margin")
    status = made.run()
    assert (status.post_hoc, status.earlier) == (False, ())


@pytest.mark.parametrize(("place", "state"), [("before", "reapplied"), ("after", "superseded")])
def test_original_rules_are_shown_even_if_the_first_run_never_finished(study, edit, place, state):
    made = study(
        **{place: '[[stage]]\nname = "x"\nrun = "touch {out}/x"\n[[stage]]\nname = "y"\nrun = "sh y.sh"'},
        files={"y.sh": "false"},
    )
    made.freeze()
    with pytest.raises(RefusedError):
        made.run()
    edit(made.folder / "y.sh", "false", "true")
    edit(made.paths.plan, 'better = "higher"', 'better = "lower"')
    made.amend("Fix, and turn the claim round")
    status = made.run()
    assert status.verdicts["primary"].label == "INFERIOR"
    assert (status.earlier[0].state, status.earlier[0].outcome.verdicts["primary"].label) == (
        state,
        "SUPERIOR",
    )
    assert made.audit().problems == ()


@pytest.mark.parametrize(
    ("file", "old", "new", "trained"),
    [
        ("plan.toml", "rate = 1", "rate = 1.0", 18),
        ("weights.txt", "w", "v", 18),
        ("plan.toml", "seed = [1, 2, 3]", "seed = [1, 2, 4]", 12),
        ("plan.toml", "seed = [1, 2, 3]", "seed = [1, 2]", 9),
    ],
)
def test_changed_input_reruns_its_cells_and_all_that_follows(study, edit, file, old, new, trained):
    made = study(TRAINING + "uses = []", files=FILES)
    made.freeze()
    made.run()
    edit(made.folder / file, old, new)
    made.amend("Change")
    status = made.run()
    assert attempts(status) == {"train": trained, "score": 4}
    assert len(list((made.paths.work / "train").iterdir())) == status.stages[0].cells
    assert made.audit().problems == ()


def test_stage_that_an_amendment_switches_on_or_off_reruns_what_came_after(study, edit):
    made = study(
        """
        [[stage]]
        name = "first"
        run = "cp facts.json {out}"
        [[stage]]
        name = "extra"
        run = "true"
        when = "size > 5"
        """,
        files={"facts.json": '{"size": 3}'},
    )
    made.freeze()
    made.run()
    for old, new, expected in (("> 5", "> 1", 4), ("> 1", "> 9", 6), ("> 9", "> 8", 6)):
        edit(made.paths.plan, old, new)
        made.amend("Another threshold")
        assert attempts(made.run())["score"] == expected
    assert made.audit().problems == ()


def test_nothing_to_amend_or_unknown_names_are_refused(study, edit):
    made = study()
    made.freeze()
    with pytest.raises(InputError, match="nothing has changed"):
        made.amend("No reason")
    with pytest.raises(InputError, match='did you mean "score"'):
        made.amend("Typo", keep=["scor"])
    edit(made.paths.plan, "matrix =", 'uses = ["scor.py"]\nmatrix =')
    with pytest.raises(InputError, match="matches no frozen file"):
        made.amend("Typo")


def test_forgotten_keep_can_be_given_afterwards(study, edit):
    made = study(TRAINING, files=FILES)
    made.freeze()
    made.run()
    edit(made.folder / "score.py", "0.5", "0.6")
    assert "train/seed=1,size=1" in made.check().notes[-1]
    assert len(made.amend("Fix the scoring").amendments[0].rerun) == 11
    made.amend("Training was not affected", keep=["train"])
    assert attempts(made.run()) == {"train": 9, "score": 4}
    assert made.audit().problems == ()


def test_deleted_checkpoints_are_not_remade_unless_they_are_needed(study, edit):
    made = study(TRAINING, files=FILES)
    made.freeze()
    made.run()
    shutil.rmtree(made.paths.work / "train")
    edit(made.paths.plan, 'unit = "item"', 'unit = "item"\nkeep = ["answer"]')
    made.amend("Publish the answers")
    assert attempts(made.run()) == {"train": 9, "score": 2}
    assert "answer" in made.rows().columns
    edit(made.paths.plan, '["a", "b"]', '["a", "b", "c"]')
    made.amend("Another arm")
    assert attempts(made.run())["train"] == 18


def test_original_rules_are_shown_beside_an_original_stop(study, edit):
    made = study(after='stop = [{ when = "gain.value > 0", reason = "early" }]')
    made.freeze()
    made.run()
    edit(made.paths.plan, "> 0", "> 9")
    edit(made.paths.plan, 'better = "higher"', 'better = "lower"')
    made.amend("Go on, and turn the claim round")
    reapplied, stopped = made.run().earlier
    assert (reapplied.outcome.verdicts["primary"].label, stopped.state) == ("SUPERIOR", "stopped")
    assert made.audit().problems == ()


@pytest.mark.parametrize(("cause", "resumes"), [("budget", True), ("script", False), ("meddling", False)])
def test_cell_resumes_only_work_that_the_present_plan_would_have_done(study, tmp_path, edit, cause, resumes):
    script = "[ -e ../go ] && exit; touch $1/half; " + (
        f"echo >> {tmp_path}/study/score.py" if cause == "meddling" else "sleep 99"
    )
    plan = 'unpinned = "../go"\n' + '[budget]\nwall = "1s"\n' * (cause != "meddling")
    made = study(
        plan + '[[stage]]\nname = "train"\nrun = "sh train.sh {out}"\nresumable = true',
        files={"train.sh": script},
    )
    made.freeze()
    if cause == "meddling":
        with pytest.raises(RefusedError, match="changed after freezing"):
            made.run()
        shutil.copy(made.paths.record / "v1/files/score.py", made.folder)
    else:
        assert made.run().state == "stopped"
        edit(made.paths.plan, '"1s"', '"1h"')
        edit(made.folder / "train.sh", "99", "98" if cause == "script" else "99")
        made.amend("More time")
    (made.folder.parent / "go").touch()
    assert made.run().state == "decided"
    assert (made.paths.work / "train/half").exists() == resumes
    assert made.audit().problems == ()


def test_an_amendment_that_cannot_read_the_rows_it_keeps_is_refused(study, edit):
    made = study()
    edit(made.paths.plan, '["a", "b"] }', '["a", "b"], dataset = ["x", "y"] }')
    edit(made.paths.plan, 'mean(a.score)"', 'mean(a.score)"\neach = { dataset = ["x", "y"] }')
    edit(made.paths.plan, "[[stage]]", 'family = "separate"\n[[stage]]')
    made.freeze()
    head = made.run(quiet=True).head
    edit(
        made.paths.plan, "[verdict.primary]", '[contrast.overall]\nvalue = "mean(b.score)"\n[verdict.primary]'
    )
    with pytest.raises(InputError, match='They differ in "dataset"'):
        made.amend("Add an average")
    assert made.status().head == head
    edit(made.paths.plan, 'unit = "item"', 'unit = "item"\nstrata = "dataset"\nstrata_weight = "equal"')
    made.amend("Add an average")
    assert made.run(quiet=True).contrasts["overall"].n == 60


@pytest.mark.parametrize(("paper", "pattern"), [("paper/main.tex", "paper/"), ("main.tex", "*.tex")])
def test_the_line_that_frees_a_paper_is_given_in_time(study, edit, cli, paper, pattern):
    made, line = study(), f'ignore = ["{pattern}"]'
    (made.folder / paper).parent.mkdir(exist_ok=True)
    (made.folder / paper).write_text("draft")
    assert line in made.check().notes[0] and line in cli("freeze", made.folder).err
    edit(made.paths.plan, "[[stage]]", f"{line}\n[[stage]]")
    made.amend("Free the paper")
    (made.folder / paper).write_text("second draft")
    assert made.check().notes == () and not made.run(quiet=True).post_hoc
