from hypothesis import given
from hypothesis import strategies as st

from antehoc.report.interval import WIDTH, Reference, draw_interval
from antehoc.verdict.outcome import Estimate

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.floats(0.0199, 0.0201)


@given(st.lists(numbers, min_size=6, max_size=6, unique=True), st.permutations(range(6)))
def test_the_drawing_keeps_the_order_of_interval_and_margin(values, order):
    (low, value, high), (left, null, right) = (
        sorted(values[at] for at in half) for half in (order[:3], order[3:])
    )
    drawing = draw_interval(Estimate(value, low, high, 9), Reference(null, (left, right)))
    bar, axis, _ = drawing.plain.splitlines()
    columns = [*map(bar.index, "├●┤"), *map(axis.index, "[┿]")]
    placed = sorted(zip([low, value, high, left, null, right], columns, strict=True))
    assert [column for _, column in placed] == sorted(set(columns))
    assert len(axis) == WIDTH


def test_a_plans_own_thresholds_are_marked_and_are_no_margin():
    drawing = draw_interval(Estimate(3, 2, 4, 9), Reference(thresholds=[0, 1, 5]))
    _, axis, labels = drawing.plain.splitlines()
    assert (axis.replace("─", ""), labels.split()) == ("┼┼┼", ["0", "1", "5"])
