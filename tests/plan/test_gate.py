import pytest
from pydantic import ValidationError

from antehoc import InputError
from antehoc.plan.gate import Gate


def test_a_resolved_gate_stands_without_its_file(tmp_path):
    (tmp_path / "cutoffs.json").write_text('{"pass": 0.02, "warning": 0.01, "block": 2}')
    frozen = Gate(curves="train", cutoffs="cutoffs.json", block=2).resolved(tmp_path).model_dump(mode="json")
    (tmp_path / "cutoffs.json").unlink()
    rule = Gate.model_validate(frozen).resolved(tmp_path).settings
    assert (rule.cutoffs.passing, rule.cutoffs.warning, rule.block) == (0.02, 0.01, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[]", "need the keys"),
        ('{"pass": NaN, "warning": 0}', "finite"),
        ('{"pass": 0, "warning": 1}', "above"),
    ],
)
def test_a_bad_cutoffs_file_is_named(tmp_path, content, cause):
    (tmp_path / "c.json").write_text(content)
    with pytest.raises(InputError, match=f"c.json.*{cause}"):
        Gate(curves="train", cutoffs="c.json").resolved(tmp_path)


@pytest.mark.parametrize("metric", ["val_acc", "val_dice", "eval/rougeL", "recall", "r2_score"])
def test_a_score_needs_its_direction(metric):
    with pytest.raises(ValidationError, match="higher_is_better"):
        Gate(curves="train", metric=metric)
    assert Gate(curves="train", metric=metric, higher_is_better=True).settings.higher_is_better


@pytest.mark.parametrize("metric", ["dice_loss", "top1_err", "brier_score"])
def test_a_cost_is_judged_as_a_loss(metric):
    assert not Gate(curves="train", metric=metric).settings.higher_is_better
