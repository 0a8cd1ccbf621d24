import pytest

from antehoc import InputError
from antehoc.inputs.training.choice import Wanted


@pytest.mark.parametrize(
    ("chosen", "others"),
    [
        ("val_loss", ["loss", "val_acc", "test_loss", "test_loss_epoch"]),
        ("Val Loss", ["Train Loss"]),
        ("validLoss", ["trainLoss"]),
        ("Loss/test", ["Loss/train"]),
        ("eval/loss", ["train/loss", "train/train_loss", "eval/runtime"]),
        ("validation_loss", ["best_validation_loss", "val_loss_min", "val_loss_std"]),
        ("val_loss_epoch", ["val_loss_step", "val_loss"]),
        ("val/total_loss", ["val/box_loss", "val/cls_loss"]),
        ("validation/epoch_loss", ["validation/evaluation_loss_vs_iterations"]),
        ("val_losses", ["train_losses"]),
    ],
)
def test_the_held_out_loss_is_found(chosen, others):
    assert Wanted().choose([*others, chosen]) == [chosen]


@pytest.mark.parametrize("name", ["loss", "train_loss", "eval_train_loss", "interval_loss"])
def test_nothing_else_is_taken_for_it(name):
    with pytest.raises(InputError, match=f'"{name}".*--metric'):
        Wanted().choose([name, "lr"])


@pytest.mark.parametrize("metrics", [(), ("val_loss",)])
def test_what_moves_one_way_whatever_is_learned_is_never_offered(metrics):
    with pytest.raises(InputError, match=r"log one$"):
        Wanted(metrics).choose(["best_val_loss"] if not metrics else ["lr", "epoch", "wall_time", "steps"])


def test_several_candidates_are_listed_with_a_pattern_for_all():
    with pytest.raises(InputError, match=r'"val/box_loss", "val/cls_loss".*val/\*_loss'):
        Wanted().choose(["train/box_loss", "val/box_loss", "val/cls_loss"])


def test_higher_is_better_takes_a_score_and_never_a_loss():
    assert Wanted(higher_is_better=True).choose(["val_loss", "acc", "val_acc"]) == ["val_acc"]
    with pytest.raises(InputError, match="held-out score"):
        Wanted(higher_is_better=True).choose(["val_loss"])


def test_a_name_may_differ_in_case_but_a_typo_is_refused():
    assert Wanted(("val_loss",)).choose(["Val Loss"]) == ["Val Loss"]
    with pytest.raises(InputError, match='did you mean "val_loss"'):
        Wanted(("val_los",)).choose(["val_loss"])
