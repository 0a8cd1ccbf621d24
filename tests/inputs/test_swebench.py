"""The reports in fixtures/swebench were written by SWE-bench."""

import json
from pathlib import Path

import pytest

from antehoc import InputError, compare, read_rows

OLD, NEW, TROUBLED = (
    Path(__file__).parent / "fixtures" / "swebench" / f"{model}.first.json"
    for model in ("old", "new", "troubled")
)


def test_an_empty_patch_fails_but_an_instance_that_was_not_judged_has_no_score():
    assert read_rows(TROUBLED).select("outcome", "resolved").rows() == [
        *[("resolved", True), ("resolved", True), ("unresolved", False)],
        *[("error", None), ("infra_failure", None), ("incomplete", None)],
        *[("resolved", True), ("empty_patch", False)],
    ]
    with pytest.raises(InputError, match="3 of 8"):
        compare(OLD, TROUBLED)


@pytest.mark.parametrize(("candidate", "options"), [(NEW, []), (TROUBLED, ["--missing", "0"])])
def test_the_difference_is_that_of_the_reports_own_counts(cli, candidate, options):
    before, after = (json.loads(path.read_text())["resolved_instances"] for path in (OLD, candidate))
    (contrast,) = cli("compare", OLD, candidate, *options, "--json").json["contrasts"]
    assert (contrast["n"], contrast["value"]) == (8, (after - before) / 8)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"resolved_instances": 7}, "counts 7 resolved instances, but lists 5"),
        ({"total_instances": 9}, "8 of 9"),
    ],
)
def test_a_report_that_disagrees_with_itself_is_refused(tmp_path, change, cause):
    (tmp_path / "edited.json").write_text(json.dumps(json.loads(NEW.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        compare(OLD, tmp_path / "edited.json")
