import shutil
from pathlib import Path

import polars as pl
import pytest

from antehoc import InputError, RefusedError, Study
from antehoc.record.collecting import rebuild
from antehoc.record.rechecking import check_recorded
from antehoc.record.store import Record
from antehoc.verdict.decision import decide

FIXTURES = Path(__file__).parents[1] / "inputs" / "fixtures"
ROWS = "item,score,salary,note\n1,{},900,x\n2,4,800,y\n3,6,700,z\n"
STAGE = """
[[stage]]
name = "score"
run = "python -S work.py {arm} {seed} {out}"
matrix = { arm = ["old", "new"], seed = [1, 2, 3] }
"""


def frozen(folder, results, stage="", score="score", files=(), verdict=""):
    plan = (
        f'title = "Gain"\n{stage}\n[results]\narm = "arm"\n{results}\n'
        f'[contrast.gain]\nvalue = "mean(new.{score}) - mean(old.{score})"\n{verdict}'
    )
    write(folder, {"plan.toml": plan, **dict(files)})
    study = Study(folder)
    study.freeze(by="The lab")
    return study


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def figures(name, accuracy):
    """A script that writes a run's figures, as a trainer does."""
    return {
        "work.py": "import json, sys\narm, seed, out = sys.argv[1], int(sys.argv[2]), sys.argv[3]\n"
        f"figures = {{'accuracy': {accuracy}, 'epoch': 3, 'host': 'gpu7', 'losses': [3, 2]}}\n"
        f"json.dump(figures, open(out + '/{name}', 'w'))\n"
    }


@pytest.mark.parametrize(("file", "key"), [("metrics.json", ""), ("eval.json", 'rows = "eval.json"')])
def test_a_cells_flat_figures_are_one_row(tmp_path, file, key):
    script = figures(file, "0.5 + (arm == 'new') * seed / 10")
    study = frozen(tmp_path, f'from = "score"\nunit = "seed"\n{key}', STAGE, "accuracy", script)
    gain = study.run(quiet=True).contrasts["gain"]
    assert (gain.value, gain.n) == (pytest.approx(0.2), 3)
    assert study.rows().columns == ["accuracy", "arm", "seed"]
    assert rebuild(Record.open(study.paths), "results", tmp_path, study.paths.work).equals(study.rows())


def test_cells_on_two_scales_are_refused_and_not_lost(tmp_path):
    script = figures("metrics.json", "0.8 * (100 if seed == 3 else 1)")
    study = frozen(tmp_path, 'from = "score"\nunit = "seed"', STAGE, "accuracy", script)
    with pytest.raises(InputError, match='seed "1" scores from 0 to 1 and arm "new", seed "3" up to 80'):
        study.run(quiet=True)
    assert study.status().stages[0].complete == 6


def test_a_log_that_ended_in_error_fails_its_cell_and_the_retry_counts(tmp_path, monkeypatch):
    script = (
        "import json, os, sys\narm, out = sys.argv[1:]\n"
        f"log = json.loads({(FIXTURES / 'inspect' / 'strong.json').read_text()!r})\n"
        "if arm == 'new' and os.environ.get('OUTAGE'):\n"
        "    log['status'] = 'error'\n"
        "json.dump(log, open(out + '/2026-01-01T10-00-00_quiz.json', 'w'))\n"
    )
    stage = STAGE.replace(" {seed}", "").replace(", seed = [1, 2, 3]", "")
    results = 'from = "score"\nunit = "id"\naverage_over = "epoch"'
    study = frozen(tmp_path / "study", results, stage, "match", {"work.py": script})
    monkeypatch.setenv("OUTAGE", "1")
    with pytest.raises(RefusedError, match=r"arm=new failed.*unfinished"):
        study.run(quiet=True)
    monkeypatch.delenv("OUTAGE")
    after = study.run(quiet=True)
    assert (after.state, after.contrasts["gain"].n, after.stages[0].attempts) == ("decided", 2, 3)


def test_a_plan_that_turns_a_declared_direction_round_is_refused(tmp_path, edit):
    verdict = '[verdict.primary]\npreset = "equivalence"\non = "gain"\nbetter = "lower"'
    results = 'files = "{arm}.eval"\nunit = "id"\naverage_over = "epoch"'
    study = frozen(tmp_path, results, score="match", verdict=verdict)
    for arm, file in (("old", "weak.eval"), ("new", "strong.eval")):
        shutil.copy(FIXTURES / "inspect" / file, tmp_path / f"{arm}.eval")
    with pytest.raises(InputError, match=r'Write better = "higher".*ignore_declared = \["direction"\]'):
        study.run(quiet=True)
    edit(study.paths.plan, 'unit = "id"', 'unit = "id"\nignore_declared = "direction"')
    study.amend(reason="Lower is meant.", by="The lab")
    assert study.run(quiet=True).verdicts["primary"].label == "INFERIOR"


