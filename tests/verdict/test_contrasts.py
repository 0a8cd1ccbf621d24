import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from antehoc.errors import InputError
from antehoc.verdict.decision import decide
from antehoc.verdict.outcome import Outcome

OLD, NEW = np.random.default_rng(0).lognormal(size=(2, 40))
METHODS = ["calibrated", "bca", "percentile"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("median(new.x) - median(old.x)", np.median(NEW) - np.median(OLD)),
        ("iqm(new.x)", stats.trim_mean(NEW, 0.25)),
        ("quantile(new.x - old.x, 0.3)", np.quantile(NEW - OLD, 0.3)),
        ("sqrt(var(new.x))", NEW.std(ddof=1)),
        ("corr(new.x, log(old.x))", stats.pearsonr(NEW, np.log(OLD)).statistic),
        ("worst(new.x, group)", min(NEW[::2].mean(), NEW[1::2].mean())),
        ("mean(new.x * (group == 'odd'))", NEW[1::2].mean() / 2),
        ("mean(max(new.x, old.x, 1))", np.maximum(np.maximum(NEW, OLD), 1).mean()),
        ("mean(new.x * (new.x >= cut)) / mean(new.x >= cut) / scale", NEW[NEW >= 0.9].mean() / 2),
    ],
)
def test_every_aggregate_agrees_with_numpy(outcome, long, value, expected):
    rows = long(new=NEW, old=OLD).with_columns(group=pl.Series(["even", "odd"] * 40))
    gain = outcome(rows, value, facts={"cut": 0.9, "scale": 2}, inference={"resamples": 500}).contrasts[
        "gain"
    ]
    assert gain.value == pytest.approx(expected)
    assert gain.low < gain.value < gain.high


def test_an_exponentiated_contrast_has_the_exponentiated_interval(outcome, long):
    r = {"r": {"value": "log(mean(new.x) / mean(old.x))"}}
    found = outcome(long(new=NEW, old=OLD), "exp(r)", contrast=r, inference={"interval": "bca"}).contrasts
    assert [found["gain"].low, found["gain"].high] == pytest.approx(
        np.exp([found["r"].low, found["r"].high]), rel=1e-14
    )


def test_an_exact_table_has_no_sampling_error(outcome):
    rows = pl.DataFrame(
        {"p": [0.6, 0.3, 0.1], "correct": [True, False, False], "confidence": [0.95, 0.92, 0.6]}
    )
    exact = {"arm": None, "unit": [], "exact": True, "weight": "p"}
    risk = "mean((1 - correct) * (confidence >= {0})) / mean(confidence >= {0})"
    found = outcome(
        rows, risk.format(0.9), table=exact, contrast={"none": {"value": risk.format(0.99)}}
    ).contrasts
    assert found["gain"].low == found["gain"].high == found["gain"].value == pytest.approx(1 / 3)
    assert found["none"].value is None
    assert found["none"].cause == "the denominator mean(confidence >= 0.99) is zero"


def test_arms_of_an_exact_table_may_be_different_populations(outcome, long):
    rows = long(new=[1, 0], old=[1, 0]).with_columns(p=pl.Series([1, 3, 9, 1]))
    gain = outcome(rows, table={"exact": True, "weight": "p"}).contrasts["gain"]
    assert (gain.low, gain.high) == pytest.approx((0.25 - 0.9, 0.25 - 0.9))


def test_robustness_figures_follow_their_definitions(outcome, long):
    gain = outcome(long(new=[8, 1, 1, -1e-9, -2], old=[0] * 5)).contrasts["gain"]
    assert (gain.not_worse, gain.worst_leave_one_out, gain.top_share) == pytest.approx(
        (0.8, 0, 0.8), abs=1e-9
    )


def test_a_simultaneous_family_widens_only_the_intervals_that_make_claims(outcome, long):
    same = {"value": "mean(new.x) - mean(old.x)"}
    second = {"second": {"preset": "equivalence", "on": "other", "better": "higher"}}
    settings = {"contrast": {"other": same, "shown": same}, "verdict": second, "family": "simultaneous"}
    found = outcome(long(new=NEW, old=OLD), **settings).contrasts
    assert [found[name].level for name in ("gain", "other", "shown")] == pytest.approx([0.975, 0.975, 0.95])
    assert found["gain"].low < found["shown"].low


def test_an_absent_table_leaves_its_cause(plan):
    found = decide(plan(), {}, {}, absent={"results": "its stage was skipped"})
    assert found.verdicts["primary"].cause == "gain is undefined: its stage was skipped"


