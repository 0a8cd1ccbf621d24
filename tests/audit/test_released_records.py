"""A record that a released version wrote must audit in every later one, with the same verdicts."""

import subprocess
import sys
from pathlib import Path

import pytest

from antehoc import Study

EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*/record"))
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["antehoc.studies"] = None
import antehoc
found = antehoc.Study(sys.argv[1]).audit()
assert found.ok and found.state in ("decided", "stopped"), (found.state, found.problems)
"""


@pytest.mark.parametrize("record", EXAMPLES, ids=lambda record: record.parent.name)
def test_example_audits_without_pytorch(record):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, record.parent], check=True)


def test_format_1_opens_whole():
    found = Study(Path(__file__).parent / "records/format-1").audit()
    assert (found.problems, found.state, found.post_hoc) == ((), "decided", True)
    assert (found.shrunk, found.openings, found.stages[0].failed) == (("skip extra",), {"test": 1}, 1)
    assert {name: each.label for name, each in found.verdicts.items()} == {
        "primary": "SUPERIOR",
        "robust": "SUPPORTED",
    }
    assert [each.version for each in found.earlier] == [1]
