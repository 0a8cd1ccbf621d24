import shutil
from pathlib import Path

import pytest

import antehoc


@pytest.fixture
def files(tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "[bold]new.csv"
    old.write_text("id,score\n1,10\n2,20\n3,30\n4,40\n5,50\n")
    new.write_text(
        "\ufeffRun 2\r\n\r\nID;Score\r\n5;51,2\r\n4;41\r\n3;30,5\r\n2;21,5\r\n1;11\r\n", newline=""
    )
    return old, new


def test_json_follows_the_contract(cli, files):
    answer = cli("compare", *files, "--json")
    (contrast,) = answer.json["contrasts"]
    assert (answer.code, answer.json["exploratory"], answer.json["metric"]) == (0, True, "score")
    assert (
        contrast.items()
        >= {"baseline": "old", "candidate": "[bold]new", "n": 5, "verdict": "SUPERIOR"}.items()
    )
    assert [contrast[key] for key in ("baseline_mean", "candidate_mean", "value")] == pytest.approx(
        [30, 31.04, 1.04]
    )
    assert 0 < contrast["low"] < 1.04 < contrast["high"]


def test_the_terminal_shows_names_as_text_and_draws_the_margin(cli, files):
    out = cli("compare", *files, "--margin", "5").out
    assert "[bold]new: SUPERIOR (small)" in out
    assert "difference 1.04, 95% interval" in out
    assert all(part in out for part in ("●", "━┿━", "Paired by id.", "Exploratory"))
    assert max(map(len, out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ("--lower-is-better", "INFERIOR"),
        ("--higher-is-better", "SUPERIOR"),
        ("--baseline [bold]new", "INFERIOR"),
        ("--lower-is-better --non-inferior --margin 3", "NON_INFERIOR"),
        ("--where id<9 --margin=-9,9 --level 0.99 --interval BCa --resamples 500 --seed 1", "SUPERIOR"),
        ("--where id=1", "INCONCLUSIVE"),
    ],
)
def test_options_reach_the_verdict(cli, files, options, verdict):
    assert cli("compare", *files, *options.split(), "--json").json["contrasts"][0]["verdict"] == verdict


def test_expect_sets_the_exit_code(cli, files):
    assert cli("compare", *files, "--expect", "superior").code == 0
    assert cli("compare", *files, "--expect", "INFERIOR", "--expect", "SUPERIOR").code == 0
    unmet = cli("compare", *files, "--expect", "INFERIOR", "--json")
    assert (unmet.code, unmet.json["exploratory"]) == (1, True)
    assert "is SUPERIOR, not INFERIOR" in unmet.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--metric scor", '--metric: there is no column "scor"'),
        ("--metric id --unit id", "cannot be the score"),
        ("--unit id --cluster id", "--unit: the column"),
        ("--baseline olde", 'did you mean "old"?'),
        ("--where id>", "--where: "),
        ("--margin 0,02", '--margin: "0,02" is not a margin'),
        ("--margin nan", "--margin: "),
        ("--margin 1,2", "--margin: the margin must contain no effect"),
        ("--non-inferior", "--margin: "),
        ("--level 95", "write 0.95"),
        ("--resamples 1", "--resamples: "),
        ("--interval wald", "--interval: "),
        ("--common --missing 0", "choose one"),
        ("--expect SUPERB", 'did you mean "SUPERIOR"?'),
        ("absent.csv", "absent.csv: there is no such file"),
    ],
)
def test_bad_usage_names_the_option(cli, files, options, cause):
    answer = cli("compare", *files, *options.split())
    assert (answer.code, answer.out) == (2, "")
    assert cause in answer.err


def test_three_published_models(cli, shared_data):
    logs = sorted((shared_data / "results/inspect_ai/three_models").glob("*.eval"))
    contrasts = cli("compare", *logs, "--json").json["contrasts"]
    assert [(c["baseline"], c["candidate"], c["baseline_mean"], c["candidate_mean"]) for c in contrasts] == [
        ("openai/gpt-5", "anthropic/claude-sonnet-4-20250514", pytest.approx(0.52), pytest.approx(0.57)),
        ("openai/gpt-5", "google/gemini-2.5-pro", pytest.approx(0.52), pytest.approx(0.66)),
    ]


def test_five_epochs_are_ten_units(cli, shared_data):
    answer = cli("compare", shared_data / "results/inspect_ai/five_epochs", "--json")
    assert [contrast["n"] for contrast in answer.json["contrasts"]] == [10, 10]


PLAN = """
title = "Two systems"
hypothesis = "The second scores higher."

[results]
{results}

[contrast.gain]
value = "mean(`{candidate}`.{metric}) - mean(`{baseline}`.{metric})"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
"""


def assert_a_frozen_plan_agrees(cli, folder, results, compared):
    (contrast,) = compared["contrasts"]
    (folder / "plan.toml").write_text(PLAN.format(results=results, **contrast))
    study = antehoc.Study(folder)
    study.freeze()
    status = study.run()
    gain = status.contrasts["gain"]
    assert [gain.value, gain.low, gain.high, gain.n] == [
        contrast[key] for key in ("value", "low", "high", "n")
    ]
    assert status.verdicts["primary"].label == contrast["verdict"]
    assert cli("audit", folder).code == 0


def test_a_frozen_plan_on_inspect_logs_agrees(cli, tmp_path):
    fixtures = Path(__file__).parents[1] / "inputs/fixtures/inspect"
    logs = [shutil.copy(fixtures / name, tmp_path) for name in ("weak.eval", "strong.eval")]
    results = 'files = "*.eval"\narm = "model"\nunit = "id"\naverage_over = "epoch"'
    assert_a_frozen_plan_agrees(
        cli, tmp_path, results, cli("compare", *logs, "--metric", "match", "--json").json
    )


def test_differing_ids_need_common_and_a_frozen_plan_agrees(cli, shared_data, tmp_path):
    published = shared_data / "results/swebench_pro"
    folders = [
        shutil.copytree(published / name, tmp_path / name) for name in ("gpt-4o-paper", "gptoss-paper")
    ]
    refused = cli("compare", *folders)
    assert refused.code == 2
    assert all(part in refused.err for part in ("111 of 730", "2 of 730", "--common", "617"))
    results = 'files = "{arm}/eval_results.json"\narm = "arm"\nunit = "id"\nmissing = "drop"'
    assert_a_frozen_plan_agrees(cli, tmp_path, results, cli("compare", *folders, "--common", "--json").json)
