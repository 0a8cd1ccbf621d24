import pytest

from antehoc.errors import InputError
from antehoc.expression.condition import parse_filter
from antehoc.pairing.rowwise import with_facts


def test_an_undefined_fact_in_a_filter_is_named():
    with pytest.raises(InputError, match='the fact "cutoff" is undefined'):
        with_facts(parse_filter("length > cutoff"), ["length"], {"cutoff": None})
