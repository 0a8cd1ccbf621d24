import csv
import json
import shutil
import statistics
import sys

import pytest
from scipy import stats

from antehoc import InputError, RefusedError
from antehoc.record.locking import lock


def stage(name, command, extra=""):
    return f"[[stage]]\nname = {json.dumps(name)}\nrun = {json.dumps(command)}\n{extra}\n"


def call(name, extra=""):
    return f'[[stage]]\nname = "{name}"\ncall = "stages:{name}"\n{extra}\n'


def finished(study):
    study.freeze()
    status = study.run()
    assert study.audit().problems == ()
    return status


def test_verdict_rests_on_the_rows_that_the_cells_wrote(study):
    made = study()
    gain = finished(made).contrasts["gain"]
    a, b = (
        [float(row["score"]) for row in csv.DictReader(path.read_text().splitlines())]
        for path in sorted(made.paths.work.glob("score/*/results.csv"))
    )
    assert (gain.n, gain.value) == (30, pytest.approx(statistics.mean(b) - statistics.mean(a)))
    assert (gain.low, gain.high) == pytest.approx(stats.ttest_rel(b, a).confidence_interval(), rel=0.02)
    assert made.rows().columns == ["item", "score", "arm"]


def test_decided_study_only_prints_its_verdict(study):
    made = study()
    assert finished(made).head == made.run().head


@pytest.mark.parametrize(("name", "old", "new"), [("score.py", "0.5", "0.6"), ("plan.toml", "0.1]", "0.2]")])
@pytest.mark.parametrize("decided", [False, True])
def test_edited_file_stops_the_run(study, cli, edit, name, old, new, decided):
    made = study()
    finished(made) if decided else made.freeze()
    edit(made.folder / name, old, new)
    answer = cli("run", made.folder)
    assert answer.code == 1
    assert f"{name} was changed after freezing" in answer.err
    assert any(line.startswith("  +") and new in line for line in answer.err.splitlines())


def test_stage_that_alters_an_earlier_output_stops_the_study(study, edit):
    made = study(stage("train", "cp score.py {out}/model") + stage("meddle", "cp plan.toml {train}/model"))
    made.freeze()
    status = made.run()
    assert (status.state, status.verdicts) == ("stopped", {})
    assert status.reason.startswith("work/train/model was changed")
    (made.paths.work / "train/model").write_bytes((made.folder / "score.py").read_bytes())
    assert made.amend("Put it back").amendments[0].rerun == ("meddle",)


def test_matrix_values_arrive_as_single_arguments(study):
    values = ["two words", 'a "quote"', "it's", "a; touch x", "$(touch x)", "{out}", "../up", "", "-n"]
    script = "import sys; open(sys.argv[1] + '/got', 'w').write(repr(sys.argv[2:]))"
    made = study(
        stage("echo", "python -S echo.py {out} {v} --v={v}", f"matrix = {{ v = {json.dumps(values)} }}"),
        files={"echo.py": script},
    )
    finished(made)
    got = {path.read_text() for path in made.paths.work.glob("echo/*/got")}
    assert got == {repr([value, f"--v={value}"]) for value in values}
    assert not (made.folder / "x").exists()


@pytest.mark.parametrize(("resumable", "left"), [("false", ["done"]), ("true", ["done", "half"])])
def test_failed_cell_ends_the_run_and_starts_again_only_when_asked(study, cli, resumable, left):
    script = (
        "if [ -e $1/../../../ready ]; then touch $1/done; else touch $1/half; echo out of luck; exit 3; fi"
    )
    made = study(stage("flaky", "sh flaky.sh {out}", f"resumable = {resumable}"), files={"flaky.sh": script})
    made.freeze()
    answer = cli("run", made.folder, "--json")
    assert (answer.code, answer.json["state"], answer.json["verdicts"]) == (1, "failed", {})
    assert "flaky failed: exit code 3\n  | out of luck" in answer.err
    (made.folder.parent / "ready").touch()
    flaky = made.run().stages[0]
    assert (flaky.attempts, flaky.failed) == (2, 1)
    assert sorted(path.name for path in (made.paths.work / "flaky").iterdir()) == left


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", "has no rows"),
        ("return [{'item': 1, 'score': 1, 'arm': 'z'}]", 'its rows have arm = "z"'),
        ("return [{'item': 1, 'score': 'Paris'}]", "Paris"),
        ("return [3]", "a row must be a dict"),
        ("raise SystemExit(0)", "exited before the function returned"),
        ("context.fact('gain', 1); return []", "has the name of a contrast"),
        ("context.forecast('nothing', 1); return []", 'it forecast a stage "nothing"'),
        ("context.keep('big').write_bytes(bytes(2**21)); return []", "too large for the record"),
    ],
)
def test_bad_output_fails_its_cell(study, body, message):
    scoring = call("score", 'matrix = { arm = ["a", "b"] }')
    made = study(scoring=scoring, files={"stages.py": f"def score(context):\n    {body}"})
    made.freeze()
    with pytest.raises(RefusedError, match=message):
        made.run()
    assert "Paris" not in (made.paths.record / "ledger.jsonl").read_text()


