"""A sweep whose cells do next to nothing, as antehoc, DVC and Snakemake each spell it."""

import json

ARMS = ["old", "new"]

# Shell built-ins alone, so that a cell costs one process. The new arm scores 1 more, on average.
CELL = """\
arm=$1 part=$2 rows=$3
{
  echo item,score
  while [ $((rows -= 1)) -ge 0 ]; do
    item=$((part * $3 + rows))
    if [ "$arm" = new ]; then echo $item,$((item % 7 + item % 2 * 2)); else echo $item,$((item % 7)); fi
  done
} > "$4"
"""
GAIN = 1

PLAN = """\
title = "A sweep of trivial cells"
hypothesis = "The new arm scores higher."

[[stage]]
name = "score"
run = "sh cell.sh {{arm}} {{part}} {rows} {{out}}/results.csv"
matrix = {{ arm = {arms}, part = {parts} }}
"""
ANALYSIS = """
[results]
from = "score"
arm = "arm"
unit = "item"

[contrast.gain]
value = "mean(new.score) - mean(old.score)"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
margin = [-0.1, 0.1]
"""
DVC = """\
stages:
  score:
    matrix: {{ arm: {arms}, part: {parts} }}
    cmd: sh cell.sh ${{item.arm}} ${{item.part}} {rows} out/${{item.arm}}-${{item.part}}.csv
    deps: [cell.sh]
    outs:
      - out/${{item.arm}}-${{item.part}}.csv: {{ cache: false }}
"""
DVC_CONFIG = "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
SNAKEMAKE = """\
rule all:
    input: expand("out/{{arm}}-{{part}}.csv", arm={arms}, part={parts})

rule score:
    input: "cell.sh"
    output: "out/{{arm}}-{{part}}.csv"
    shell: "sh cell.sh {{wildcards.arm}} {{wildcards.part}} {rows} {{output}}"
"""
_FILES = {
    "antehoc": ("plan.toml", PLAN + ANALYSIS),
    "antehoc, cells alone": ("plan.toml", PLAN),
    "dvc": ("dvc.yaml", DVC),
    "snakemake": ("Snakefile", SNAKEMAKE),
}


def write_sweep(folder, cells, rows=1, tool="antehoc"):
    name, text = _FILES[tool]
    folder.mkdir(parents=True)
    (folder / "cell.sh").write_text(CELL)
    (folder / name).write_text(text.format(arms=json.dumps(ARMS), parts=[*range(cells // 2)], rows=rows))
    if tool == "dvc":
        (folder / ".dvc").mkdir()
        (folder / ".dvc" / "config").write_text(DVC_CONFIG)
    return folder


def check_verdict(status, units):
    """Fail unless a study's JSON shows that every row reached the verdict."""
    gain = status["contrasts"]["gain"]
    assert gain["n"] == units and abs(gain["value"] - GAIN) < 1e-9, gain
    assert status["verdicts"]["primary"]["label"] == "SUPERIOR", status["verdicts"]
