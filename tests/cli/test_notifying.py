import pytest

FAILING = '[[stage]]\nname = "die"\nrun = "sh -c \'echo a private answer; exit 3\'"'
STOPPING = """
[[stage]]
name = "look"
run = "true"
stop = [{ when = "1 > 0", reason = "$(exit) `so` 'be' it" }]
"""


@pytest.mark.parametrize(
    ("before", "code", "state", "news"),
    [
        ("", 0, "decided", "primary is SUPERIOR"),
        (FAILING, 1, "failed", "die failed: exit code 3"),
        (STOPPING, 1, "stopped", "$(exit) `so` 'be' it"),
    ],
)
def test_command_is_told_how_the_run_ended(study, cli, tmp_path, before, code, state, news):
    made = study(before)
    made.freeze()
    command = f'(cat; echo "$ANTEHOC_NEWS"; echo "$ANTEHOC_STATE $ANTEHOC_STUDY") >> "{tmp_path}/told"'
    assert cli("run", made.folder, "--notify", command).code == code
    line = f"study {state}: {news}"
    assert (tmp_path / "told").read_text().splitlines() == [line, line, f"{state} {made.folder}"]


def test_failing_command_changes_nothing(study, cli):
    made = study()
    made.freeze()
    answer = cli("run", made.folder, "--json", "--notify", "exit 7")
    assert (answer.code, answer.json["state"]) == (0, "decided")
    assert "exit code 7" in answer.err
