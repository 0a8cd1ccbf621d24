import pytest

from antehoc import InputError
from antehoc.studies.dual_edit.stages.drawing import Pool, draw_sets
from antehoc.studies.dual_edit.stages.settings import Sizes
from antehoc.studies.language.problems import Problem, read_problems

SIZES = Sizes(estimation=4, matching=2, generation=2, contrast=1, evaluation=3, evaluation_start=2)


def pool(name, numbers, spelling="Problem {}"):
    return Pool(name, [Problem(spelling.format(number), solution=str(number)) for number in numbers])


def test_sets_are_disjoint_and_skip_held_out_and_unusable_problems():
    held_out = pool("held", range(10), "PROBLEM   {}")
    sets = draw_sets(
        pool("train", range(20)),
        held_out,
        pool("extra", range(23)),
        SIZES,
        0,
        lambda one: one.solution != "12",
    )
    numbers = [
        int(member.problem.solution)
        for name, members in sets.items()
        if name != "evaluation"
        for member in members
    ]
    assert len(set(numbers)) == len(numbers) == 11
    assert min(numbers) >= 10 and 12 not in numbers
    assert [member.id.partition(":")[0] for member in sets["generation"]] == ["train"] * 2 + ["extra"] * 2


def test_too_few_problems_name_the_source():
    with pytest.raises(InputError, match='train: "matching" needs 2'):
        draw_sets(pool("train", range(10, 15)), pool("held", range(10)), None, SIZES, 0, lambda _: True)


def test_the_evaluation_set_is_the_registered_one(shared_data):
    held_out = Pool("math500", read_problems(shared_data / "math" / "math500.jsonl"))
    sizes = SIZES.model_copy(update={"evaluation": 32, "evaluation_start": 16})
    sets = draw_sets(pool("train", range(20)), held_out, None, sizes, 20261105, lambda _: True)
    assert [member.id for member in sets["evaluation"][:3]] == ["math500:420", "math500:144", "math500:471"]
