"""Draw the figures of docs/studies/shortcut.md from the two committed records. Needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from antehoc import Study
from antehoc.studies.shortcut import risk_coverage

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
COLOURS = {"original": "#d55e00", "balanced": "#0072b2"}
STYLES = {"same": "-", "reversed": "--"}
plt.rcParams |= {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
}


def exact():
    study = Study(EXAMPLES / "shortcut")
    figure, (accuracy, risk, features) = plt.subplots(1, 3, figsize=(10, 3), paths="constrained")
    for model, colour in COLOURS.items():
        scores = study.rows("scores").filter(model=model)
        accuracy.plot(scores["environment"], scores["accuracy"], "o-", color=colour, label=model)
    accuracy.set(title="Accuracy", xlabel="background in the test", ylim=(0, 1))
    for environment, style in STYLES.items():
        states = study.rows("states").filter(model="original", environment=environment)
        curve = risk_coverage(states["correct"], states["confidence"], weights=states["weight"])
        risk.plot(
            curve.coverage,
            curve.risk,
            f"o{style}",
            color=COLOURS["original"],
            label=f"{environment} background",
        )
    risk.set(title="Risk of the original model", xlabel="coverage", xlim=(0, 1.05), ylim=(0, 1))
    errors = study.rows("superposition")
    features.loglog(
        errors["p"], errors["shared_error"], "o-", color="#009e73", label="three features in a plane"
    )
    features.loglog(errors["p"], errors["dropped_error"], "o-", color="grey", label="one feature dropped")
    features.set(title="Squared error of superposition", xlabel="how often a feature is on")
    save(figure, "shortcut-exact.png")


def digits():
    study = Study(EXAMPLES / "shortcut-digits")
    figure, (worst, risk, units) = plt.subplots(1, 3, figsize=(10, 3), paths="constrained")
    for arm, colour in COLOURS.items():
        scores = study.rows("scores").filter(arm=arm, environment="same")
        worst.plot(scores["seed"], scores["worst_group"], "o", color=colour, label=arm)
        for environment, style in STYLES.items():
            points = study.rows("selective").filter(arm=arm, environment=environment)
            means = points.drop("arm", "environment").group_by("threshold", maintain_order=True).mean()
            risk.plot(
                means["coverage"],
                means["risk"],
                f".{style}",
                color=colour,
                label=f"{arm}, {environment} tint",
            )
    worst.set(title="Worst-group accuracy", xlabel="seed", xticks=scores["seed"], ylim=(0, 1))
    risk.set(title="Risk, mean over seeds", xlabel="coverage", ylim=(0, 0.8))
    for number, rows in enumerate(study.rows("units").partition_by("seed")):
        recovery = rows.sort("validation_recovery", descending=True)["test_recovery"]
        label = None if number else "original, a line per seed"
        units.plot(np.arange(1, len(recovery) + 1), recovery, color=COLOURS["original"], lw=0.8, label=label)
    units.axvspan(0.5, rows["chosen"].sum() + 0.5, color="0.9", label="chosen units")
    units.set(title="Recovery by one unit, on test images", xlabel="rank on validation images")
    save(figure, "shortcut-digits.png")


def save(figure, name):
    for axes in figure.axes:
        axes.legend()
    figure.savefig(HERE / name, dpi=130)


if __name__ == "__main__":
    exact()
    digits()
