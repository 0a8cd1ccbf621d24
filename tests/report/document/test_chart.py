from xml.etree import ElementTree

import pytest

from antehoc import InputError, chart


def marks(svg, tag):
    return ElementTree.fromstring(svg).findall(f".//{{*}}{tag}")


def test_points_lie_on_the_ticks_that_name_their_values():
    svg = chart({"Loss": {"run": iter([(0, 30), (4, 10), (2, 20)])}}, x="Epochs")
    ticks = {text.text: text for text in marks(svg, "text")}
    dots = marks(svg, "circle")[:3]
    for dot, (x, y) in zip(dots, [("0", "30"), ("4", "10"), ("2", "20")], strict=True):
        assert dot.get("cx") == ticks[x].get("x")
        assert float(dot.get("cy")) + 4 == pytest.approx(float(ticks[y].get("y")))
    first, second, third = (float(dot.get("r")) for dot in dots)
    assert first < second < third


def test_a_name_keeps_its_colour_in_every_panel():
    svg = chart({"one": {"a": [(0, 0)], "b": [(1, 1)]}, "two": {"b": [(1, 1)]}})
    a, b, b_again, *legend = (dot.get("color") for dot in marks(svg, "circle"))
    assert a != b == b_again
    assert legend == [a, b]


def test_ten_lines_have_ten_looks():
    svg = chart({"y": {str(number): [] for number in range(10)}})
    assert len({(tag, mark.get("color")) for tag in ("circle", "rect") for mark in marks(svg, tag)}) == 10


def test_names_stay_text():
    name = "<script>&"
    assert [text.text for text in marks(chart({name: {name: [(0, 0)]}}, x=name), "text")].count(name) == 3


@pytest.mark.parametrize(
    ("lines", "message"),
    [({}, "has 0"), (dict.fromkeys("abcdefghijk", ()), "has 11"), ({"a": [(0, float("nan"))]}, "finite")],
)
def test_what_cannot_be_drawn_is_refused(lines, message):
    with pytest.raises(InputError, match=message):
        chart({"y": lines})
