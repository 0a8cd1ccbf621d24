import pytest

import antehoc
from antehoc import InputError, RefusedError

SEEDED = """
[params]
epochs = 100
[[stage]]
name = "score"
run = "python -S score.py {arm} {out} {seed} {epochs}"
matrix = { arm = ["a", "b"], seed = [1, 2, 3, 4, 5] }
"""


@pytest.fixture
def seeded(study, edit, tmp_path):
    made = study(scoring=SEEDED)
    edit(made.paths.plan, 'unit = "item"', 'unit = ["item", "seed"]')
    edit(
        made.folder / "score.py", "luck =", f"print(sys.argv[3:], file=open('{tmp_path}/calls', 'a'))\nluck ="
    )
    return made


def test_trial_runs_few_cells_leaves_no_score_and_is_recorded_once(seeded, cli, tmp_path, edit):
    answer = cli("try", seeded.folder, "--set", "epochs=1", "--json").json
    assert answer == {"cells": {"score": 4}, "rows": {"results": 120}, "verdicts": ["primary"], "untried": []}
    assert set((tmp_path / "calls").read_text().splitlines()) == {"['1', '1']", "['2', '1']"}
    assert not list(seeded.folder.rglob("*.csv")) and not seeded.paths.record.exists()
    (line,) = seeded.freeze().tried
    assert line.endswith("Z 4 cells, epochs=1")
    edit(seeded.paths.plan, "100", "200")
    amended = seeded.amend("Longer")
    assert (amended.tried, amended.post_hoc) == ((line,), False)
    seeded.run()
    assert "1 trial run" in cli("audit", seeded.folder).out
    assert line in seeded.report().read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b.score", "b.acuracy", "acuracy"),
        ('["item", "seed"]', '"item"', "seed"),
        ("[results]", 'stop = [{ when = "los > 1", reason = "x" }]\n[results]', 'the fact "los"'),
        (
            "[results]",
            '[[stage]]\nname = "fit"\ngate = { curves = "score", metric = "loss" }\n[results]',
            "loss",
        ),
    ],
)
def test_slip_in_the_plumbing_is_found(seeded, edit, old, new, message):
    edit(seeded.paths.plan, old, new)
    with pytest.raises(RefusedError, match=message):
        seeded.try_out()


def test_failure_shows_its_traceback_but_no_score(study, cli):
    made = study(files={"score.py": "print('accuracy 0.8731, 87%')\nimport os; os.missing"})
    answer = cli("try", made.folder)
    shown = answer.err + (made.paths.private / "try.log").read_text()
    assert (answer.code, "line 2" in answer.err, "accuracy #, #%" in answer.err) == (1, True, True)
    assert "8731" not in shown
    assert len(made.freeze().tried) == 1


def test_no_branch_gives_the_verdict_away(study):
    after = "".join(
        f'[[stage]]\nname = "{label}"\nrun = "true"\nwhen = "primary == \'{label}\'"\n'
        for label in ("SUPERIOR", "INFERIOR")
    )
    assert study(after=after).try_out().cells == {"score": 2, "SUPERIOR": 1, "INFERIOR": 1}


def test_seal_stays_shut_and_a_file_can_stand_for_it(study, tmp_path):
    stage = f'[[stage]]\nname = "peek"\nrun = "cp {{test}} {tmp_path}/got"\nopens = ["test"]'
    made = study(
        f'[sealed]\ntest = "test.txt.age"\n{stage}', files={"test.txt": "held out", "../dev.txt": "dev"}
    )
    antehoc.seal(made.folder / "test.txt", remove=True)
    trial = made.try_out()
    assert (trial.cells, trial.verdicts, "--set test=FILE" in trial.untried[0]) == ({}, (), True)
    assert made.try_out({"test": tmp_path / "dev.txt"}).verdicts == ("primary",)
    assert (tmp_path / "got").read_text() == "dev"
    with pytest.raises(InputError, match='did you mean "test"'):
        made.try_out({"tset": 1})


@pytest.mark.parametrize(
    ("sequential", "cells", "rows"), [('over = "seed"', 4, 4), ('items = "ids.txt"', 2, 60)]
)
def test_sequential_stage_is_tried_without_its_looks(study, edit, sequential, cells, rows):
    code = """
    def score(context):
        ids = context.items.read_text().split() if context.items else [context.cell["seed"]]
        return [{"item": each, "score": hash(f"{each}{context.cell}") % 97} for each in ids]
    """
    seeds = ", seed = [1, 2, 3, 4, 5, 6]" * ("seed" in sequential)
    stage = f"""
    [[stage]]
    name = "score"
    call = "stages:score"
    matrix = {{ arm = ["a", "b"]{seeds} }}
    sequential = {{ {sequential} }}
    """
    made = study(scoring=stage, files={"stages.py": code, "ids.txt": "\n".join(map(str, range(500)))})
    if seeds:
        edit(made.paths.plan, 'unit = "item"', 'unit = "seed"')
    trial = made.try_out()
    assert (trial.cells, trial.rows) == ({"score": cells}, {"results": rows})
