import pytest
import torch

from antehoc import Study
from antehoc.studies.shortcut.digits import Digits


def test_the_tint_colours_the_background_and_spares_the_ink():
    ink = torch.zeros(2, 64)
    ink[:, 0] = 1
    painted = Digits(torch.arange(2), ink, torch.ones(2)).paint(torch.tensor([1.0, -1.0]), 0.5).view(2, 3, 64)
    assert painted[:, :, 0].tolist() == [[1, 1, 1], [1, 1, 1]]
    assert painted[:, :, 1].tolist() == [[0.5, 0, 0], [0, 0, 0.5]]


@pytest.mark.parametrize("agreement", [0, 0.5, 0.95, 1])
def test_tints_agree_with_the_label_at_the_stated_rate(agreement):
    labels = torch.tensor([1.0, -1.0]).repeat(10_000)
    tints = Digits(torch.arange(len(labels)), torch.zeros(len(labels), 64), labels).draw_tints(
        agreement, seed=0
    )
    assert (tints == labels).float().mean().item() == pytest.approx(agreement, abs=0.01)


def test_a_smaller_study_runs_and_its_contrast_agrees_with_group_accuracy(cli, tmp_path):
    study = tmp_path / "s"
    assert cli("init", study, "--from", "shortcut-digits").code == 0
    plan = (study / "plan.toml").read_text("utf-8")
    smaller = {
        "[1, 2, 3, 4, 5]": "[101]",
        "epochs = 30": "epochs = 10",
        "split_seed = 0": "split_seed = 1",
        '["image", "seed"]': '"image"',
    }
    for old, new in smaller.items():
        assert old in plan
        plan = plan.replace(old, new)
    (study / "plan.toml").write_text(plan + "\n[inference]\nresamples = 1000\n", "utf-8")
    assert cli("freeze", study).code == 0
    outcome = cli("run", study, "--json").json

    worst = dict(Study(study).rows("scores").select("arm", "worst_group").iter_rows())
    assert outcome["contrasts"]["worst_group_gain"]["value"] == pytest.approx(
        worst["balanced"] - worst["original"]
    )
    assert outcome["verdicts"]["primary"]["label"] == "SUPERIOR"
    assert cli("audit", study, "--json").json["ok"]
