import math
from itertools import permutations

import pytest

from antehoc import InputError
from antehoc.studies.shortcut import check_claims, flip_rate

SOURCES = {
    "notice": {"floor": 2, "lift": False},
    "map": {"floor": 2, "rooms": 4},
    "menu": {"rooms": 5, "cafe": math.nan},
}
CLAIMS = [("floor", 2), ("lift", True), ("rooms", 4), ("cafe", True)]


def test_each_claim_gets_its_status_and_sources():
    assert [(claim.status, claim.sources) for claim in check_claims(CLAIMS, SOURCES)] == [
        ("supported", ("map", "notice")),
        ("contradicted", ("notice",)),
        ("disputed", ("map", "menu")),
        ("unknown", ()),
    ]


def test_reordering_the_sources_flips_neither_status_nor_citation():
    def answers(names):
        checked = check_claims(CLAIMS, {name: SOURCES[name] for name in names})
        return [(claim.status, ", ".join(claim.sources)) for claim in checked]

    assert {flip_rate(answers(SOURCES), answers(order)) for order in permutations(SOURCES)} == {0}


def test_claims_may_be_an_iterator():
    assert [claim.statement for claim in check_claims(iter(CLAIMS), SOURCES)] == CLAIMS


def test_without_sources_everything_is_unknown():
    assert {claim.status for claim in check_claims(CLAIMS, {})} == {"unknown"}


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ([("floor", "2")], "both as text or neither"),
        (["It is on floor 2."], "pass judge="),
        ("floor", "list of claims"),
    ],
)
def test_claims_that_cannot_be_compared_are_refused(claims, message):
    with pytest.raises(InputError, match=message):
        check_claims(claims, SOURCES)
