"""A paper gets its numbers, tables and figures from a file that a real LaTeX compiles."""

import json
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from antehoc import InputError, Study

pytestmark = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)

ODD = r"50%_#$&{\input x}~^é模α"
GRID = f"""
title = {json.dumps(ODD)}
family = "simultaneous"

[results]
files = "rows.csv"
arm = "method"
unit = "item"
missing = "drop"

[contrast.gain]
value = "mean({{method}}.score) - mean(base.score)"
each = {{ method = ["lora_r8", {json.dumps(ODD)}], dataset = ["cifar10", "sst2"] }}

[ranking.board]
value = "mean({{arm}}.score)"
better = "higher"
each = {{ dataset = ["cifar10", "sst2"] }}
arms = ["base", "lora_r8", {json.dumps(ODD)}]

[verdict.primary]
preset = "equivalence"
margin = [-0.1, 0.1]
on = "gain"
better = "higher"
"""
TUNING = """
[[stage]]
name = "tune"
run = "sh train.sh {lr} 0 {out}"
matrix = [{ method = "a", lr = 1 }, { method = "b", lr = [2, 9] }]
on_failure = { then = "missing" }

[[stage]]
name = "best"
[stage.select]
from = "tune"
by = "method"
metric = "acc"
better = "higher"
why_unequal = "A has no knob"
why_tested_rows = "One split"

[[stage]]
name = "final"
each = "best"
run = "sh train.sh {lr} {seed} {out}"
matrix = { seed = [1, 2] }

[results]
from = "final"
arm = "method"
unit = "seed"

[contrast.gain]
value = "mean(b.acc) - mean(a.acc)"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
"""


def grid_rows():
    luck = np.random.default_rng(0)
    rows = [
        (method, dataset, f"{dataset}-{item}", item % 5 + shift * factor + luck.normal(0, 0.2))
        for method, shift in {"base": 0, "lora_r8": 0.5, ODD: -0.3}.items()
        for dataset, factor in {"cifar10": 1, "sst2": 3}.items()
        for item in range(30)
    ]
    return pl.DataFrame(rows[1:], ["method", "dataset", "item", "score"], orient="row")


def typeset(folder, body, inputs=("report",)):
    """The text of a paper, or LaTeX's first error."""
    preamble = "".join(rf"\input{{{name}}}" for name in inputs)
    source = rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    for _ in range(2):  # a new install makes its fonts on first use, and says so on stderr
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if "mktexpk" not in done.stderr:
            break
    assert not done.stderr  # where it complains of a figure's PDF
    return (
        re.search("^!.*", done.stdout, re.MULTILINE)[0] if done.returncode else text_in(folder / "paper.pdf")
    )


def text_in(pdf):
    done = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, text=True)
    assert not done.stderr
    return " ".join(done.stdout.split())


def keys(path):
    return re.findall(r"^\\antehoc@set\{(.*?)\}", path.read_text(encoding="utf-8"), re.MULTILINE)


def everything(path):
    return typeset(path.parent, "\n\n".join(rf"\antehoc{{{key}}}" for key in keys(path)), [path.name])


def test_numbers_are_the_records(decided):
    path, gain = decided.report(format="tex"), decided.status().contrasts["gain"]
    body = (
        r"\section{\antehoc{verdict.primary}} \antehoc{gain} \antehoc{gain.low} \antehoc{gain.mean.a} units"
    )
    label, _, *numbers = typeset(path.parent, body).split()[1:6]
    assert label == "SUPERIOR"
    assert list(map(float, numbers)) == pytest.approx([gain.value, gain.low, gain.means["a"]], rel=2e-3)


def test_grid_of_methods_and_data_sets_with_any_names(from_rows):
    rows = grid_rows()
    path = from_rows(GRID, rows).report(format="tex")
    text = everything(path)
    assert "[U+6A21]α" in text and r"{\input x}" in text
    means = rows.filter(dataset="sst2").group_by("method").agg(pl.mean("score"))
    gain = (by := dict(means.iter_rows()))["lora_r8"] - by["base"]
    assert re.search(rf"interval\] cifar10 sst2 lora.r8 \S+ {gain:.2f}", text)
    assert "Bold: could be best cifar10 sst2 lora" in text
    table = typeset(path.parent, r"\antehoc{table.gain}")
    assert "1 unit dropped for missing scores" in table
    fonts = subprocess.run(["pdffonts", path.parent / "paper.pdf"], capture_output=True, text=True).stdout
    assert "Helvetica" not in fonts


def test_the_methods_paragraph_states_a_repeated_block_once(from_rows):
    rows = (
        grid_rows().filter(pl.col("item") != "cifar10-0").with_columns(pl.col("method").replace(ODD, "ia3"))
    )
    path = from_rows(GRID.replace(json.dumps(ODD), '"ia3"'), rows).report(format="tex")
    text = typeset(path.parent, r"\raggedright\hsize=500cm\pdfpagewidth=520cm \antehoc{methods}")
    assert r"mean(\allowbreak{}base.\allowbreak{}score)" in path.read_text()
    assert text.count("mean(base.score)") == 2 and "We judged each gain by" in text
    assert "separately where dataset == ‘cifar10’ and where dataset == ‘sst2’" in text
    assert "INFERIOR for [ia3, cifar10] and [ia3, sst2]." in text


