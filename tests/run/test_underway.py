import json
import time

import pytest

PLAN = """
unpinned = "../go"
[budget]
wall = "1h"
[[stage]]
name = "train"
run = "sh train.sh {n}"
matrix = { n = [1, 2, 3, 4] }
"""
TRAIN = r"""
[ $1 = 1 ] && exec sleep 0.1
printf 'starting\nstep 1\r\033[32m[bold]step 2\033[0m\n\n'
until [ -e ../go ]; do sleep 0.1; done
"""


def test_status_names_the_running_cells(study, tmp_path, cli, start_run, wait_for):
    made = study(PLAN, files={"train.sh": TRAIN})
    made.freeze()
    attempt = made.paths.attempt("train/n=2", 1)
    with start_run(made) as run:
        try:
            wait_for(lambda: (attempt / "log.txt").exists() and (attempt / "log.txt").read_text())
            usual, now = made.status().stages[0].usage["wall"], time.time()
            (attempt / "began").write_text(str(now - 700))
            (overdue,) = made.status().underway.cells
            bar = {"description": "", "completed": 1, "total": 4, "since": now - 600, "at": now}
            (attempt / "progress.json").write_text(json.dumps(bar))
            found, shown = (
                cli("status", made.folder, "--json").json["underway"],
                cli("status", made.folder).out,
            )
        finally:
            (tmp_path / "go").touch()
    (cell,) = found["cells"]
    assert (overdue.left, cell["name"], cell["last_line"]) == (None, "train/n=2", "[bold]step 2")
    assert [cell["elapsed"], cell["left"], found["budget_left"]] == pytest.approx([700, 1800, 3600], abs=60)
    assert found["left"] == pytest.approx(cell["left"] + 2 * usual)
    assert all(
        each in shown for each in ("Running train, about", "train/n=2: ", "min left", "| [bold]step 2")
    )
    assert (run.returncode, made.status().underway) == (0, None)
