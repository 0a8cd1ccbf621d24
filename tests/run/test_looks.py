"""A plan's sequential stage, from freezing to the audit."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest

import antehoc
from antehoc import InputError, RefusedError, Study
from antehoc.record.looks import Looking
from antehoc.verdict.looks import Monitor

VERIFY = runpy.run_path(str(Path(__file__).parents[1] / "audit" / "verifier.py"))["verify"]
TRAIN = """
import os, random, sys, time
arm, seed, gain, out = sys.argv[1:]
while os.path.exists(os.environ.get("HOLD", "") + "/" + seed):
    time.sleep(0.01)
score = random.Random(seed).gauss(0, 1) + random.Random(arm + seed).gauss(0, 0.1)
score += (arm == "new") * float(gain)
open(out + "/results.csv", "w").write(f"score\\n{score}\\n")
"""
SCORE = """
import random, sys
arm, items, out = sys.argv[1:]
chance = 0.65 if arm == "new" else 0.4
rows = [f"{i},{int(random.Random(arm + i).random() < chance)}" for i in open(items).read().split()]
open(out + "/results.csv", "w").write("\\n".join(["item,score", *rows]))
"""
ANALYSIS = """
[results]
from = {source}
arm = "arm"
unit = "{unit}"
[contrast.gain]
value = "mean(new.score) - mean(old.score)"
[verdict.main]
preset = "equivalence"
on = "gain"
better = "higher"
"""
SEEDS = """
[params]
gain = 0.2
[[stage]]
name = "train"
run = "python -S train.py {arm} {seed} {gain} {out}"
matrix = { arm = ["old", "new"], seed = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] }
sequential = { over = "seed" }
"""
ITEMS = """
[[stage]]
name = "score"
run = "python -S score.py {arm} {items} {out}"
matrix = { arm = ["old", "new"] }
sequential = { items = "ids.txt", looks = 6 }
"""
EACH = (
    SEEDS.replace('sequential = { over = "seed" }\n', "")
    + """
[[stage]]
name = "score"
each = "train"
run = "cp {in}/results.csv {out}"
sequential = { over = "seed" }
"""
)
COUNT = """
[[stage]]
name = "count"
call = "count:main"
"""


@pytest.fixture
def frozen(tmp_path):
    def write(stages, source='"train"', unit="seed", **files):
        files = {
            "plan.toml": stages + ANALYSIS.format(source=source, unit=unit),
            "train.py": TRAIN,
            "score.py": SCORE,
            "count.py": "def main(context):\n    context.fact('cells', len(context.cells('train')))",
            "ids.txt": "\n".join(f"q{number}" for number in range(600)),
        } | {name.replace("_", "."): text for name, text in files.items()}
        folder = tmp_path / f"study{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(dedent(text))
        study = Study(folder)
        study.freeze()
        return study

    return write


def passes(study):
    """Both the audit, and a verifier that was written from the format's page."""
    VERIFY(study.folder)
    return study.audit().ok


def ran(study, stage):
    return sorted(path.name for path in (study.folder / "work" / stage).iterdir())


def test_seeds_stop_early_and_later_stages_see_only_those_that_ran(frozen, cli):
    study = frozen(SEEDS + COUNT)
    said = cli("run", study.folder)
    status = study.audit()
    seeds = status.course.count
    assert status.ok and status.course.stopped == "decided" and status.verdicts["main"].label == "SUPERIOR"
    assert len(ran(study, "train")) == status.facts["cells"] == 2 * seeds < 16
    assert status.contrasts["gain"].n == seeds
    assert (
        status.contrasts["gain"].low
        < antehoc.compare(study.rows(), arm="arm", unit="seed", metric="score", baseline="old").low
    )
    assert "look 1 of 10 (3 of 12 seeds)" in said.err and "% saved" in said.err
    page = study.report(format="md").read_text()
    drawn, methods = (page.split(heading)[1].split("\n#")[0] for heading in ("## Looks", "### Methods"))
    assert "gain at each look" in drawn and drawn.count(" to ") == len(status.course.looks)
    assert "with 10 looks fixed beforehand" in methods and "Stopped early at look" in methods
    macros = study.report(format="tex").read_text()
    assert f"{{looks.used}}{{{seeds}}}" in macros and "(stopped early)}" in macros


