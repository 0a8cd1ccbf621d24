from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc.report.document.figures.curves import Trace, height_scale, panel
from antehoc.report.document.figures.drawing import Box, Curve, Dot, Label, Stroke
from antehoc.report.document.figures.histogram import histogram
from antehoc.report.document.figures.intervals import Row, interval
from antehoc.report.document.figures.scale import Scale, axis
from antehoc.report.interval import Reference

finite = st.floats(allow_nan=False, allow_infinity=False)


def marks(drawing, kind, ink=None):
    return [mark for mark in drawing.marks if isinstance(mark, kind) and ink in (None, mark.ink)]


def test_an_interval_is_drawn_to_scale_against_its_margin():
    drawing = interval(Row("gain", "3", 3, (1, 6), "good"), ("1", "6"), Reference(0, (-2, 2), "lower"))
    (band,), (dot,), bar = marks(drawing, Box), marks(drawing, Dot), marks(drawing, Stroke, "good")[0]
    numbers = [-2 + 4 * (x - band.left) / (band.right - band.left) for x in (bar.x1, dot.x, bar.x2)]
    assert numbers == pytest.approx([1, 3, 6])
    assert {(0, "← better"), (1, "worse →")} <= {(label.x, label.text) for label in marks(drawing, Label)}


def test_half_and_double_are_equally_far_from_a_ratio_of_one():
    drawing = interval(Row("ratio", "1", 1, (0.5, 2), "good"), ("0.5", "2"), Reference(1))
    bar = marks(drawing, Stroke, "good")[0]
    assert marks(drawing, Dot)[0].x == pytest.approx((bar.x1 + bar.x2) / 2)


@given(st.lists(finite, min_size=1, max_size=4), st.booleans())
def test_every_tick_is_on_the_axis_and_says_its_own_number(numbers, log):
    scale = Scale.around(numbers, 0.1, log)
    ticks = scale.ticks()
    assert len(ticks) <= 5
    for number, text in ticks.items():
        assert 0 <= scale(number) <= 1
        assert float(text.replace("−", "-").replace(",", "")) == pytest.approx(number, rel=1e-5, abs=1e-320)
    assert all(scale(a) <= scale(b) for a, b in pairwise(sorted(numbers)))


def test_an_axis_with_little_room_has_fewer_ticks():
    def texts(gutters):
        return [mark.text for mark in axis(Scale(-0.0055, 0.003), 0, gutters) if isinstance(mark, Label)]

    assert texts(0) == ["−0.004", "−0.002", "0", "0.002"]
    assert texts(170) == ["−0.005", "0"]


def test_a_few_distinct_differences_each_get_a_bar_with_its_count():
    drawing = histogram("gain", np.array([-1.0] * 3 + [0.0] * 1990 + [1.0] * 7), 0)
    counts = {round(label.x, 2): label.text for label in marks(drawing, Label) if label.y < 130}
    assert counts == {0.06: "3", 0.5: "1,990", 0.94: "7"}


@given(st.lists(finite, min_size=2, max_size=80))
def test_any_differences_give_bars_inside_the_plot(values):
    bars = marks(histogram("gain", np.array(values), 0), Box)
    assert 1 <= len(bars) <= 41
    assert all(0 <= bar.left < bar.right <= 1 and 0 <= bar.top < bar.bottom for bar in bars)


def test_a_long_curve_is_thinned_but_keeps_its_one_spike():
    values = np.ones(100_000)
    values[61_234] = 5
    traces = [Trace(np.arange(100_000.0), values)]
    (curve,) = marks(panel("loss", "step", traces, height_scale(traces)), Curve)
    assert len(curve.points) < 200
    assert min(curve.points, key=lambda point: point[1])[0] == pytest.approx(0.02 + 0.96 * 0.61234, abs=1e-4)


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_any_curve_is_drawn_with_finite_points(values):
    traces = [Trace(np.arange(float(len(values))), np.array(values))]
    drawing = panel("loss", "step", traces, height_scale(traces))
    assert all(np.isfinite(curve.points).all() for curve in marks(drawing, Curve))
    assert bool(marks(drawing, Label, "bad")) == (not np.isfinite(values).all())
