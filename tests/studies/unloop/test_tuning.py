from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from antehoc.studies.unloop.figure import trade_off
from antehoc.studies.unloop.tuning import Trial, best, climb


def trial(setting, loops=0.0, copied=1.0, method="edited"):
    return Trial(method, setting, loops, circles=loops, repeated=0.5, copied=copied)


@given(st.integers(0, 7))
def test_three_trials_find_the_strongest_of_seven_settings_that_spares_copying(harmless):
    tried = climb(range(7), lambda rung: trial(rung, loops=1 / (1 + rung), copied=rung < harmless), floor=0.9)
    assert len(tried) == 3
    assert best(tried, 0.9).setting == max(0, harmless - 1)


def test_a_stronger_setting_that_loops_more_is_not_chosen():
    assert best([trial(1, loops=0.1), trial(2, loops=0.2)], floor=0.9).setting == 1


def test_a_fall_of_exactly_the_margin_is_allowed():
    assert best([trial(1, loops=0.5), trial(2, copied=57 / 100)], floor=0.62 - 0.05 + 1e-16).setting == 2


def test_the_figure_puts_more_loops_higher_and_more_copying_to_the_right():
    svg = ElementTree.fromstring(trade_off([trial(0, 0.2, 0.9, "base"), trial(1, 0.0, 0.5)]))
    base, edited, *_ = ((float(dot.get("cx")), float(dot.get("cy"))) for dot in svg.findall(".//{*}circle"))
    assert base[0] > edited[0]
    assert base[1] < edited[1]