def test_post_hoc_travels_with_the_verdict_each_table_and_each_figure(decided, edit):
    edit(decided.paths.plan, "[-0.1, 0.1]", "[-0.9, 0.9]")
    decided.amend("a 90% wider margin")
    decided.run(quiet=True)
    path = decided.report(decided.folder.parent / "results" / "main.tex")
    asked = [
        "verdict.primary",
        "table.contrasts",
        "figure.gain interval",
        "caption.gain interval",
        "warnings",
    ]
    body = "".join(rf"NEXT\par\antehoc{{{key}}}\par " for key in asked)
    parts = typeset(decided.folder.parent, body, ["results/main"]).split("NEXT")[1:]
    assert ["post hoc" in part.lower() for part in parts] == [True] * len(asked)
    assert "a 90% wider margin" in parts[-1] and "SUPERIOR" in parts[-1]
    assert "Package antehoc Warning: main: Post hoc" in (decided.folder.parent / "paper.log").read_text()
    figures = list(path.with_name("main-figures").iterdir())
    assert figures and all("post hoc" in text_in(figure) for figure in figures)


def test_a_doubt_travels_too(from_rows):
    study = from_rows(GRID.replace("rows.csv", "rows*.csv"), grid_rows())
    grid_rows().write_csv(study.folder / "rows-late.csv")
    text = typeset(
        study.report(format="tex").parent, r"\antehoc{verdict.primary[lora_r8, sst2]} \antehoc{table.gain}"
    )
    assert "(in doubt, units dropped)" in text and "rows-late.csv" in text


def test_missing_cells_and_unfair_tuning_travel_too(tmp_path):
    (folder := tmp_path / "study").mkdir()
    (folder / "plan.toml").write_text(TUNING)
    (folder / "train.sh").write_text('[ $1 != 9 ] && echo "{\\"acc\\": 0.$1$2$1}" > $3/metrics.json')
    study = Study(folder)
    study.freeze(by="the authors")
    study.run(quiet=True)
    asked = ["verdict.primary", "table.best", "warnings", "methods"]
    body = "".join(rf"NEXT\par\antehoc{{{key}}}\par " for key in asked)
    verdict, *notes, methods = typeset(study.report(format="tex").parent, body).split("NEXT")[1:]
    assert "(cells missing, tuning unequal, tuned on tested rows)" in verdict
    for note in notes:
        assert "after failures: 1 cell" in note and "A has no knob" in note and "One split" in note
    assert "gave no score: 1 (method = b)" in methods


def test_a_key_that_is_unknown_or_in_two_files_is_an_error(decided):
    folder = decided.folder.parent
    for name in ("one", "two"):
        decided.report(folder / f"{name}.tex")
    assert '"gian" is no result' in typeset(folder, r"\antehoc{gian}", ["one"])
    assert "is set twice" in typeset(folder, r"\antehoc{gain.n}", ["one", "two"])
    assert typeset(folder, r"\antehoc{two:gain.n}", ["one", "two"]).startswith("30")


def test_a_failed_audit_stops_the_paper(decided, edit):
    path = decided.report(format="tex")
    edit(decided.paths.record / "v1/outcome.json", "SUPERIOR", "INFERIOR")
    decided.report(format="tex")
    assert keys(path) == [] and "the audit failed" in typeset(path.parent, "text")


def test_files_are_the_same_each_time_and_an_edit_is_kept(decided, edit):
    path = decided.report(format="tex")
    files = {each: each.read_bytes() for each in [path, *decided.folder.glob("report-figures/*.pdf")]}
    decided.report(format="tex")
    assert len(files) > 1 and all(each.read_bytes() == content for each, content in files.items())
    edit(path, "SUPERIOR", "better")
    with pytest.raises(InputError, match="edited since"):
        decided.report(format="tex")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["compare", "--baseline", "base"], "SUPERIOR (exploratory)"),
        (["compare", "--baseline", "base", "--by", "dataset"], "Interval of change"),
        (["rank", "--by", "dataset"], "lora r8 is the best. (exploratory)"),
    ],
)
def test_commands_without_a_plan(cli, tmp_path, command, shown):
    grid_rows().filter(pl.col("item") != "cifar10-0").write_csv(tmp_path / "rows.csv")
    answer = cli(*command, tmp_path / "rows.csv", "--arm", "method", "--report", tmp_path / "out.tex")
    assert answer.code == 0, answer.err
    assert shown in everything(tmp_path / "out.tex")


def test_gate(cli, tmp_path):
    pl.DataFrame({"step": range(20), "val_loss": np.geomspace(4, 1, 20)}).write_csv(tmp_path / "run_1.csv")
    assert cli("gate", tmp_path / "run_1.csv", "--report", tmp_path / "out.tex").code == 0
    assert "PASS" in everything(tmp_path / "out.tex")
