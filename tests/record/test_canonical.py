import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from antehoc.record import canonical


def values(text, integers):
    plain = st.none() | st.booleans() | integers | st.floats(allow_nan=False, allow_infinity=False) | text
    return st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(text, inner), max_leaves=10)


@given(values(st.text(st.characters(codec=None, categories=("L", "Cs", "Cc", "N", "S"))), st.integers()))
@example({"caf\udce9": [2**64, -(2**53), 1e20, "\0=1", "\0dce9"]})
def test_any_value_comes_back_and_is_spelled_the_same(value):
    spelled = canonical.dumps(value)
    assert canonical.loads(spelled) == value
    assert canonical.dumps(canonical.loads(spelled)) == spelled


@given(values(st.text(st.characters(codec="utf-8", min_codepoint=1)), st.integers(1 - 2**53, 2**53 - 1)))
@example([1.0, -0.0, 1e-5, 1e16, {"\U0001f600": 1, "\uff00": 2}])
@example({"a": [0.5, 1e-4, 10.05], "b": "\x7f"})
@example(1.0)
def test_ordinary_value_needs_no_escape(value):
    assert canonical.dumps(value) == rfc8785.dumps(value)