def test_context_gives_a_call_all_that_came_before(study):
    code = """
    def train(context):
        (context.out / "model").write_text(str(context.cell["seed"] * context.params["rate"]))
        context.count("steps", 5)
        context.log(0, val_loss=1.0, sample="a private answer")
        context.keep("note.json").write_text("[1]")

    def check(context):
        assert context.parent == context.folder("train", seed=context.cell["seed"])
        assert len(context.cells("train")) == 2
        context.fact(f"model{context.cell['seed']}", int((context.parent / "model").read_text()))

    def total(context):
        context.fact("total", sum(context.facts.values()))
        context.fact("undefined", float("nan"))
    """
    stages = call("train", "matrix = { seed = [1, 2] }\nparams = { rate = 10 }") + call(
        "check", 'each = "train"'
    )
    made = study("[params]\nrate = 1\n" + stages + call("total"), files={"stages.py": code})
    status = finished(made)
    assert status.facts == {"model1": 10, "model2": 20, "total": 30, "undefined": None}
    assert status.stages[0].counters == {"steps": 10}
    assert status.stages[0].usage["cpu"] > 0
    kept = made.paths.record / "v1/cells/train/seed=1"
    assert (kept / "curves.jsonl").read_text() == '{"step": 0, "val_loss": 1.0}\n'
    assert (kept / "note.json").read_text() == "[1]"
    (environment,) = (made.paths.record / "environments").iterdir()
    assert json.loads(environment.read_text())["python"] == sys.version.split()[0]


def test_when_reads_a_verdict(study):
    after = stage("yes", "true", "when = \"primary == 'SUPERIOR'\"") + stage(
        "no", "false", 'when = "gain.high < 0"'
    )
    status = finished(
        study(
            after=after + stage("child", "false", 'each = "no"') + stage("unknown", "false", 'when = "x > 1"')
        )
    )
    assert [each.skipped for each in status.stages[1:]] == [
        None,
        "since gain.high < 0 is false",
        'as "no" was',
        "since x > 1 is undefined",
    ]


@pytest.mark.parametrize(("when", "verdicts"), [("", []), ("when = \"primary == 'SUPERIOR'\"", ["primary"])])
def test_stopped_study_reports_what_it_measured_and_only_verdicts_it_acted_on(study, cli, when, verdicts):
    code = "def halt(context):\n    context.fact('tried', 3)\n    context.stop(f'no frames in {context.out}')"
    made = study(after=call("halt", when) + stage("later", "true"), files={"stages.py": code})
    status = finished(made)
    assert (status.state, status.reason, status.facts) == ("stopped", "no frames in work/halt", {"tried": 3})
    assert (list(status.contrasts), list(status.verdicts), status.stages[-1].attempts) == (
        ["gain"],
        verdicts,
        0,
    )
    assert cli("run", made.folder).code == 1


@pytest.mark.parametrize(
    ("rule", "reason", "state"),
    [
        ("size > 5", "too large", "decided"),
        ("size > 1", "too large", "stopped"),
        ("size > 1", "", "stopped"),
        ("sise > 5", "too large", "stopped"),
    ],
)
def test_stop_rule_in_the_plan(study, rule, reason, state):
    first = stage("first", "cp facts.json {out}", f'stop = [{{ when = "{rule}", reason = "{reason}" }}]')
    assert finished(study(first, files={"facts.json": '{"size": 3}'})).state == state


def test_nan_in_a_commands_facts_is_undefined(study):
    made = study(stage("first", "cp facts.json {out}"), files={"facts.json": '{"loss": NaN}'})
    assert finished(made).facts == {"loss": None}


