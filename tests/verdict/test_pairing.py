import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc.errors import InputError
from antehoc.pairing.refusals import DifferentQuestionsError, MissingUnitsError, RepeatedRowsError
from antehoc.verdict.decision import unit_differences

OLD, NEW = [10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]


def table(columns, *rows):
    return pl.DataFrame(rows, schema=columns.split(), orient="row")


def nested(seed=0):
    grid = [(a, i, s, q) for a in ("new", "old") for i in range(12) for s in (1, 2) for q in range(1 + i % 3)]
    scores = np.random.default_rng(seed).normal(size=len(grid))
    return table("arm item seed query", *grid).with_columns(x=scores, task=pl.col("item") % 2)


@given(
    st.integers(0, 999),
    st.booleans(),
    st.sampled_from(
        [
            {"average_over": ["query", "seed"]},
            {"average_over": "query", "unit": ["item", "seed"]},
            {"average_over": ["query", "seed"], "strata": "task", "strata_weight": "equal"},
        ]
    ),
)
def test_the_order_of_rows_and_the_type_of_ids_change_nothing(outcome, seed, as_text, design):
    rows = nested()
    mixed = rows.sample(fraction=1, shuffle=True, seed=seed)
    mixed = mixed.with_columns(pl.col("item", "seed").cast(pl.String if as_text else pl.Float64))
    settings = {"table": design, "inference": {"interval": "percentile", "resamples": 200}}
    assert outcome(mixed, **settings) == outcome(rows, **settings)


def test_units_are_in_numeric_order_for_registered_draws(outcome, long):
    old, new = np.random.default_rng(1).normal(size=(2, 25))
    rows = long(new=new, old=old).with_columns(pl.col("item").cast(pl.String)).reverse()
    gain = outcome(rows, inference={"interval": "percentile", "draws": "numpy", "seed": 7}).contrasts["gain"]
    draws = np.random.default_rng(7).integers(0, 25, size=(10_000, 25))
    assert [gain.low, gain.high] == pytest.approx(
        np.quantile((new - old)[draws].mean(1), [0.025, 0.975]), abs=1e-12
    )
    assert gain.draws_hash


def test_leading_zeros_make_another_id(outcome):
    rows = table("arm item x", ("new", "7", 1), ("new", "8", 2), ("old", "007", 1), ("old", "8", 1))
    with pytest.raises(
        MissingUnitsError, match=r'"new" lacks rows for 1 of 3 units \(item "007"\)'
    ) as refusal:
        outcome(rows)
    assert refusal.value.shared == 1


def test_averaging_goes_level_by_level_after_row_wise_arithmetic(outcome):
    rows = nested().filter((pl.col("seed") == 1) | (pl.col("query") == 0))
    gain = outcome(rows, "mean(new.x ** 2) - mean(old.x ** 2)", table={"average_over": ["query", "seed"]})
    by_seed = rows.group_by("arm", "item", "seed").agg((pl.col("x") ** 2).mean())
    by_arm = dict(by_seed.group_by("arm").agg(pl.mean("x")).iter_rows())
    second = dict(by_seed.filter(seed=2).group_by("arm").agg(pl.mean("x")).iter_rows())
    assert gain.contrasts["gain"].n == 12
    assert gain.contrasts["gain"].means == pytest.approx(by_arm)
    assert gain.contrasts["gain"].effects["seed"]["2"] == pytest.approx(second["new"] - second["old"])


def test_arms_are_compared_after_averaging(outcome):
    rows = table(
        "arm item seed x",
        *[
            (arm, item, seed, x)
            for item in (1, 2)
            for arm, seed, x in [("new", 1, 9), ("new", 2, 0), ("old", 1, 1), ("old", 2, 1)]
        ],
    )
    assert outcome(rows, "mean(new.x > old.x)", table={"average_over": "seed"}).contrasts["gain"].value == 1


def test_arms_may_have_different_seeds_but_may_not_skip_one(outcome):
    rows = nested().filter(query=0)
    apart = rows.with_columns(seed=pl.col("seed") + 10 * (pl.col("arm") == "old"))
    averaged = {"table": {"average_over": "seed"}}
    assert (
        outcome(apart, **averaged).contrasts["gain"].value
        == outcome(rows, **averaged).contrasts["gain"].value
    )
    one_old_seed = rows.filter((pl.col("arm") == "new") | (pl.col("seed") == 1))
    assert outcome(one_old_seed, **averaged).contrasts["gain"].effects["seed"]["2"] is None
    with pytest.raises(MissingUnitsError, match='"new" lacks rows for 1 of 12'):
        outcome(one_old_seed.slice(1), **averaged)


def test_strata_have_their_own_ids_and_weights(outcome):
    rows = table(
        "task item x", ("a", 1, 0), ("a", 2, 2), *[("b", item, 10 + item % 2) for item in range(1, 7)]
    )
    values = {
        weight: outcome(rows, "mean(x)", table={"arm": None, "strata": "task", "strata_weight": weight})
        for weight in ("equal", "size")
    }
    assert values["equal"].contrasts["gain"].value == pytest.approx((1 + 10.5) / 2)
    assert values["size"].contrasts["gain"].value == pytest.approx(65 / 8)
    assert values["size"].contrasts["gain"].n == 8


