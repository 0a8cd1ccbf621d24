"""The rule that picks a trial, and what `check` objects to."""

import pytest

from antehoc import InputError
from antehoc.plan.objections import check_objections, reused_seeds
from antehoc.plan.reading import parse_plan
from antehoc.plan.selection import leaders

PLAN = """
[sealed]
test = "test.age"
[[stage]]
name = "tune"
run = "python train.py {method} {lr} 0 {out}"
matrix = [{ method = "sgd", lr = [0.01, 0.1, 1] }, { method = "adam", lr = [1e-4, 1e-3, 1e-2] }]
[[stage]]
name = "best"
select = { from = "tune", by = "method", metric = "val_acc", better = "higher" }
[[stage]]
name = "final"
each = "best"
run = "python train.py {method} {lr} {seed} {out}"
matrix = { seed = [1, 2, 3, 4, 5] }
[results]
from = "final"
arm = "method"
unit = "seed"
[contrast.gain]
value = "mean(adam.acc) - mean(sgd.acc)"
[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
"""
SEEDED = ("{ method =", "{ seed = [8, 9], method =")
SAME_COLUMN = ("val_acc", "acc")


def plan_with(*changes):
    text = PLAN
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return parse_plan(text.encode(), "plan.toml")


def best_rates(plan, scores):
    by_cell = dict(zip((cell.name for cell in plan.cells["tune"]), scores, strict=False))
    found = leaders(plan.stage("best").select, plan.trials["best/method=sgd"], by_cell)
    return [trial.values["lr"] for trial in found]


def test_cells_after_a_selection_are_named_without_its_choice():
    names = [cell.name for cell in plan_with().cells["final"]]
    assert names == [
        f"final/method={method},seed={seed}" for method in ("sgd", "adam") for seed in range(1, 6)
    ]


def test_best_is_the_highest_or_the_lowest_and_ties_keep_the_plans_order():
    assert best_rates(plan_with(), [0.2, 0.9, 0.5]) == [0.1]
    assert best_rates(plan_with(('"higher" }', '"lower" }')), [0.2, None, 0.5]) == [0.01]
    assert best_rates(plan_with(), [0.1, 0.15, (0.1 + 0.2) / 2]) == [0.1, 1]
    assert best_rates(plan_with(), [None] * 3) == []


def test_retraining_on_a_tuning_seed_is_noted():
    assert list(reused_seeds(plan_with(SEEDED))) == []
    [note] = reused_seeds(plan_with(SEEDED, ("[8, 9]", "[0, 1]")))
    assert 'retrains with seed "1"' in note


def test_seeds_are_averaged_and_one_without_a_score_rules_its_trial_out():
    plan = plan_with(SEEDED)
    assert best_rates(plan, [0.9, 0.6, 0.5, 0.1, 0.6, 0.5]) == [0.1]
    assert best_rates(plan, [0.9, 0.6, 0.5, None, None, 0.5]) == [1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([("0.01, 0.1, 1]", "0.1, 1]")], "sgd gets 2 trials and method = adam gets 3 trials.*why_unequal"),
        ([('{ method = "sgd"', '{ seed = [8, 9], method = "sgd"')], "6 runs and .* 3 runs"),
        (
            [('"sgd",', '"sgd", epochs = 5,'), ('"adam",', '"adam", epochs = 50,')],
            "15 epochs in all and .* 150",
        ),
        ([("{ method =", '{ task = ["a", "b"], method =')], 'differ in "task".*`by`.*why_unequal'),
        ([("val_acc", "val_loss")], "the worst val_loss.*why_worst"),
        ([('"val_acc", better = "higher"', '"val_acc", better = "lower"')], "the worst val_acc"),
        ([SAME_COLUMN], '"gain" tests the column "acc" of the same program.*why_tested_rows'),
        ([SAME_COLUMN, ("{seed} {out}", "--seed {seed} --epochs=90 {out}")], "the same program"),
        ([SAME_COLUMN, ('from = "final"', 'from = "tune"')], "the same program"),
        ([("val_acc", "test/acc")], "named like a test score"),
        ([('"val_acc"', '"loss", where = { split = "test" }')], "select on validation rows"),
        ([("run =", 'opens = "test"\nrun =')], 'the trials open the seal "test"'),
    ],
)
def test_unfair_selection_needs_a_reason(changes, message):
    with pytest.raises(InputError, match=f"stage.best.select: .*{message}"):
        check_objections(plan_with(*changes))
    reasons = 'why_unequal = "A", why_tested_rows = "B", why_worst = "C",'
    check_objections(plan_with(*changes, ("select = {", "select = {" + reasons)))


@pytest.mark.parametrize(
    "change",
    [
        ('arm = "method"', 'arm = "method"\naverage_over = "size"'),
        ('arm = "method"', 'arm = "method"\nwhere = { size = 1 }'),
        ("[contrast.gain]", "[contrast.gain]\neach = { size = [1, 2] }"),
    ],
)
def test_a_key_that_the_analysis_reads_cannot_be_chosen_away(change):
    changes = (
        change,
        ("{ method =", "{ size = [1, 2], method ="),
        ("[sealed]", 'family = "separate"\n[sealed]'),
    )
    with pytest.raises(InputError, match=r'only the best "size".*add it to `by`'):
        check_objections(plan_with(*changes))
    check_objections(plan_with(*changes, ('by = "method"', 'by = ["method", "size"]')))


@pytest.mark.parametrize(
    "changes",
    [
        [],
        [SEEDED],
        [("val_acc", "latest_acc")],
        [("val_acc", "neg_log_loss")],
        [("{ method =", '{ task = ["a", "b"], method ='), ("by =", 'average_over = "task", by =')],
        [SAME_COLUMN, ("0 {out}", "0 --split val {out}"), ("{seed} {out}", "{seed} --split test {out}")],
        [('"val_acc"', '"acc", rows = "validation"')],
        [('"val_acc"', '"acc", where = { split = "val" }'), ("unit =", 'where = { split = "test" }\nunit =')],
    ],
)
def test_fair_selection_passes(changes):
    check_objections(plan_with(*changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([('by = "method"', 'by = "metod"')], 'select.by: .*did you mean "method"'),
        ([('from = "tune"', 'from = "final"')], 'select.from: there is no earlier stage "final"'),
        ([('from = "final"', 'from = "best"')], 'there is no stage "best"'),
        ([("seed = [1, 2", "lr = [1], seed = [1, 2")], '"lr" comes from stage "best"'),
        ([SEEDED, ("{seed} {out}", "{in} {out}")], "there is no one {in}"),
        ([("adam.acc", "adamw.acc")], 'there is no arm "adamw"'),
        ([("select =", "matrix = { a = [1] }\nselect =")], "takes no `matrix`"),
        (
            [('each = "best"', 'each = "best"\non_failure = { then = "missing" }')],
            "results.missing: a failed cell",
        ),
    ],
)
def test_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        plan_with(*changes)
