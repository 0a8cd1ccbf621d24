"""In a study, the record keeps each unit's counts, and the audit needs nothing else."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import antehoc
from antehoc import InputError, Study

PLAN = """
{before}
[results]
arm = "arm"
{results}

[contrast.gain]
value = "{value}"
{after}

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "{better}"

[inference]
resamples = 200
"""
WITHOUT_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys(["sacrebleu", "rapidfuzz", "jiwer", "pytrec_eval", "sklearn"]))
from antehoc.cli.main import main
main(["audit", sys.argv[1]])
"""
FILES = 'files = "out/{arm}.jsonl"\nunit = "id"'


def planned(folder, value, results=FILES, better="higher", before="", after=""):
    folder.mkdir(exist_ok=True)
    (folder / "plan.toml").write_text(PLAN.format(**locals()))
    return Study(folder)


def decided(study, files):
    study.freeze()
    (study.paths.folder / "out").mkdir()
    for name, content in files.items():
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (study.paths.folder / "out" / name).write_text(text)
    return study.run(quiet=True).outcome


def everything_in(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


def answers(skill, size=40):
    luck, true = np.random.default_rng(0).random(size), np.arange(size) % 3 == 0
    return [
        {
            "id": f"item-{at}",
            "gold": "secretive" if true[at] else "private",
            "guess": "secretive" if true[at] == (luck[at] < skill) else "private",
            "chance": float(luck[at] * (1 - skill) + skill * true[at] / 2),
            "said": f"confidential words number {at} " + "are right here" * bool(luck[at] < skill),
            "meant": f"confidential words number {at} are right here",
            "ranking": ["hidden1", "hidden2"][:: 1 if luck[at] < skill else -1],
            "relevant": {"hidden1": 2},
            "successes": int(5 * skill * luck[at]),
            "trials": 5,
        }
        for at in range(size)
    ]


CALLS = [
    *(f"{name}(ARM.guess, ARM.label)" for name in ("accuracy", "balanced_accuracy", "macro_f1", "mcc")),
    "f1(ARM.guess == 'private', ARM.label == 'private')",
    *(
        f"{name}(ARM.chance, ARM.label == 'secretive')"
        for name in ("auc", "average_precision", "brier", "ece")
    ),
    *(f"{name}(ARM.said, ARM.meant)" for name in ("bleu", "chrf", "wer", "cer")),
    *(f"{name}(ARM.ranking, ARM.relevant)" for name in ("ndcg@10", "map", "mrr", "recall@1")),
    *(f"{name}(ARM.successes, ARM.trials)" for name in ("pass@3", "pass^2")),
]


def test_every_metric_audits_without_its_texts_or_its_library(tmp_path):
    values = [f"{call.replace('ARM', 'new')} - {call.replace('ARM', 'old')}" for call in CALLS]
    others = "\n".join(f'[contrast.c{at}]\nvalue = "{value}"' for at, value in enumerate(values))
    study = planned(tmp_path / "study", values[2], FILES + '\nrename = { gold = "label" }', after=others)
    arms = {"old": answers(0.4), "new": answers(0.9)}
    outcome = decided(study, {f"{arm}.jsonl": rows for arm, rows in arms.items()})
    assert outcome.verdicts["primary"].label == "SUPERIOR"
    assert all(each.low < each.value < each.high for each in outcome.contrasts.values())
    alone = antehoc.estimate(arms, values[9], unit="id", resamples=200)
    assert (outcome.contrasts["c9"].value, outcome.contrasts["c9"].low) == (alone.value, alone.low)
    assert study.audit().ok

    table = str(study.rows().rows())
    assert not any(word in table for word in ("secretive", "confidential", "hidden1"))
    assert "tok:13a" in table
    study.report(tmp_path / "report.html")
    audit = subprocess.run([sys.executable, "-c", WITHOUT_LIBRARIES, study.paths.folder], capture_output=True)
    assert audit.returncode == 0, audit


def test_a_file_of_references_is_one_more_arm(tmp_path):
    results = 'files = "out/{arm}.txt"\nunit = "line"'
    study = planned(tmp_path, "wer(new.text, ref.text) - wer(old.text, ref.text)", results, "lower")
    texts = {"ref": "confidential a b c\n", "new": "confidential a b x\n", "old": "a\n"}
    outcome = decided(study, {f"{arm}.txt": text * 8 for arm, text in texts.items()})
    assert outcome.contrasts["gain"].means == {"new": 0.25, "old": 0.75}
    assert set(study.rows()["arm"]) == {"new", "old"}
    assert "confidential" not in everything_in(tmp_path / "record")
    assert study.audit().ok


def test_an_amendment_counts_an_arm_that_was_not_counted(tmp_path, edit):
    study = planned(tmp_path, "wer(new.said, new.meant) - wer(old.said, old.meant)", better="lower")
    decided(
        study, {f"{arm}.jsonl": answers(skill) for arm, skill in (("old", 0.4), ("new", 0.9), ("best", 1))}
    )
    edit(tmp_path / "plan.toml", "wer(new.said, new.meant)", "wer(best.said, best.meant)")
    study.amend("another candidate")
    assert study.run(quiet=True).outcome.contrasts["gain"].means["best"] == 0
    assert study.audit().ok


def test_a_stage_may_write_a_segment_a_line(tmp_path):
    (tmp_path / "say.py").write_text(
        "import sys\nopen(sys.argv[2] + '/hyp.txt', 'w').write({'ref': 'a b', 'new': 'a c'}[sys.argv[1]])"
    )
    stage = '[[stage]]\nname = "say"\nrun = "python -S say.py {arm} {out}"\nmatrix = { arm = ["ref", "new"] }'
    results = 'from = "say"\nrows = "hyp.txt"\nunit = "line"'
    study = planned(tmp_path, "wer(new.text, ref.text)", results, "lower", before=stage)
    study.freeze()
    assert study.run(quiet=True).outcome.contrasts["gain"].value == 0.5


def test_a_verdict_cannot_take_a_metric_the_wrong_way_round(tmp_path):
    with pytest.raises(InputError, match=r"verdict\.primary\.better: lower wer is better"):
        planned(tmp_path, "wer(new.said, new.meant) - wer(old.said, old.meant)").check()


def sealed_table(folder, renamed):
    folder.mkdir()
    (folder / "test.csv").write_text("id\n1\n")
    antehoc.seal(folder / "test.csv", remove=True)
    value = "auc(new.chance, new.label) - auc(old.chance, old.label)"
    study = planned(folder, value, FILES + '\ncluster = "doc"', before='[sealed]\ntest = "test.csv.age"')
    arms = {
        f"{arm}.jsonl": sorted(
            (
                {"id": f"item-{new}", "doc": f"doc-{new // 4}", "question": f"why {new}", "length": new}
                | {"chance": row["chance"], "label": row["gold"] == "secretive"}
                for new, row in zip(renamed, answers(skill), strict=True)
            ),
            key=lambda row: row["id"],
        )
        for arm, skill in (("old", 0.2), ("new", 0.6))
    }
    outcome = decided(study, arms)
    assert study.audit().ok
    return study.rows(), outcome.contrasts["gain"]


def test_a_sealed_sets_record_is_the_same_whichever_item_had_which_label(tmp_path):
    rows, gain = sealed_table(tmp_path / "one", range(40))
    other_rows, other_gain = sealed_table(tmp_path / "other", range(39, -1, -1))
    assert rows.equals(other_rows)
    assert gain == other_gain
    assert "item-" not in everything_in(tmp_path / "one" / "record")
    new = pl.DataFrame(answers(0.6)).select("chance", pl.col("gold") == "secretive")
    assert gain.means["new"] == pytest.approx(roc_auc_score(new["gold"], new["chance"]))
    assert rows.group_by("doc").len()["len"].to_list() == [8] * 10