@pytest.mark.parametrize("interval", METHODS)
class TestDegenerateData:
    @pytest.fixture
    def judged(self, outcome, long, interval):
        def build(new, old, *value, margin=None):
            settings = {"primary": {"margin": margin}, "inference": {"interval": interval, "resamples": 2000}}
            found = outcome(long(new=new, old=old), *value, **settings)
            assert Outcome.from_json(json.loads(json.dumps(found.to_json(), allow_nan=False))) == found
            return found.contrasts["gain"], found.verdicts["primary"].label

        return build

    def test_a_steady_gain_on_spread_out_scores_is_clear(self, judged):
        assert judged([11, 21.5, 30.5, 41, 51.2], [10, 20, 30, 40, 50])[1] == "SUPERIOR"

    @pytest.mark.parametrize("scores", [[0] * 10, [1, 0] * 5, [3.5] * 10, np.linspace(0, 5, 10)])
    def test_ten_agreements_do_not_show_equivalence(self, judged, scores):
        gain, label = judged(scores, scores, margin=0.05)
        assert (gain.value, label) == (0, "INCONCLUSIVE")
        assert gain.cause or gain.high > 0.05

    def test_tied_medians_are_not_certain(self, judged):
        gain, label = judged(
            [1] * 17 + [0, 2, 3], [1] * 18 + [0, 0], "median(new.x) - median(old.x)", margin=0.1
        )
        assert label == "INCONCLUSIVE"
        assert gain.cause or gain.high > 0.1

    @pytest.mark.parametrize(("new", "old"), [([2], [1]), ([2, 4], [1, 1])])
    def test_one_or_two_units_name_no_winner(self, judged, new, old):
        assert judged(new, old)[1] == "INCONCLUSIVE"

    @pytest.mark.parametrize(
        ("old", "value", "words"),
        [
            ([0] * 6, "mean(new.x) / mean(old.x)", "the denominator mean(old.x) is zero"),
            ([3, -2, 1, -1, 2, -2], "mean(new.x) / mean(old.x)", "sign"),
            ([3, -2, 1, -1, 2, -2], "log(mean(new.x) / mean(old.x) ** 2)", "sign"),
            ([-1, -2, -1, -1, -2, -3], "log(mean(new.x) / mean(old.x))", "no logarithm"),
            ([1, 2, 0, 1, 2, 3], "mean(new.x / old.x)", "not a finite number for 1 of 6 units"),
            ([1, 2, np.inf, 1, 2, 3], "mean(new.x) - mean(old.x)", "not a finite number for 1 of 6 units"),
        ],
    )
    def test_an_undefined_contrast_names_its_cause(self, judged, old, value, words):
        gain, label = judged([5, 6, 7, 5, 6, 8], old, value)
        assert (gain.low, label) == (None, "INCONCLUSIVE")
        assert words in gain.cause

    @pytest.mark.parametrize(("scale", "offset"), [(1e-300, 0), (1e300, 0), (1, 1e12)])
    def test_scale_and_offset_do_not_matter(self, judged, scale, offset):
        old = np.arange(12.0)
        new = old + np.tile([1, 2, 0, 1], 3)
        plain, (gain, label) = judged(new, old)[0], judged(new * scale + offset, old * scale + offset)
        assert label == "SUPERIOR"
        assert np.divide([gain.low, gain.high], scale) == pytest.approx([plain.low, plain.high], rel=1e-6)


scores = st.sampled_from([0, 1, 1, -1, 0.5, 1e-300, 1e12, 1e308, np.inf])


@given(
    st.lists(st.tuples(scores, scores), min_size=1, max_size=8),
    st.sampled_from(
        ["mean(new.x) - mean(old.x)", "exp(mean(new.x) / var(old.x))", "corr(new.x, old.x)", "iqm(new.x)"]
    ),
    st.sampled_from(METHODS),
)
@pytest.mark.filterwarnings("error")
def test_any_scores_give_an_interval_with_width_or_a_cause(outcome, long, pairs, value, interval):
    new, old = zip(*pairs, strict=True)
    found = outcome(long(new=new, old=old), value, inference={"interval": interval, "resamples": 200})
    gain = found.contrasts["gain"]
    json.dumps(found.to_json(), allow_nan=False)
    assert gain.low < gain.high if gain.cause is None else found.verdicts["primary"].label == "INCONCLUSIVE"


@pytest.mark.parametrize("preset", ["equivalence", "non_inferiority"])
def test_a_margin_that_covers_every_result_is_refused(outcome, long, preset):
    rows, primary = long(new=[1, 0, 1, 1], old=[0, 0, 1, 0]), {"preset": preset, "margin": 2}
    with pytest.raises(InputError, match=r"verdict.primary.margin: .* are 0.02"):
        outcome(rows, primary=primary)
    assert outcome(rows, "100 * (mean(new.x) - mean(old.x))", primary=primary).contrasts["gain"].value == 50


def test_an_arm_less_itself_is_named_as_the_fault(plan, long):
    analysis = plan("mean(new.x) - mean(new.x)", primary={"null": None, "margin": 0.02})
    with pytest.raises(InputError, match="is 0 whatever the scores; is an arm named twice"):
        decide(analysis, {"results": long(new=[0, 1, 1, 0], old=[1, 1, 0, 0])}, {})
