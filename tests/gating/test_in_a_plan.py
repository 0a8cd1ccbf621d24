import json
from pathlib import Path

import pytest

from antehoc import Study


def gated(study, keys, rows, command="cp curve.csv {out}"):
    stages = f"""
        [[stage]]
        name = "train"
        run = {json.dumps(command)}
        [[stage]]
        name = "converged"
        gate = {{ curves = "train"{keys} }}
    """
    made = study(stages, files={"curve.csv": "step,val_loss\n" + "".join(f"{s},{v}\n" for s, v in rows)})
    made.freeze()
    status = made.run()
    assert made.audit().problems == ()
    return made, status


@pytest.mark.parametrize(
    ("keys", "state"),
    [("", "stopped"), (', restart = "phase", rule = "plain", metric = ["val*"]', "decided")],
)
def test_a_gate_stage_takes_the_options_of_the_command(study, keys, state):
    made, status = gated(study, keys, [*enumerate([0.2, 0.64, 0.64, 0.5]), *enumerate([0.33, 0.32, 0.31])])
    assert status.state == state
    (judgement,) = made.folder.glob("record/v1/gates/*")
    assert ('say restart = \\"retry\\"' in judgement.read_text()) == (state == "stopped")


def test_a_watching_gate_ends_a_lost_run(study):
    _, status = gated(study, ", watch = true", enumerate([3, "nan"]), "sh -c 'cp curve.csv {out}; sleep 60'")
    assert (status.state, status.stages[-1].attempts) == ("stopped", 0)
    assert "train has failed for good" in status.reason


def test_a_format_1_record_keeps_the_rule_that_let_dead_runs_pass():
    """The release made this record. Its losses are constant or collapse to 0, and its score falls back."""
    found = Study(Path(__file__).parents[1] / "audit/records/format-1-dead-runs").audit()
    assert (found.problems, found.state) == ((), "decided")
