"""The manual's tables, against the committed record."""

from pathlib import Path

import pytest

import antehoc

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/studies/dual-edit.md").read_text(encoding="utf-8").replace("−", "-")


@pytest.fixture(scope="module")
def contrasts():
    return antehoc.Study(ROOT / "examples/dual-edit-local").status().contrasts


@pytest.mark.parametrize("arm", ["A", "B", "C_alloc"])
def test_the_manual_gives_each_local_ratio(contrasts, arm):
    found = contrasts[f"local_{arm}"]
    measured = found.means[arm] / found.means["C"]
    cells = f"{measured / found.value:.2f} | {measured:.2f} | {found.value:.2f}"
    assert f"| {arm} | {cells} | {found.low:.2f} to {found.high:.2f} |" in PAGE


@pytest.mark.parametrize("arm", ["A", "C"])
def test_the_manual_gives_the_loops_in_free_generation(contrasts, arm):
    found = contrasts[f"loops_{arm}"]
    assert f"| {found.means[arm]:.1%} | {100 * found.low:+.1f} to {100 * found.high:+.1f} |" in PAGE