def test_no_effect_is_given_up(frozen):
    status = frozen(SEEDS.replace("gain = 0.2", "gain = 0")).run()
    assert (status.state, status.course.stopped) == ("decided", "futile")
    assert status.verdicts["main"].label == "INCONCLUSIVE"


def test_a_stage_takes_turns_with_the_one_it_is_each_of(frozen):
    study = frozen(EACH, '"score"')
    assert study.run(jobs=2).course.stopped == "decided"
    assert ran(study, "train") == ran(study, "score") and len(ran(study, "train")) < 16
    assert passes(study)


def test_a_gate_and_a_precondition_read_the_seeds_that_ran(frozen):
    script = """
        import random
        def main(context):
            for step in range(12):
                context.log(step, val_loss=1 / (step + 1))
            context.fact("converged", True)
            luck = random.Random(str(context.cell)).random()
            return {"score": luck + (14 if context.cell["arm"] == "new" else 5)}
    """
    stages = SEEDS.replace('run = "python -S train.py {arm} {seed} {gain} {out}"', 'call = "train:main"')
    stages += """
        [[stage]]
        name = "learned"
        gate = { curves = "train" }
        [verdict.sound]
        rules = [{ when = 'converged and main == "SUPERIOR"', label = "YES" }, { label = "NO" }]
    """
    study = frozen(stages, train_py=script)
    status = study.run()
    assert (status.state, status.course.stopped, status.verdicts["sound"].label) == (
        "decided",
        "decided",
        "YES",
    )
    assert passes(study)


def test_a_sealed_set_is_looked_at_unless_that_would_give_its_labels_away(frozen, tmp_path):
    (tmp_path / "test.txt").write_text("held out")
    antehoc.seal(tmp_path / "test.txt")
    seal, opens = f'[sealed]\ntest = "{tmp_path}/test.txt.age"\n', 'opens = ["test"]\n'
    with pytest.raises(InputError, match="labels look by look"):
        frozen(seal + ITEMS + opens, '"score"\nkeep = "label"', "item")
    script = TRAIN.replace('"score', '"label,score').replace("{score}", "1,{score}")
    study = frozen(seal + SEEDS + opens, '"train"\nkeep = "label"', train_py=script)
    assert study.run().contrasts["gain"].low == pytest.approx(frozen(SEEDS).run().contrasts["gain"].low)
    assert passes(study)
    assert study.audit().seals_intact and "ids of a sealed set" in str(study.audit().not_checked)


def test_items_come_in_batches_and_end_as_in_python(frozen):
    study = frozen(ITEMS, '"score"', "item")
    status = study.run()
    scores = {(arm, item): score for arm, item, score in study.rows().select("arm", "item", "score").rows()}
    watch = antehoc.Sequential([f"q{number}" for number in range(600)], looks=6)
    for item in watch:
        watch.add(item, baseline=scores["old", item], candidate=scores["new", item])
    assert len(scores) == 2 * watch.used < 600
    assert status.contrasts["gain"].low == pytest.approx(watch.result.low)
    assert passes(study) and not study.audit().not_checked


def test_an_ordinary_stage_may_score_the_baseline_on_all_items(frozen):
    whole = """
        [[stage]]
        name = "base"
        run = "python -S score.py {arm} ids.txt {out}"
        matrix = { arm = ["old"] }
    """
    study = frozen(whole + ITEMS.replace('"old", ', ""), '["base", "score"]', "item")
    assert study.run().contrasts == frozen(ITEMS, '"score"', "item").run().contrasts
    assert passes(study)


def test_a_function_gets_a_table_of_whole_clusters(frozen):
    stage = ITEMS.replace('run = "python -S score.py {arm} {items} {out}"', 'call = "score:main"')
    script = """
        import csv, random
        def main(context):
            for row in csv.DictReader(context.items.open()):
                arm = context.cell["arm"]
                yield row | {"score": random.Random(arm + row["item"]).random() + (arm == "new")}
    """
    table = "item,passage\n" + "\n".join(f"{item},p{item // 4}" for item in range(400))
    study = frozen(
        stage.replace(".txt", ".csv"), '"score"', 'item"\ncluster = "passage', score_py=script, ids_csv=table
    )
    assert study.run().course.progress().startswith("look 1 of 6 (30 of 100 clusters)")
    assert study.rows().group_by("passage").len()["len"].to_list() == [8] * 30
    assert passes(study)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ('open("ids.txt").read().split()', "does not list"),
        ("open(items).read().split()[1:]", "gave no row for"),
    ],
)
def test_a_cell_that_scores_other_items_fails(frozen, mistake, message):
    study = frozen(ITEMS, '"score"', "item", score_py=SCORE.replace("open(items).read().split()", mistake))
    with pytest.raises(RefusedError, match=message):
        study.run()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ids_txt": "a\nb\nc\na\n"}, "listed twice"),
        ({"ids_csv": "item,answer\n1,a\n2,b\n3,c\n4,d"}, 'must not hold "answer"'),
        ({"ids_csv": "name\n1\n2\n3\n4"}, 'with the column "item"'),
    ],
)
def test_bad_items_are_refused_at_freezing(frozen, files, message):
    with pytest.raises(InputError, match=message):
        frozen(ITEMS.replace("ids.txt", next(iter(files)).replace("_", ".")), '"score"', "item", **files)


