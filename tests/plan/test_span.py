import pytest

from antehoc import InputError
from antehoc.plan.reading import parse_plan

PLAN = """
[[stage]]
name = "train"
run = "train {arm} {seed}"
matrix = { arm = ["a", "b"], seed = [1, 2, 3, 4, 5] }
[[stage]]
name = "score"
each = "train"
run = "score {in}"
sequential = { over = "seed" }
[[stage]]
name = "plot"
each = "train"
run = "plot {in}"
[results]
from = "score"
arm = "arm"
unit = ["item", "seed"]
[contrast.gain]
value = "mean(b.score) - mean(a.score)"
[verdict.main]
preset = "equivalence"
on = "gain"
better = "higher"
"""
MARK = 'sequential = { over = "seed" }'


def span(*changes):
    text = PLAN
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return parse_plan(text.encode(), "plan.toml").span


def test_a_stage_takes_turns_with_its_parent_and_others_follow():
    found = span()
    assert (found.stages, found.followers, found.values) == (("train", "score"), ("plot",), (1, 2, 3, 4, 5))


@pytest.mark.parametrize(
    "change",
    [
        ("score {in}", "score {in} {train}"),
        (MARK, f'{MARK}\nwhen = "converged"'),
        ('name = "train"', 'name = "train"\nstop = [{ when = "diverged", reason = "It diverged." }]'),
        (
            '[[stage]]\nname = "score"',
            '[[stage]]\nname = "gate"\ngate = { curves = "train" }\n[[stage]]\nname = "score"',
        ),
    ],
)
def test_a_parent_that_is_needed_whole_runs_first(change):
    assert span(change).stages == ("score",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([('over = "seed"', 'over = "sed"')], 'did you mean "seed"'),
        ([('over = "seed"', "")], "give either"),
        ([('over = "seed"', 'over = "arm"')], "too few values"),
        ([('"seed" }', '"seed", looks = [3, 9] }')], "only 5 values"),
        ([('"seed" }', '"seed", looks = [4, 3] }')], "rising order"),
        ([('over = "seed"', 'items = "ids.txt"')], r"from the file \{items\}"),
        ([('unit = ["item", "seed"]', 'unit = "item"\naverage_over = "seed"')], 'does not resample "seed"'),
        ([('from = "score"', 'from = "plot"')], 'such as "plot"'),
        ([('from = "score"', 'from = ["score", "plot"]')], "waits for a later stage"),
        ([('run = "plot {in}"', f'run = "plot"\n{MARK}')], "only one stage"),
        ([("[verdict.main]", 'interval = "bca"\n[verdict.main]')], "use the default"),
        (
            [("[contrast", '[ranking.all]\nvalue = "mean({arm}.score)"\nbetter = "higher"\n[contrast')],
            "ranking",
        ),
        ([("b.score", "b.look")], "another name"),
    ],
)
def test_a_stage_whose_looks_would_not_hold_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        span(*changes)
