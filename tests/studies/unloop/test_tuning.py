from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from antehoc.studies.unloop.figure import trade_off
from antehoc.studies.unloop.tuning import Drilled, Trial, best, shortlist


def trial(setting, loops=0.0, copied=1.0, method="edited"):
    return Trial(
        method, setting, loops, circles=loops, repeated=0.5, copied=copied, followed=1.0, untaught=1.0
    )


@given(st.integers(0, 7), st.integers(0, 7), st.integers(0, 7))
def test_the_shortlist_is_the_strongest_that_spare_every_score_of_drills(copies, patterns, untaught):
    ladder = {rung: Drilled(rung < copies, rung < patterns, rung < untaught) for rung in range(7)}
    harmless = min(copies, patterns, untaught)
    assert shortlist(ladder, Drilled(0.9, 0.9, 0.9)) == (
        [harmless - 2, harmless - 1] if harmless > 1 else [0]
    )


def test_a_stronger_setting_that_loops_more_is_not_chosen():
    assert best([trial(1, loops=0.1), trial(2, loops=0.2)]).setting == 1


def test_a_fall_of_exactly_the_margin_is_allowed():
    assert Drilled(57 / 100, 1, 1).reaches(Drilled(0.62 + 1e-16, 1, 1).less(0.05))


def test_a_floor_falls_only_where_the_edit_does_worse():
    assert Drilled(0.5, 0.6, 0.7).lowest(Drilled(0.9, 0.4, 0.7)) == Drilled(0.5, 0.4, 0.7)


def test_the_figure_puts_more_loops_higher_and_more_copying_to_the_right():
    svg = ElementTree.fromstring(trade_off([trial(0, 0.2, 0.9, "base"), trial(1, 0.0, 0.5)]))
    base, edited, *_ = ((float(dot.get("cx")), float(dot.get("cy"))) for dot in svg.findall(".//{*}circle"))
    assert base[0] > edited[0]
    assert base[1] < edited[1]
