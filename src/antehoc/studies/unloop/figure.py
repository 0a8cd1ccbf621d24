"""The trade-off between loops and copying on the validation split, as an SVG picture."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil, floor

from antehoc.studies.unloop.tuning import Trial

_COLOURS = {
    "base": "#000000",
    "edited": "#0072b2",
    "euclidean": "#009e73",
    "repetition_penalty": "#d55e00",
    "no_repeat_ngram_size": "#b05090",
    "answer_ngram_size": "#8f5b00",
    "dry_allowed_length": "#5f6670",
}
_WIDTH, _HEIGHT, _TOP = 290, 220, 40


def trade_off(trials: Sequence[Trial]) -> str:
    """One line for each method, with larger dots for stronger settings. The lower right is best."""
    methods = dict.fromkeys(trial.method for trial in trials)
    legend = (
        f'<text x="{50 + 170 * (place % 4)}" y="{318 + 18 * (place // 4)}" fill="{_COLOURS[method]}">'
        f"● {method}</text>"
        for place, method in enumerate(methods)
    )
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 348" style="font: 12px sans-serif">',
        '<rect width="740" height="348" fill="white"/>',
        *_panel(trials, "loops", "Exact loops, %", left=50),
        *_panel(trials, "circles", "Exact or loose loops, %", left=420),
        *legend,
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _panel(trials: Sequence[Trial], measure: str, title: str, left: int) -> Iterator[str]:
    # The axes span whole fifths, so that their quarters are round percentages.
    tallest = max(1, ceil(5 * max(getattr(trial, measure) for trial in trials))) / 5
    least = min(4, floor(5 * min(trial.copied for trial in trials))) / 5
    bottom = _TOP + _HEIGHT

    def place(trial: Trial) -> tuple[int, int]:
        across, up = (trial.copied - least) / (1 - least), getattr(trial, measure) / tallest
        return round(left + _WIDTH * across), round(bottom - _HEIGHT * up)

    yield f'<text x="{left}" y="{_TOP - 18}" font-weight="bold">{title}</text>'
    yield f'<text x="{left + _WIDTH}" y="{bottom + 34}" text-anchor="end">Drills copied exactly, %</text>'
    for quarter in range(5):
        x, y = left + _WIDTH * quarter // 4, bottom - _HEIGHT * quarter // 4
        copied = 100 * least + 25 * quarter * (1 - least)
        yield f'<path d="M{left} {y}h{_WIDTH}M{x} {_TOP}v{_HEIGHT}" stroke="#dddddd"/>'
        yield f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{25 * quarter * tallest:.0f}</text>'
        yield f'<text x="{x}" y="{bottom + 17}" text-anchor="middle">{copied:.0f}</text>'
    for method, group in groupby(trials, lambda trial: trial.method):
        points = [(*place(trial), trial.setting) for trial in group]
        line = " ".join(f"{x},{y}" for x, y, _ in points)
        yield f'<g fill="{_COLOURS[method]}">'
        yield f'<polyline points="{line}" fill="none" stroke="{_COLOURS[method]}"/>'
        for rung, (x, y, setting) in enumerate(points):
            yield f'<circle cx="{x}" cy="{y}" r="{3 + rung}"><title>{method} {setting:g}</title></circle>'
        yield "</g>"
