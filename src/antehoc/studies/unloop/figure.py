"""The trade-off between loops and the drills on the validation split, as an SVG picture."""

from collections.abc import Sequence

from antehoc import chart
from antehoc.studies.unloop.tuning import Trial

_MEASURES = {"Exact loops, %": "loops", "Exact or loose loops, %": "circles"}


def trade_off(trials: Sequence[Trial]) -> str:
    """One line for each method, with larger dots for stronger settings. The lower right is best."""
    panels: dict[str, dict[str, list[tuple[float, float]]]] = {title: {} for title in _MEASURES}
    for title, measure in _MEASURES.items():
        for trial in trials:
            line = panels[title].setdefault(trial.method, [])
            line.append((50 * (trial.copied + trial.followed), 100 * getattr(trial, measure)))
    return chart(panels, x="Drills passed, %")