def test_only_what_the_plan_reads_is_recorded_until_an_amendment_reads_more(study, edit):
    made = study(
        files={"score.py": f"import sys\nopen(sys.argv[2] + '/results.csv', 'w').write({ROWS.format(2)!r})"}
    )
    made.freeze(by="The lab")
    made.run(quiet=True)
    assert made.rows().columns == ["item", "score", "arm"]
    edit(made.paths.plan, "[verdict.primary]", '[contrast.pay]\nvalue = "mean(a.salary)"\n[verdict.primary]')
    made.amend(reason="Describe the pay.", by="The lab")
    after = made.run(quiet=True)
    assert (after.contrasts["pay"].value, after.stages[0].attempts) == (800, 2)
    assert made.audit().ok


def test_a_question_is_recorded_only_as_its_hash(tmp_path):
    study = frozen(tmp_path, 'files = "{arm}.csv"\nunit = "item"')
    write(tmp_path, dict.fromkeys(["old.csv", "new.csv"], "item,score,question\n1,2,Who?\n2,3,Why?\n"))
    study.run(quiet=True)
    assert study.rows()["question_hash"].str.contains("^[0-9a-f]{16}$").all()
    assert study.rows()["question_hash"].n_unique() == 2


SEEDS = 'files = "{arm}/seed{seed}.csv"\nunit = "item"\naverage_over = "seed"'


def seeds(**by_arm):
    return {f"{arm}/seed{seed}.csv": ROWS.format(seed) for arm, own in by_arm.items() for seed in own}


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        ([1, 2, 3], [1, 2], '"new" lacks the file for "seed = 3"'),
        ([1, 2], [1, 3], 'lacks the file for "seed = '),
        ([1, 2, 3], [4, 5], '"new" has 2 files, and "old" has 3'),
    ],
)
def test_files_do_not_decide_while_an_arm_lacks_one(tmp_path, edit, old, new, refusal):
    study = frozen(tmp_path, SEEDS)
    write(tmp_path, seeds(old=old, new=new))
    with pytest.raises(InputError, match=refusal):
        study.run(quiet=True)
    edit(study.paths.plan, 'unit = "item"', 'unit = "item"\nuneven_files = true')
    study.amend(reason="No more will come.", by="The lab")
    assert study.run(quiet=True).state == "decided"


def test_a_file_that_arrives_later_is_named_until_it_is_read(tmp_path, cli):
    verdict = '[verdict.primary]\npreset = "difference"\non = "gain"'
    study = frozen(tmp_path, SEEDS, verdict=verdict)
    write(tmp_path, seeds(old=[1, 2], new=[3, 4]))
    assert cli("run", tmp_path, "--expect", "INCONCLUSIVE").code == 0
    write(tmp_path, seeds(old=[5], new=[6]))
    for command in ("run", "audit"):
        answer = cli(command, tmp_path, "--expect", "INCONCLUSIVE")
        assert (answer.code, '"new/seed6.csv", "old/seed5.csv" arrived after' in answer.err) == (1, True)
    study.amend(reason="Two more runs.", by="The lab")
    assert (study.run(quiet=True).doubts, study.rows().height) == ((), 18)


def test_recorded_rows_can_be_checked_alone(tmp_path):
    plan = frozen(tmp_path, 'files = "{arm}.csv"\nunit = "item"').plan

    def rows(*scores):
        items = dict(zip(["a", "b", "Average"], scores, strict=False))
        return pl.DataFrame(
            {"arm": arm, "item": i, "score": s} for arm in ("old", "new") for i, s in items.items()
        )

    check_recorded(plan, "results", rows(2, 4))
    with pytest.raises(InputError, match="recorded as items"):
        check_recorded(plan, "results", rows(2, 4, 3))
    with pytest.raises(InputError, match="is -1 in"):
        check_recorded(plan, "results", rows(4, -1))


def test_another_contrast_drops_no_units_of_this_one_unless_asked(tmp_path):
    rows = pl.DataFrame(
        {"arm": arm, "item": item, "score": item * (2 if arm == "new" else 1)}
        for arm, items in {"old": 6, "new": 6, "third": 3}.items()
        for item in range(items)
    )
    other = '[contrast.other]\nvalue = "mean(third.score) - mean(old.score)"'
    results = 'files = "all.csv"\nunit = "item"\nmissing = "drop"'
    apart = frozen(tmp_path / "apart", results, verdict=other).plan
    same = frozen(tmp_path / "same", results + "\nsame_units = true", verdict=other).plan

    def sizes(plan, **options):
        return [each.n for each in decide(plan, {"results": rows}, **options).contrasts.values()]

    assert (sizes(apart), sizes(same), sizes(apart, released=True)) == ([6, 3], [3, 3], [3, 3])


def test_a_table_that_no_contrast_reads_keeps_its_numbers(tmp_path):
    write(tmp_path, {"plan.toml": 'title = "Sizes"\n[results]\nfiles = "sizes.csv"\n'})
    study = Study(tmp_path)
    study.freeze(by="The lab")
    write(tmp_path, {"sizes.csv": "layer,width,answer,note\n1,64,3,x\n2,32,1,y\n"})
    study.run(quiet=True)
    assert study.rows().columns == ["layer", "width"]
