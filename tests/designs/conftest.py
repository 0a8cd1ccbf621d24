import pytest

from antehoc import Study

PLAN = """
[results]
files = "out/*.csv"
arm = "system"
{results}

[contrast.gain]
value = "{value}"

[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
"""


@pytest.fixture
def audited(tmp_path, cli):
    """Freeze a plan, give it these rows, audit its record, and return its contrast and label."""

    def run(rows, value, results):
        folder = tmp_path / "study"
        folder.mkdir()
        (folder / "plan.toml").write_text(PLAN.format(results=results, value=value))
        study = Study(folder)
        study.freeze()
        (folder / "out").mkdir()
        rows.write_csv(folder / "out" / "rows.csv")
        outcome = study.run(quiet=True).outcome
        (folder / "out" / "rows.csv").unlink()
        assert cli("audit", folder).code == 0
        assert cli("report", folder, "--out", tmp_path / "report.md").code == 0
        return outcome.contrasts["gain"], outcome.verdicts["primary"].label

    return run
