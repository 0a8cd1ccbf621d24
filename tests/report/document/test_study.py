import base64
import shutil

import numpy as np
import polars as pl
import pytest

from antehoc import InputError, RefusedError
from antehoc.record.locking import lock

PAIRED = """
[results]
files = "rows.csv"
arm = "arm"
unit = "item"
{design}

[contrast.gain]
value = "mean(b.score) - mean(a.score)"

[verdict.primary]
{verdict}
"""
EQUIVALENCE = 'preset = "equivalence"\non = "gain"\nbetter = "higher"\nmargin = 0.1'
TRAINING = """
[[stage]]
name = "train"
call = "train:main"

[[stage]]
name = "converged"
gate = { curves = "train", metric = "val_loss" }
"""
TRAIN = """
def main(context):
    for step in range(8):
        context.log(step, val_loss=9 + {slope} * step, rate=0.5**step)
    context.keep("weights.svg").write_text("<svg><script>alert(1)</script></svg>")
    context.fact("solver_converged", True)
"""


def paired(differences, **columns):
    base = pl.DataFrame({"item": range(len(differences)), **columns})
    return pl.concat(
        [base.with_columns(arm=pl.lit("a"), score=0.0), base.with_columns(arm=pl.lit("b"), score=differences)]
    )


def test_first_screen_has_the_question_verdict_interval_and_trust(decided, page):
    shown, gain = page(decided), decided.status().contrasts["gain"]
    for part in (
        "Does b beat a?",
        "SUPERIOR (substantial)",
        "Better, and the estimate reaches the margin.",
        "margin −0.1 to 0.1",
        f"gain = {gain.value:.3f}, 95% interval {gain.low:.3f} to {gain.high:.3f}, 30 units",
        "self-consistent",
    ):
        assert part in shown.first_screen
    assert "post hoc" not in shown.text.lower()


def test_the_rest_has_descriptives_rehearsal_budget_timeline_and_methods(decided, page):
    shown, status = page(decided), decided.status()
    assert "no claim rests on them. Contrast Estimate 95% interval level" in shown.text
    assert "true gain 0 0.1 0.5" in shown.rows
    assert "of 10.0 min" in shown.text
    assert [row[9:] for row in shown.rows if row[2:3] == ":"][1:] == [
        "score: 2 cells finished",
        '60 rows recorded, in "results"',
        "Decided",
    ]
    assert f"(SHA-256 digest {status.digest[:12]}), before its stages were run." in shown.text
    assert f"--head {status.head}" in shown.text


def test_the_page_asks_for_nothing_and_names_no_folder(decided, page):
    shown = page(decided)
    assert not shown.tags & {"script", "link", "iframe", "object"}
    assert all(value.startswith("#") for name, value in shown.attributes if name in ("href", "src"))
    assert not any(text in shown.source for text in ("url(", "@import", "://", str(decided.folder)))


def test_the_same_record_gives_the_same_bytes_and_still_audits(decided):
    assert decided.report().read_bytes() == decided.report().read_bytes()
    assert decided.report(format="md").name == "report.md"
    assert decided.audit().ok
    assert decided.check().digest == decided.status().digest


def test_each_rule_shows_the_numbers_that_decided_it(from_rows, page):
    rows = paired(pl.Series([1.0] * 13 + [1.5, -0.1] + [-0.2] * 5))
    study = from_rows(PAIRED.format(design="", verdict='preset = "robust_gain"\non = "gain"'), rows)
    harmful, supported, partial, rest = page(study).rows[1:5]
    assert harmful.startswith("HARMFUL did not fire ✗ gain.value < 0 0.670")
    assert "✗ gain.not_worse >= 0.75 share of units not worse: 0.700" in supported
    assert f"✓ gain.top_share <= 0.5 top unit's share of the gains: {1.5 / 14.5:.3f}" in supported
    assert "✓ seals_intact true" in supported
    assert (partial[:13], rest) == ("PARTIAL fired", "NOT_ESTABLISHED not reached otherwise")


def test_a_value_beside_its_threshold_gets_the_digits_that_show_its_side(from_rows, page):
    rules = 'rules = [{ when = "gain.value > 0.5", label = "OVER" }, { label = "UNDER" }]'
    study = from_rows(PAIRED.format(design="", verdict=rules), paired(pl.Series([0.0, 1.0, 0.5, 0.500004])))
    assert "OVER fired ✓ gain.value > 0.5 0.500001" in page(study).rows


