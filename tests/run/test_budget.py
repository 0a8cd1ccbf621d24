from concurrent.futures import ThreadPoolExecutor

import pytest

from antehoc import RefusedError

PILOT = """
[params]
problems = 64
[budget]
wall = "{wall}"
shrink = [{{ skip = "extra" }}, {{ set = {{ problems = 32 }} }}]
[[stage]]
name = "pilot"
run = "cp forecasts.json {{out}}"
[[stage]]
name = "solve"
run = "touch {{out}}/{{problems}}"
[[stage]]
name = "extra"
run = "true"
"""
FORECASTS = '{"solve": {"seconds": 360, "per": {"problems": 10}}, "extra": {"seconds": 500}}'
SLEEPER = '[[stage]]\nname = "wait"\nrun = "sleep {}"\n'


@pytest.mark.parametrize(
    ("wall", "steps", "solved", "state"),
    [
        ("1600s", 0, "64", "decided"),
        ("1100s", 1, "64", "decided"),
        ("800s", 2, "32", "decided"),
        ("600s", 2, "", "stopped"),
    ],
)
def test_forecast_over_budget_shrinks_in_order_then_stops(study, wall, steps, solved, state):
    made = study(PILOT.format(wall=wall), files={"forecasts.json": FORECASTS})
    made.freeze()
    status = made.run()
    assert (status.state, status.shrunk) == (state, ("skip extra", "set problems = 32")[:steps])
    assert "".join(path.name for path in made.paths.work.glob("solve/*")) == solved
    assert status.stages[2].attempts == (steps == 0)
    assert made.audit().problems == ()


@pytest.mark.parametrize(("pool", "ran"), [("1h", True), ("100s", False)])
def test_optional_stage_runs_only_if_its_forecast_fits(study, pool, ran):
    plan = PILOT.format(wall="1100s").replace(
        "shrink =", f'except = ["extra"]\npool = {{ file = "../p.toml", wall = "{pool}" }}\nshrink ='
    )
    made = study(plan + "if_affordable = true", files={"forecasts.json": FORECASTS})
    made.freeze()
    status = made.run()
    assert (status.state, status.shrunk, status.stages[2].complete) == ("decided", (), ran)
    assert made.audit().problems == ()


def test_stage_that_overruns_the_time_is_stopped_and_recorded(study):
    made = study('[budget]\nwall = "0.4s"\n' + SLEEPER.format(600))
    made.freeze()
    status = made.run()
    assert (status.state, status.reason) == ("stopped", 'the budget of 0.4s ran out in stage "wait"')
    assert (status.verdicts, status.spent >= 0.4) == ({}, True)
    assert made.audit().problems == ()


def test_excepted_stage_is_off_the_clock(study):
    made = study('[budget]\nwall = "1h"\nexcept = ["wait", "score"]\n' + SLEEPER.format(0.2))
    made.freeze()
    assert made.run().spent == 0


def test_stage_that_overruns_the_memory_is_stopped_and_recorded(study):
    script = "import time; hoard = b'x' * 120_000_000; time.sleep(600)"
    made = study(
        '[budget]\nmemory = "80MiB"\n[[stage]]\nname = "hog"\nrun = "sh -c \'python3 -S hog.py; true\'"',
        files={"hog.py": script},
    )
    made.freeze()
    with pytest.raises(RefusedError, match="over the budget's memory of 80 MiB"):
        made.run()
    assert made.status().stages[0].usage["memory"] > 80 * 2**20


def test_two_studies_at_once_never_overspend_their_pool(write_study, tmp_path):
    (tmp_path / "pool.toml").write_text('wall = "8s"')
    plan = '[budget]\npool = { file = "../pool.toml" }\n' + SLEEPER.format(600)
    studies = [write_study(tmp_path / name, plan) for name in "ab"]
    for each in studies:
        each.freeze()
    with ThreadPoolExecutor() as threads:
        statuses = list(threads.map(lambda each: each.run(), studies))
    assert {status.reason for status in statuses} == {'the pool ran out in stage "wait"'}
    used = sum(status.stages[0].usage["wall"] for status in statuses)
    assert 5 < used <= 8
    assert float((tmp_path / "pool.toml.spent").read_text()) == pytest.approx(used, abs=0.7)


def test_pool_may_be_in_the_home_folder(study, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    made = study('[budget]\npool = { file = "~/pool.toml", wall = "1h" }')
    made.freeze()
    made.run()
    assert float((tmp_path / "pool.toml.spent").read_text()) > 0


def test_gpus_are_hidden_on_request(study):
    script = '[ "${CUDA_VISIBLE_DEVICES-unset}" = "" ]'
    made = study(
        '[budget]\ngpu = false\n[[stage]]\nname = "look"\nrun = "sh look.sh"', files={"look.sh": script}
    )
    made.freeze()
    assert made.run().state == "decided"


def test_nothing_shrinks_once_a_later_stage_has_begun(study, edit):
    plan = PILOT.format(wall="1502s").replace(
        'run = "touch {out}/{problems}"',
        "run = \"sh -c 'touch $0; [ $1 = 1 -o -e ../go ] || ! sleep 2' {out}/{problems} {n}\"\n"
        "matrix = { n = [1, 2] }",
    )
    made = study('unpinned = "../go"\n' + plan, files={"forecasts.json": FORECASTS})
    made.freeze()
    with pytest.raises(RefusedError):
        made.run()
    (made.folder.parent / "go").touch()
    edit(made.paths.plan, "[params]", 'title = "Now with a title"\n[params]')
    made.amend("A title")
    assert made.run().shrunk == ()
    assert [path.name for path in made.paths.work.glob("solve/*/*")] == ["64", "64"]


def test_corrected_forecast_undoes_the_shrinking(study):
    made = study(PILOT.format(wall="600s"), files={"forecasts.json": FORECASTS})
    made.freeze()
    assert made.run().state == "stopped"
    (made.folder / "forecasts.json").write_text('{"solve": {"seconds": 5}}')
    made.amend("The forecast was in the wrong unit")
    assert (made.run().shrunk, (made.paths.work / "solve/64").exists()) == ((), True)
    assert made.audit().problems == ()


@pytest.mark.parametrize("problems", [48, 32])
def test_stage_that_ran_before_the_shrink_runs_again_if_its_own_value_is_amended(study, edit, problems):
    first = '[[stage]]\nname = "draw"\nrun = "touch {out}/{problems}"\nuses = []\n[[stage]]\nname = "pilot"'
    plan = PILOT.format(wall="800s").replace('[[stage]]\nname = "pilot"', first)
    made = study(plan, files={"forecasts.json": FORECASTS})
    made.freeze()
    assert made.run().shrunk == ("skip extra", "set problems = 32")
    edit(made.paths.plan, "problems = 64", f"problems = {problems}")
    made.amend("Fewer problems")
    made.run()
    assert [path.name for path in made.paths.work.glob("draw/*")] == [str(problems)]
    assert made.audit().problems == ()
