import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc.errors import InputError
from antehoc.expression.arithmetic import calculate
from antehoc.expression.condition import truth
from antehoc.expression.parser import literal, parse, quote
from antehoc.expression.tree import Name

numbers = st.integers(1, 9).map(lambda digit: f"{digit}.0")
sums = st.recursive(
    numbers,
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([" + ", " - ", " * "]), inner).map("".join),
        st.tuples(inner, st.just(" / "), numbers).map("".join),
        inner.map("({})".format),
        inner.map("-{}".format),
        inner.map("({}) ** 2 * 1".format),
    ),
    max_leaves=8,
)


@given(sums)
def test_arithmetic_binds_as_in_python(source):
    assert calculate(parse(source), {}) == pytest.approx(eval(source))


@pytest.mark.parametrize(
    ("source", "value"), [("-2 ** 2", -4), ("2 ** -1", 0.5), ("2 ** 3 ** 2", 512), (".5e1", 5)]
)
def test_powers_bind_tighter_than_signs(source, value):
    assert calculate(parse(source), {}) == value


@pytest.mark.parametrize(
    "source",
    [
        "1 < 2 < 3",
        "not 1 < 3 < 2",
        "not 1 > 2 and 2 > 1",
        "1 > 2 and 1 > 2 or 2 > 1",
        "2 in [1, 2]",
        "'a' not in ('b', 'c')",
    ],
)
def test_conditions_bind_as_in_python(source):
    assert truth(parse(source), lookup=None)
    assert not truth(parse(f"not ({source})"), lookup=None)


@pytest.mark.parametrize(
    "source", ["1 / (1 / 0)", "exp(log(0))", "min(1 / 0, 1)", "sqrt(-1) ** 0", "log(-1) > 0"]
)
def test_an_undefined_step_never_turns_into_a_number(source):
    assert math.isnan(calculate(parse(source), {}))


@given(st.text(st.characters(exclude_characters="`")), st.text(st.characters(exclude_characters="`")))
def test_any_name_can_be_quoted(arm, column):
    name = parse(f"{quote(arm)}.{quote(column)}")
    assert (name.owner, name.name) == (arm, column)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_written_number_reads_back_exactly(number):
    assert calculate(parse(literal(number)), {}) == number


def test_an_arm_may_be_in_ordinary_quotes():
    assert parse("'gpt-4.1'.correct") == Name("gpt-4.1", "correct", span=None)


@given(st.text("ab1.,'`()[]+-*/<=! not in or", max_size=20))
def test_any_text_parses_or_is_refused(source):
    try:
        assert parse(source).span.source == source
    except InputError as error:
        assert "^" in str(error)


@pytest.mark.parametrize(
    ("source", "under", "words"),
    [
        ("mean(a.x) = 1", "=", "write =="),
        ("mean(a.x)^2", "^", "write **"),
        ("mean(gpt-4o.x)", "o", "backticks"),
        ("mean(a.x) − 1", "−", "minus sign"),
        ("x == 'open", "'", "never closed"),
        ("a.b.c", ".", "operator"),
        ("1e999", "1e999", "too large"),
    ],
)
def test_carets_stand_under_the_fault(source, under, words):
    with pytest.raises(InputError) as refusal:
        parse(source)
    _, line, carets = str(refusal.value).splitlines()
    start = carets.index("^")
    assert line[start : start + len(carets.split()[0])] == under
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "source",
    ["(" * 500 + "1" + ")" * 500, "-" * 5000 + "1", "1+" * 5000 + "1", "not " * 999 + "x", "x" * 10**6],
)
def test_size_and_depth_are_limited(source):
    with pytest.raises(InputError, match=r"deep|characters") as refusal:
        parse(source)
    assert len(str(refusal.value)) < 300