def test_every_kind_of_condition_is_shown_with_its_values(from_rows, page):
    checks = {
        "primary == 'INCONCLUSIVE'": "✓ primary == 'INCONCLUSIVE' INCONCLUSIVE",
        "primary in ['SUPERIOR', 'INFERIOR']": "✗ primary in ['SUPERIOR', 'INFERIOR'] INCONCLUSIVE",
        "not seals_intact": "✗ not seals_intact seals_intact: true",
        "2 < gain.n <= 3": "✓ 2 < gain.n 3 ✓ gain.n <= 3 3",
        "(gain.n + 1) / 2 > 2": "✗ (gain.n + 1) / 2 > 2 gain.n: 3",
        "(gain.n > 5 or defined(gain))": "gain.n: 3; gain: 2",
    }
    rules = f'rules = [{{ when = "{" and ".join(checks)}", label = "ALL" }}, {{ label = "NOT_ALL" }}]'
    verdicts = f"{EQUIVALENCE}\n[verdict.second]\n{rules}"
    plan = 'family = "separate"' + PAIRED.format(design="", verdict=verdicts)
    (row,) = (row for row in page(from_rows(plan, paired(pl.Series([-2.0, 3, 5])))).rows if row[:4] == "ALL ")
    for shown in checks.values():
        assert shown in row


def test_units_and_seeds_are_those_of_the_rows(from_rows, page):
    rows = pl.concat(
        [paired(pl.Series([-3.0, 0, 1, 6]) * seed).with_columns(seed=seed) for seed in (1, 2, 6)]
    )
    study = from_rows(PAIRED.format(design='average_over = "seed"', verdict=EQUIVALENCE), rows)
    text = study.report(format="md").read_text(encoding="utf-8")
    assert "0  −9.0\n1   0.0\n2   3.0\n3  18.0" in text
    assert "Of 4 units: 1 below zero, 1 at zero, 2 above." in text
    assert "seed 1 1.00 seed 2 2.00 seed 6 6.00" in page(study).text
    assert "conditional on these values of seed" in text


@pytest.mark.parametrize(
    ("formula", "noun"),
    [("mean(b.score - a.score)", "difference"), ("mean(b.score) + mean(a.score) - 1", "value")],
)
def test_only_a_difference_is_called_one(from_rows, page, formula, noun):
    plan = PAIRED.format(design="", verdict=EQUIVALENCE).replace("mean(b.score) - mean(a.score)", formula)
    assert f"The {noun} for each item." in page(from_rows(plan, paired(pl.Series([1.0, 2, 4])))).text


def test_the_methods_own_up_to_units_dropped_from_an_exact_table(from_rows, page):
    plan = PAIRED.format(design='exact = true\nmissing = "drop"', verdict=EQUIVALENCE)
    shown = page(from_rows(plan, paired(pl.Series([1.0, 2, None]))))
    assert "over an enumerated population. Missing: 1 from b, 0 from a; 1 dropped." in shown.text


def test_an_undefined_contrast_gives_its_cause_and_no_interval(from_rows, page):
    shown = page(from_rows(PAIRED.format(design="", verdict=EQUIVALENCE), paired(pl.Series([0.5]))))
    assert "INCONCLUSIVE No verdict can be reached" in shown.first_screen
    assert "with no interval: one unit" in shown.first_screen
    assert "? gain.low > 0.0 undefined" in shown.rows[1]


def test_a_post_hoc_verdict_stands_beside_the_original(decided, edit, page):
    edit(decided.folder / "plan.toml", 'better = "higher"', 'better = "lower"')
    decided.amend("Lower is better after all")
    assert "Unfinished no verdict" in page(decided).first_screen
    decided.run(quiet=True)
    shown = page(decided)
    assert "having seen the verdicts: Lower is better after all." in shown.first_screen
    assert shown.rows[0] == "Under the original plan Now"
    assert [word for word in shown.rows[1].split() if word.isupper()] == ["SUPERIOR", "INFERIOR"]
    assert "Under the original plan: primary was SUPERIOR (substantial)." in shown.text
    assert "The plan was amended post hoc.}" in shown.text


def test_results_that_came_first_are_never_called_planned(tmp_path, write_study, page):
    study = write_study(tmp_path, files={"plan.toml": PAIRED.format(design="", verdict=EQUIVALENCE)})
    paired(pl.Series([0.5, 0.6, 0.7])).write_csv(tmp_path / "rows.csv")
    study.freeze()
    study.run(quiet=True)
    shown = page(study)
    assert "Not frozen in advance" in shown.first_screen
    assert "after the result files already existed" in shown.text


