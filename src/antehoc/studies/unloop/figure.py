"""The trade-off between loops and copying on the validation split, as an SVG picture."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

from antehoc.studies.unloop.tuning import Trial

_COLOURS = {
    "base": "#000000",
    "edited": "#0072b2",
    "euclidean": "#009e73",
    "repetition_penalty": "#d55e00",
    "no_repeat_ngram_size": "#b05090",
}
_WIDTH, _HEIGHT, _TOP = 290, 220, 40


def trade_off(trials: Sequence[Trial]) -> str:
    """One line for each method, through its settings. The best corner is the lower right."""
    methods = dict.fromkeys(trial.method for trial in trials)
    legend = " ".join(f'<tspan dx="12" fill="{_COLOURS[method]}">● {method}</tspan>' for method in methods)
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 330" style="font: 12px sans-serif">',
        '<rect width="740" height="330" fill="white"/>',
        *_panel(trials, "loops", "Answers that loop, %", left=50),
        *_panel(trials, "circles", "Answers that loop or circle, %", left=420),
        f'<text x="370" y="320" text-anchor="middle">{legend}</text>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _panel(trials: Sequence[Trial], measure: str, title: str, left: int) -> Iterator[str]:
    tallest = max(1, ceil(5 * max(getattr(trial, measure) for trial in trials))) / 5
    bottom = _TOP + _HEIGHT

    def place(trial: Trial) -> tuple[int, int]:
        return round(left + _WIDTH * trial.copied), round(
            bottom - _HEIGHT * getattr(trial, measure) / tallest
        )

    yield f'<text x="{left}" y="{_TOP - 18}" font-weight="bold">{title}</text>'
    yield f'<text x="{left + _WIDTH}" y="{bottom + 34}" text-anchor="end">Drills copied exactly, %</text>'
    for quarter in range(5):
        x, y = left + _WIDTH * quarter // 4, bottom - _HEIGHT * quarter // 4
        yield f'<path d="M{left} {y}h{_WIDTH}M{x} {_TOP}v{_HEIGHT}" stroke="#dddddd"/>'
        yield f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{25 * quarter * tallest:.0f}</text>'
        yield f'<text x="{x}" y="{bottom + 17}" text-anchor="middle">{25 * quarter}</text>'
    for method, group in groupby(trials, lambda trial: trial.method):
        points = [(*place(trial), "" if method == "base" else f"{trial.setting:g}") for trial in group]
        line = " ".join(f"{x},{y}" for x, y, _ in points)
        yield f'<g fill="{_COLOURS[method]}">'
        yield f'<polyline points="{line}" fill="none" stroke="{_COLOURS[method]}"/>'
        for x, y, label in points:
            yield f'<circle cx="{x}" cy="{y}" r="4"/>'
            yield f'<text x="{x + 6}" y="{y - 5}" font-size="10">{label}</text>'
        yield "</g>"