def test_killed_run_resumes_to_the_same_look_and_verdict(frozen, start_run, wait_for, tmp_path, monkeypatch):
    whole = frozen(SEEDS)
    expected = whole.run()
    fourth = whole.rows().filter(look=2)["seed"][0]
    (hold := tmp_path / "hold").mkdir()
    (hold / str(fourth)).touch()
    monkeypatch.setenv("HOLD", str(hold))
    study = frozen(SEEDS)
    with start_run(study) as process:
        wait_for((study.folder / "work" / "train" / f"arm=old,seed={fourth}").exists)
        process.kill()
    (hold / str(fourth)).unlink()
    wait_for(lambda: study.status().state != "running")  # the cell that was held outlives the run
    assert study.audit().ok and not study.audit().not_checked
    resumed = study.run()
    assert (resumed.course, resumed.outcome) == (expected.course, expected.outcome)
    assert passes(study)


@pytest.mark.parametrize(
    ("cheat", "message"),
    [
        (lambda look: look.stopped if look.number > 6 else None, "went on, but should have stopped"),
        (lambda look: "decided", "should have gone on"),
    ],
)
def test_audit_fails_a_record_that_stopped_elsewhere(frozen, monkeypatch, cheat, message):
    study, honest = frozen(SEEDS), Monitor.read
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "read", lambda *given: replace(look := honest(*given), stopped=cheat(look)))
        study.run()
    assert any(message in problem for problem in study.audit().problems)


@pytest.mark.parametrize("plan", [(SEEDS,), (ITEMS, '"score"', "item"), (EACH, '"score"')])
@pytest.mark.parametrize("is_honest", [True, False])
def test_audit_takes_an_unfinished_studys_looks_again_from_its_files(frozen, monkeypatch, plan, is_honest):
    study, honest = frozen(*plan), Looking.look

    def look(looking, number, *given):
        if number == 2:
            raise TimeoutError
        found = honest(looking, number, *given)
        return found if is_honest else found.model_copy(update={"verdicts": {"main": "INFERIOR"}})

    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr(Looking, "look", look)
        study.run()
    audit = study.audit()
    assert (audit.ok, audit.not_checked) == (is_honest, ())
    assert is_honest or "INFERIOR" in audit.problems[0]
    shutil.rmtree(study.folder / "work")
    assert any("the looks so far" in each for each in study.audit().not_checked)


def test_audit_fails_a_record_whose_rows_were_moved_between_looks(frozen, monkeypatch):
    study, honest = frozen(SEEDS), Looking.numbered
    with monkeypatch.context() as patch:
        patch.setattr(Looking, "numbered", lambda *given: honest(*given).with_columns(look=1))
        study.run()
    assert any("not those of its looks" in problem for problem in study.audit().problems)


def test_amendment_takes_the_looks_again_on_the_cells_that_stand(frozen, edit):
    study = frozen(SEEDS.replace('"seed" }', '"seed", looks = [8] }') + COUNT)
    assert study.run().facts["cells"] == 16
    edit(study.folder / "plan.toml", ", looks = [8]", "")
    study.amend("look sooner")
    status = study.run()
    assert status.post_hoc and status.stages[0].attempts == 16
    assert status.facts["cells"] == len(ran(study, "train")) == 2 * status.course.count < 16
    edit(study.folder / "plan.toml", "[params]", 'title = "Only a title"\n[params]')
    study.amend("give it a title")
    assert [stage.attempts for stage in study.run().stages] == [16, 2]
    assert passes(study)
