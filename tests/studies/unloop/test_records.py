"""The manual's tables, against the committed records."""

from pathlib import Path

import pytest

import antehoc

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/studies/unloop.md").read_text(encoding="utf-8").replace("−", "-")


@pytest.mark.parametrize("name", ["unloop", "unloop-gpt2"])
@pytest.mark.parametrize("measure", ["loops", "circles", "copied", "followed", "untaught"])
def test_the_manual_gives_each_recorded_change(name, measure):
    found = antehoc.Study(ROOT / "examples" / name).status().contrasts[measure]
    shares = f"{found.means['base']:.1%} | {found.means['edited']:.1%}"
    assert f"| {found.n} | {shares} | {100 * found.low:+.1f} to {100 * found.high:+.1f} |" in PAGE


@pytest.mark.parametrize("arm", ["base", "edited", "strict_ban", "answer_ngram_size", "dry_allowed_length"])
def test_the_manual_gives_each_remedys_means_over_the_recorded_rows(arm):
    study = antehoc.Study(ROOT / "examples/unloop-remedies")
    page = (ROOT / "docs/studies/unloop-remedies.md").read_text(encoding="utf-8")
    answers = study.rows("baseline_answers").filter(arm=arm)
    assert " | ".join(f"{answers[name].mean():.1%}" for name in ("loops", "circles", "repeated")) in page
    tables = {"copied": "copies", "followed": "patterns", "untaught": "untaught_drills"}
    drills = (f"{study.rows(table).filter(arm=arm)[name].mean():.1%}" for name, table in tables.items())
    assert f"| `{arm}` | {' | '.join(drills)} |" in page