def test_gate_that_holds_runs_no_later_stage_until_amended(study, cli, edit):
    curve = "step,val_loss\n" + "".join(f"{step},{1 + step / 100}\n" for step in range(8))
    gate = '[[stage]]\nname = "converged"\ngate = { curves = "train" }'
    made = study(
        stage("train", "cp curve.csv {out}", "matrix = { seed = [1, 2] }") + gate, files={"curve.csv": curve}
    )
    status = finished(made)
    assert (status.state, status.stages[-1].attempts) == ("stopped", 0)
    assert "FAIL" in cli("status", made.folder).out
    edit(made.paths.plan, '"train" }', '"train", cutoffs = { pass = 0, warning = -0.5 } }')
    made.amend("Allow it")
    status = made.run()
    assert (status.state, status.stages[0].attempts, status.earlier[-1].state) == ("decided", 2, "stopped")
    assert made.audit().problems == ()


def test_second_run_is_refused(study):
    made = study()
    made.freeze()
    with lock(made.paths):
        assert made.status().state == "running"
        with pytest.raises(RefusedError, match="another antehoc"):
            made.run()


def test_cells_run_side_by_side(study):
    meet = "cd $2/../../../..; :>$1; for i in $(seq 200); do [ -e 1 -a -e 2 ] && exit; sleep .05; done; false"
    made = study(stage("meet", "sh meet.sh {n} {out}", "matrix = { n = [1, 2] }"), files={"meet.sh": meet})
    made.freeze()
    assert made.run(jobs=2).state == "decided"


def test_replication_runs_afresh_and_compares(study, cli, tmp_path, edit):
    made = study()
    edit(made.folder / "score.py", "* 0.5", '* float(os.environ.get("GAIN", 0.5))')
    original = finished(made)
    same = made.replicate(tmp_path / "again")
    assert (same.agrees, same.replica.digest, same.replica.contrasts) == (
        True,
        original.digest,
        original.contrasts,
    )
    audited = cli("audit", tmp_path / "again")
    assert (audited.code, "This is a replica" in audited.out) == (0, True)
    assert "--replicate" in cli("run", tmp_path / "again").err
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAIN", "-1")
        answer = cli("run", made.folder, "--replicate", tmp_path / "other")
    assert (answer.code, "The replica differs" in answer.out, made.status().head) == (1, True, original.head)
    for folder, message in ((made.folder, "holds a study already"), (made.folder / "again", "is inside")):
        with pytest.raises(InputError, match=message):
            made.replicate(folder)


