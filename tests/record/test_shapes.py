import json
from pathlib import Path

import pytest

from antehoc.audit.findings import disagreements
from antehoc.record import shapes
from antehoc.record.snapshot import Snapshot, plan_document

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/audit/records/format-1/record"
FORMAT_1 = [
    ledger.parent
    for folder in ("examples", "tests/audit/records")
    for ledger in sorted((ROOT / folder).glob("*/record/ledger.jsonl"))
    if b'"format":1' in ledger.read_bytes()
]


def _differences(recorded, recomputed):
    return list(disagreements(recorded, shapes.pruned(recomputed, shapes.OUTCOME[1], recorded)))


@pytest.fixture
def outcomes():
    return [json.loads((RELEASED / "v2/outcome.json").read_text()) for _ in range(2)]


@pytest.mark.parametrize("path", [path for record in FORMAT_1 for path in record.glob("v*/frozen.json")])
def test_released_plan_is_spelled_with_the_same_members(path):
    stored = Snapshot.load(lambda _: path.read_bytes(), format=1)
    assert plan_document(stored.plan) == json.loads(path.read_bytes())["plan"]


def test_new_field_does_not_fail_an_old_outcome(outcomes):
    recorded, recomputed = outcomes
    recomputed["outcome"]["contrasts"]["gain"]["new"] = 1
    recomputed["outcome"]["verdicts"]["primary"]["trace"][0]["new"] = 1
    assert _differences(recorded, recomputed) == []


def test_new_field_is_compared_once_it_is_recorded(outcomes):
    recorded, recomputed = outcomes
    recorded["outcome"]["new"], recomputed["outcome"]["new"] = 1, 2
    assert _differences(recorded, recomputed) == ["outcome.new is recorded as 1, but recomputes to 2"]


def test_no_recorded_member_can_be_removed(outcomes):
    recorded, recomputed = outcomes

    def tables(value):
        if isinstance(value, dict):
            yield value
        if isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                yield from tables(part)

    for table in list(tables(recorded)):
        for name in list(table):
            value = table.pop(name)
            assert any(f"{name} was left out" in each for each in _differences(recorded, recomputed))
            table[name] = value
