from dataclasses import replace

import polars as pl
from rich.console import Console

from antehoc.plan.analysis import Analysis
from antehoc.rehearsal.scenarios import rehearse
from antehoc.report.terminal.outcome import render_outcome
from antehoc.report.terminal.rehearsal import render_rehearsal
from antehoc.verdict.decision import decide

ANALYSIS = {
    "results": {"arm": "arm", "unit": "item", "missing": "drop", "optional_arms": "gone"},
    "contrast": {
        "gain": {"value": "mean(`[bold]new`.x) - mean(old.x)"},
        "lost": {"value": "mean(gone.x)", "about": "An arm that never ran."},
    },
    "verdict": {
        "[red]primary": {
            "preset": "equivalence",
            "on": "gain",
            "better": "higher",
            "margin": 0.5,
            "next": {"SUPERIOR": "Ship [it]."},
        }
    },
    "rehearsal": {"units": 5, "effect": 0.1, "sd": 1, "simulations": 20},
}


def printed(renderable):
    console = Console(width=80, color_system=None)
    with console.capture() as captured:
        console.print(renderable)
    assert all(len(line) <= 80 for line in captured.get().splitlines())
    return " ".join(captured.get().split())


def test_the_verdict_is_told_with_all_that_qualifies_it():
    scores = [11, 21.5, 30.5, 41, 51.2, None, 10, 20, 30, 40, 50, 45]
    rows = pl.DataFrame(
        {
            "arm": ["[bold]new"] * 6 + ["old"] * 6,
            "item": [*range(6)] * 2,
            "x": pl.Series(scores, strict=False),
        }
    )
    analysis = Analysis.model_validate(ANALYSIS)
    text = printed(render_outcome(decide(analysis, {"results": rows}), analysis))
    for words in (
        "[red]primary: SUPERIOR (substantial)",
        "Next: Ship [it].",
        "their scores could make it INCONCLUSIVE",
        "gain = 1.04, 95% interval",
        "-0.5 0 0.5",
        "Means: [bold]new 31.0, old 30.0",
        "Missing: 1 from [bold]new, 0 from old; 1 dropped",
        'Descriptive (no verdict reads these) lost is undefined: there are no rows for the arm "gone"',
    ):
        assert words in text


def test_a_contrast_whose_verdict_was_never_reached_is_not_called_descriptive():
    rows = pl.DataFrame({"arm": ["[bold]new"] * 2 + ["old"] * 2, "item": [0, 1] * 2, "x": [2.0, 4, 1, 2]})
    analysis = Analysis.model_validate(ANALYSIS)
    stopped = replace(decide(analysis, {"results": rows}), verdicts={})
    unjudged, descriptive = printed(render_outcome(stopped, analysis)).split("Descriptive")
    assert unjudged.startswith("Measured, but not judged")
    assert ("gain =" in unjudged, "gain" in descriptive) == (True, False)


def test_the_rehearsal_shows_its_scenarios_and_its_own_error():
    text = printed(render_rehearsal(rehearse(Analysis.model_validate(ANALYSIS))))
    assert "no difference at the margin as expected true gain 0 0.5 0.1 [red]primary" in text
    assert "at most 11 points" in text
    assert "Warning:" in text