def test_plan_with_no_stages_waits_for_its_files_and_keeps_their_text_out(study, edit):
    made = study(scoring="")
    edit(made.paths.plan, 'from = "score"', 'files = "**/{arm}.csv"')
    assert made.freeze().results_existed == ()
    (made.folder / "runs").mkdir()
    for arm, shift in (("a", 0), ("b", 1)):
        with pytest.raises(InputError):
            made.run()
        rows = "".join(f"{item},{item + shift + item % 2 * shift},secret\n" for item in range(10))
        (made.folder / f"runs/{arm}.csv").write_text("item,score,answer\n" + rows)
    assert made.check().notes == ()
    assert made.run().contrasts["gain"].value == 1.5
    assert made.check().notes == ()
    assert "answer" not in made.rows().columns
    edit(made.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    made.amend("Wider")
    assert made.run().contrasts["gain"].value == 1.5
    edit(made.folder / "runs/b.csv", "0,1,", "0,2,")
    assert made.audit().problems == ("runs/b.csv: differs from the file that the record was made with",)


def test_expect_sets_the_exit_code(study, cli):
    made = study()
    finished(made)
    answers = [
        cli("run", made.folder, "--expect", label) for label in ("SUPERIOR", "primary=INFERIOR", "SUPER")
    ]
    assert [answer.code for answer in answers] == [0, 1, 2]
    assert '"primary" is SUPERIOR, not INFERIOR' in answers[1].err


def test_facts_on_which_cells_disagree_are_undefined_and_unneeded_ones_are_hidden(study):
    code = """
    def solve(context):
        context.fact("converged", context.cell["seed"] == 1)
        context.fact("size", 3)

    def later(context):
        context.fact("saw", len(context.facts))
    """
    stages = call("solve", "matrix = { seed = [1, 2, 3] }") + call("later", "needs = []")
    assert finished(study(stages, files={"stages.py": code})).facts == {
        "converged": None,
        "size": 3,
        "saw": 0,
    }


def test_seed_that_gave_no_rows_is_refused(study, edit):
    code = """
    def score(context):
        return [{"item": item, "score": item} for item in range(9) if context.cell["seed"] < 3]
    """
    made = study(
        scoring=call("score", 'matrix = { arm = ["a", "b"], seed = [1, 2, 3] }'), files={"stages.py": code}
    )
    edit(made.paths.plan, 'unit = "item"', 'unit = ["item", "seed"]')
    made.freeze()
    with pytest.raises(InputError, match='seed=3" gave no rows'):
        made.run()


def test_awkward_columns_reach_the_record_as_the_plan_means_them(study, edit):
    code = """
    import polars as pl

    def score(context):
        rate = context.cell["arm"]
        items = [1.0, 2.0, 3.0] if rate else ["1", "2", "3"]
        rows = pl.DataFrame({"item": items, "score": [1, 2, 4 if rate else 3], "answer": [4242] * 3})
        rows.with_columns(hashed=pl.lit(2**64 - 1, pl.UInt64)).write_parquet(context.out / "results.parquet")
        (context.out / "results.png").touch()
    """
    made = study(scoring=call("score", "matrix = { arm = [0.0, 1e-5] }"), files={"stages.py": code})
    edit(made.paths.plan, "mean(b.score) - mean(a.score)", "mean(`1e-05`.score) - mean(`0.0`.score)")
    edit(made.paths.plan, 'unit = "item"', 'unit = "item"\nkeep = "hashed"')
    assert finished(made).contrasts["gain"].value == pytest.approx(1 / 3)
    assert made.rows().columns == ["item", "score", "hashed", "arm"]


@pytest.mark.parametrize(("files", "ok"), [(3, True), (300, False)])
def test_checkpoint_may_be_deleted_unless_its_folder_was_hashed_whole(study, files, ok):
    made = study(stage("train", f"sh -c 'mkdir $0/ck; cd $0/ck; touch $(seq {files})' {{out}}"))
    finished(made)
    (made.paths.work / "train/ck/.DS_Store").touch()
    assert made.audit().ok
    (made.paths.work / "train/ck/1").unlink()
    assert made.audit().ok == ok


def test_replaced_result_file_is_not_answered_with_the_old_verdict(study, edit):
    made = study(scoring="")
    edit(made.paths.plan, 'from = "score"', 'files = "{arm}.csv"')
    made.freeze()
    for arm, score in (("a", 2), ("b", 3)):
        (made.folder / f"{arm}.csv").write_text(f"item,score\nx,{score}\ny,{score}\n")
    assert made.run().contrasts["gain"].value == 1
    edit(made.folder / "b.csv", "3", "0")
    with pytest.raises(RefusedError, match=r"b\.csv was changed after its rows were recorded"):
        made.run()
    assert made.amend("That file was stale").amendments[0].changes == ("b.csv: changed",)
    assert made.run().contrasts["gain"].value == -2
    with pytest.raises(InputError, match='did you mean "results"'):
        made.rows("result")


def test_outputs_lost_in_the_middle_of_a_stage_are_noticed_before_it_goes_on(study, monkeypatch):
    command = "sh -c 'touch $0/model; test $1 != \"$CRASH\"' {out} {seed}"
    made = study(stage("train", command, "matrix = { seed = [1, 2] }"), after="needs = []")
    made.freeze()
    monkeypatch.setenv("CRASH", "2")
    with pytest.raises(RefusedError, match="seed=2 failed"):
        made.run()
    monkeypatch.delenv("CRASH")
    shutil.rmtree(made.paths.work)
    with pytest.raises(RefusedError, match="seed=1/model was removed after its cell finished; put it back"):
        made.run()
    assert made.amend("Scratch was purged").amendments[0].rerun == ("train/seed=1",)
    assert (made.run().state, made.audit().problems) == ("decided", ())


def test_opening_an_output_in_an_editor_does_not_stop_the_study(study):
    look = "sh -c 'cd $0; mkdir .ipynb_checkpoints; touch .ipynb_checkpoints/a .model.swp' {train}"
    made = study(stage("train", "touch {out}/model") + stage("look", look))
    assert finished(made).state == "decided"
