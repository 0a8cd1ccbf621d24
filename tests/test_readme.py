"""The README's examples on a real leaderboard give what they show."""

import re
from pathlib import Path

import antehoc

README = (Path(__file__).parents[1] / "README.md").read_text()
COMPARING, STOPPING, RANKING = re.findall(r"<!-- not run: the leaderboard.*\n```\w+\n((?s:.*?))```", README)


def test_the_commands_print_those_lines(shared_data, cli, monkeypatch):
    monkeypatch.chdir(shared_data / "leaderboards")
    for command, *lines in map(str.splitlines, (COMPARING, RANKING)):
        printed = " ".join(cli(*command.split()[2:]).out.split())
        assert [line for line in lines if line != "…" and " ".join(line.split()) not in printed] == []


def test_the_loop_stops_there(shared_data, capsys):
    board = antehoc.read_sheet(shared_data / "leaderboards" / "swebench_verified.csv")
    names = re.findall(r"--\w+ (\S+)", COMPARING)
    old, new = (dict(board.select("instance_id", name).iter_rows()) for name in names)
    exec(STOPPING, {"antehoc": antehoc, "old_scores": old, "run_new_system": new.get})
    assert STOPPING.endswith(f"# {capsys.readouterr().out}")