def test_a_study_that_a_gate_stopped_shows_its_curves_and_no_verdict(study, page):
    stopped = study(before=TRAINING, files={"train.py": TRAIN.format(slope=0.1)})
    stopped.freeze()
    stopped.run(quiet=True)
    shown = page(stopped)
    assert 'Stopped no verdict The gate "converged" says HOLD. 1 of 4 cells finished.' in shown.first_screen
    assert f"{(9.1 - 9.6) / 9.1:.5f}".replace("-", "−") + " FAIL" in shown.rows[1]
    assert "primary: not read" in shown.text
    assert "The study stopped early" in shown.text


def test_a_stages_picture_is_an_image_and_its_curves_and_facts_are_shown(study, page):
    trained = study(before=TRAINING, files={"train.py": TRAIN.format(slope=-0.1)})
    trained.freeze()
    trained.run(quiet=True)
    shown = page(trained)
    kind, _, content = dict(shown.attributes)["src"].partition(",")
    assert (kind, base64.b64decode(content)[:13]) == ("data:image/svg+xml;base64", b"<svg><script>")
    assert "script" not in shown.tags
    assert "Logged by the stage: rate. No gate judges these." in shown.text
    assert shown.source.count("<polyline") == 2
    assert "solver_converged true" in shown.rows


def test_logged_curves_that_are_left_out_are_counted(study):
    script = "def main(context):\n  for n in range(3): context.log(n, **dict.fromkeys('abcdefghijklmn', n))"
    logging = study(before='[[stage]]\nname = "train"\ncall = "train:main"', files={"train.py": script})
    logging.freeze()
    logging.run(quiet=True)
    text = logging.report(format="md").read_text(encoding="utf-8")
    assert text.count("\n▁▅█\n") == 12
    assert "k, l. No gate judges these. The record holds 2 more." in text


def test_a_study_reports_at_every_point_before_its_verdict(study, page):
    crashing = study(files={"score.py": "raise SystemExit(3)"})
    with pytest.raises(InputError, match="is not frozen"):
        crashing.report()
    crashing.freeze()
    assert "Not run yet no verdict 0 of 2 cells finished." in page(crashing).first_screen
    with lock(crashing.paths):
        assert "Running no verdict" in page(crashing).first_screen
    for _ in range(2):
        with pytest.raises(RefusedError):
            crashing.run(quiet=True)
    shown = page(crashing)
    assert "The cell score/arm=a failed: exit code 3." in shown.first_screen
    assert "2 attempts failed" in shown.first_screen
    assert "score/arm=a, attempt 2, failed" in shown.text
    assert "For a paper" not in shown.text


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("record/v1/tables/results.csv", ",0.", ",9."),
        ("record/ledger.jsonl", "the authors", "someone else"),
        ("plan.toml", "0.1]", "0.2]"),
    ],
)
def test_a_failed_audit_replaces_the_report_and_shows_no_verdict(decided, edit, cli, parse, name, old, new):
    path = decided.report()
    edit(decided.folder / name, old, new)
    answer = cli("report", decided.folder, "--json")
    shown = parse(path.read_text(encoding="utf-8"))
    assert (answer.code, answer.json["ok"]) == (1, False)
    assert "Audit failed" in shown.first_screen
    assert name in shown.first_screen
    assert "SUPERIOR" not in shown.source
    assert "svg" not in shown.tags


def test_the_auditors_anchors_reach_the_audit(decided, cli):
    status, path = decided.status(), decided.folder / "report.html"
    assert cli("report", decided.folder, "--digest", status.digest, "--head", status.head).code == 0
    assert "The plan has the digest that you gave. The ledger ends with" in path.read_text(encoding="utf-8")
    (signers := decided.folder.parent / "signers").touch()
    for option in (("--digest", "0" * 64), ("--head", "0" * 64), ("--signers", signers)):
        assert cli("report", decided.folder, *option).code == 1


def test_the_record_alone_is_enough(decided, page):
    shutil.rmtree(decided.folder / "work")
    shown = page(decided)
    assert "SUPERIOR" in shown.first_screen
    assert "Not checked: outputs that are absent" in shown.text


def test_a_hundred_thousand_units_fit_in_two_megabytes(from_rows):
    differences = pl.Series(np.random.default_rng(0).normal(0.3, 1, 100_000))
    path = from_rows(PAIRED.format(design="", verdict=EQUIVALENCE), paired(differences)).report()
    assert f"Of 100,000 units: {(differences < 0).sum():,} below zero" in path.read_text(encoding="utf-8")
    assert path.stat().st_size < 2_000_000
