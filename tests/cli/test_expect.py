"""`--expect` passes only on what somebody stated, and on a verdict that the missing items cannot turn."""

import json
from pathlib import Path

import pytest

from antehoc import Study

HIGH, LOW = [0.8, 0.9, 0.85, 0.82, 0.88] * 8, [0.5, 0.55, 0.6, 0.52, 0.5] * 8


def save(path, scores, name="score"):
    path.write_text("\n".join([f"id,{name}", *(f"{item},{score}" for item, score in enumerate(scores))]))
    return path


def test_a_baseline_chosen_by_the_alphabet_passes_nothing(cli, tmp_path):
    save(tmp_path / "main.csv", HIGH)
    save(tmp_path / "branch.csv", LOW)
    answer = cli("compare", tmp_path, "--expect", "SUPERIOR")
    assert (answer.code, "only guessed" in answer.err) == (1, True)
    assert cli("compare", tmp_path, "--baseline", "main", "--expect", "INFERIOR").code == 0
    assert cli("compare", tmp_path, "--candidate", "branch", "--expect", "INFERIOR").code == 0
    (tmp_path / "main.csv").rename(tmp_path / "control.csv")
    assert cli("compare", tmp_path, "--expect", "INFERIOR").code == 0


def test_an_unknown_direction_is_never_superior(cli, tmp_path):
    files = save(tmp_path / "a.csv", LOW, "refused"), save(tmp_path / "b.csv", HIGH, "refused")
    answer = cli("compare", *files, "--expect", "SUPERIOR")
    assert (answer.code, "--higher-is-better" in answer.err) == (2, True)
    assert cli("compare", *files, "--expect", "HIGHER", "--report", tmp_path / "page.html").code == 0
    assert cli("compare", *files, "--lower-is-better", "--expect", "INFERIOR").code == 0


def test_an_unfinished_log_passes_nothing_even_if_it_is_read(cli, tmp_path):
    log = json.loads((Path(__file__).parents[1] / "inputs/fixtures/inspect/strong.json").read_text())
    files = tmp_path / "a.json", tmp_path / "b.json"
    for file in files:
        file.write_text(json.dumps(log | {"status": "cancelled"}))
    options = ["--metric", "match", "--ignore-declared", "status"]
    assert cli("compare", *files, "--metric", "match").code == 2
    assert cli("compare", *files, *options).code == 0
    answer = cli("compare", *files, *options, "--expect", "INCONCLUSIVE")
    assert (answer.code, "is unfinished" in answer.err) == (1, True)


@pytest.mark.parametrize(("kept", "code"), [(39, 0), (6, 1)])
def test_dropped_items_pass_only_if_they_cannot_change_the_verdict(cli, tmp_path, kept, code):
    (tmp_path / "plan.toml").write_text(
        'title = "Gain"\n[results]\nfiles = "{arm}.csv"\narm = "arm"\nunit = "id"\nmissing = "drop"\n'
        '[contrast.gain]\nvalue = "mean(new.score) - mean(old.score)"\n'
        '[verdict.primary]\npreset = "equivalence"\non = "gain"\nbetter = "higher"\n'
    )
    Study(tmp_path).freeze(by="The lab")
    files = (
        save(tmp_path / "old.csv", LOW[:6] + HIGH[6:] if code else LOW),
        save(tmp_path / "new.csv", HIGH[:kept]),
    )
    for command in (["compare", *files, "--common"], ["run", tmp_path], ["audit", tmp_path]):
        answer = cli(*command, "--expect", "SUPERIOR")
        assert (answer.code, "is SUPERIOR, but the dropped units" in answer.err) == (code, bool(code))


def test_the_options_that_refusals_name_are_understood(cli, tmp_path):
    files = save(tmp_path / "a.csv", [7, 8, -1, 6]), save(tmp_path / "b.csv", [8, 9, 9, 8])
    assert "--missing-codes=-1" in cli("compare", *files).err
    assert cli("compare", *files, "--missing-codes=-1", "--common", "--json").json["contrasts"][0]["n"] == 3
    assert cli("compare", *files, "--scale=-1,9", "--totals", "none", "--json").json["contrasts"][0]["n"] == 4
    assert "--scale: give the lowest" in cli("compare", *files, "--scale", "10").err


def test_a_repeated_verdicts_name_stands_for_all_its_copies(cli, tmp_path):
    (tmp_path / "plan.toml").write_text("""
        title = "Tasks"
        family = "simultaneous"
        results = { files = "rows.csv", arm = "arm", unit = "id" }
        contrast.gain = { value = "mean(new.x) - mean(old.x)", each = { task = ["up", "down"] } }
        verdict.holds = { preset = "equivalence", on = "gain", better = "higher" }
    """)
    assert cli("freeze", tmp_path, "--by", "The lab").code == 0
    rows = (
        f"{arm},{task}{at},{task},{int(arm == winner)}\n"
        for task, winner in (("up", "new"), ("down", "old"))
        for arm in ("old", "new")
        for at in range(20)
    )
    (tmp_path / "rows.csv").write_text("arm,id,task,x\n" + "".join(rows))
    assert cli("run", tmp_path, "--expect", "holds[up]=SUPERIOR").code == 0
    for expected in ("SUPERIOR", "holds=SUPERIOR"):
        answer = cli("audit", tmp_path, "--expect", expected)
        assert answer.code == 1 and '"holds[down]" is INFERIOR' in answer.err