def test_copies_within_a_cluster_add_no_certainty(outcome, long):
    alone = outcome(long(new=NEW, old=OLD)).contrasts["gain"]
    copied = long(new=np.repeat(NEW, 10), old=np.repeat(OLD, 10)).with_columns(passage=pl.col("item") // 10)
    clustered = outcome(copied, table={"cluster": "passage"}).contrasts["gain"]
    assert (clustered.low, clustered.high, clustered.n) == pytest.approx((alone.low, alone.high, 50))


def test_a_unit_belongs_to_one_cluster(outcome, long):
    with pytest.raises(InputError, match='item "0" is in more than one "passage"'):
        outcome(long(new=NEW, old=OLD).with_columns(passage="arm"), table={"cluster": "passage"})


def test_repeated_rows_name_the_column_that_explains_them(outcome, long):
    with pytest.raises(RepeatedRowsError, match='2 rows for item "0"') as refusal:
        outcome(nested().filter(query=0))
    assert refusal.value.columns == ["seed"]
    with pytest.raises(RepeatedRowsError, match="read twice"):
        outcome(pl.concat([long(new=NEW, old=OLD)] * 2))


def test_equal_ids_must_mean_equal_questions(outcome, long):
    rows = long(new=NEW, old=OLD).with_columns(question_hash=pl.Series(list("abcdeabced")))
    with pytest.raises(DifferentQuestionsError, match="different question for 2 of 5"):
        outcome(rows)


def test_a_blank_score_is_refused_dropped_or_filled(outcome, long):
    rows = long(new=[1, 1, np.nan, 1], old=[0, 1, 1, 0, 1])
    with pytest.raises(
        MissingUnitsError, match=r'lacks rows for 1 of 5.*has no score for 1 of 5.*missing = "drop"'
    ):
        outcome(rows)
    dropped = outcome(rows, table={"missing": "drop"}).contrasts["gain"]
    assert (dropped.value, dropped.n, dropped.dropped) == pytest.approx((2 / 3, 3, 2))
    assert dropped.missing == {"new": 2, "old": 0}
    errors = outcome(rows, "mean(1 - new.x) - mean(1 - old.x) + 1", table={"missing": 0}).contrasts["gain"]
    assert (errors.means["new"], errors.n, errors.dropped) == pytest.approx((2 / 5, 5, 0))


@pytest.mark.parametrize(("crashes", "others"), [(1, ()), (25, ("INCONCLUSIVE",))])
def test_dropping_says_whether_the_worst_filling_changes_the_verdict(outcome, long, crashes, others):
    rows = long(new=[1] * 40, old=[0] * 20 + [1] * (20 + crashes))
    verdict = outcome(rows, table={"missing": "drop"}).verdicts["primary"]
    assert (verdict.label, verdict.worst_filling) == ("SUPERIOR", others)


def test_an_optional_arm_may_be_absent(outcome, long):
    found = outcome(
        long(old=OLD), table={"optional_arms": "new"}, contrast={"base": {"value": "mean(old.x)"}}
    )
    assert found.verdicts["primary"].label == "INCONCLUSIVE"
    assert 'no rows for the arm "new"' in found.verdicts["primary"].cause
    assert found.contrasts["base"].value == 30


def test_a_misspelt_arm_is_pointed_at(outcome, long):
    with pytest.raises(InputError) as refusal:
        outcome(long(shifted=NEW, plain=OLD), "mean(shifed.x) - mean(plain.x)")
    assert str(refusal.value).splitlines() == [
        'contrast.gain.value: there is no arm "shifed"',
        "    mean(shifed.x) - mean(plain.x)",
        '         ^^^^^^ did you mean "shifted"?',
    ]


@pytest.mark.parametrize(
    ("change", "design", "words"),
    [
        (pl.col("x").cast(pl.String).replace("20.0", "n/a"), {}, "holds text, such as 'n/a'"),
        (pl.col("item").replace(2, None), {}, '"item" is blank in 2 of 10 rows'),
        (pl.col("arm").replace("old", None), {}, '"arm" is blank in 5'),
        (pl.concat_list("item"), {}, "cannot serve as an id"),
        (pl.col("x"), {"unit": "items"}, 'did you mean "item"'),
        (pl.col("x"), {"rename": {"x": "xs"}}, 'there is no column "x"'),
        (pl.col("x"), {"rename": {"x": "item"}}, 'already a column "item"'),
        (pl.lit("test").alias("split"), {"where": "split == 'tset'"}, 'did you mean "test"'),
    ],
)
def test_unusable_columns_are_refused_with_the_cause(outcome, long, change, design, words):
    with pytest.raises(InputError, match=words):
        outcome(long(new=NEW, old=OLD).with_columns(change), table=design)


@pytest.mark.parametrize(
    "where", ["seed == 2", "seed == '2'", {"seed": 2}, "seed not in [1]", "seed >= wanted"]
)
@pytest.mark.parametrize("kind", [pl.Int64, pl.String, pl.Float64])
def test_a_filter_reads_ids_as_text_or_numbers(outcome, where, kind):
    rows = nested().filter(query=0)
    found = outcome(rows.with_columns(pl.col("seed").cast(kind)), table={"where": where}, facts={"wanted": 2})
    assert found == outcome(rows.filter(seed=2))


def test_a_blank_differs_from_any_value_in_a_filter(outcome, long):
    rows = long(new=NEW, old=OLD).with_columns(error=pl.when(item=0).then(pl.lit("timeout")))
    assert outcome(rows, table={"where": "error != 'timeout'"}).contrasts["gain"].n == 4


def test_a_dotted_name_in_a_filter_is_one_column(outcome, long):
    rows = long(new=NEW, old=OLD).with_columns(pl.col("item").alias("metadata.level"))
    assert outcome(rows, table={"where": "metadata.level > 1"}).contrasts["gain"].n == 3
    with pytest.raises(InputError, match=r'no column "new\.x"'):
        outcome(rows, table={"where": "new.x > 1"})


def test_each_unit_has_its_difference(plan, long):
    found = unit_differences(plan(), {"results": long(new=NEW, old=OLD).reverse()}, {}, "gain")
    assert found["item"].to_list() == list("01234")
    assert found["difference"].to_list() == pytest.approx(np.subtract(NEW, OLD))
