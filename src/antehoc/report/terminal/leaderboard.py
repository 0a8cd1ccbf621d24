"""What `rank` found, for the terminal. The overall ranking comes last, where the eye lands."""

from rich.console import Group, RenderableType
from rich.text import Text

from antehoc.errors import counted
from antehoc.ranking import Leaderboard
from antehoc.report.leaderboard import closing_sentences, subject, top
from antehoc.report.terminal.ranking import render_ranks
from antehoc.report.terminal.spacing import spaced


def render_leaderboard(board: Leaderboard) -> RenderableType:
    titled = {f"{board.by} {name}, {counted(each.n, 'unit')}": each for name, each in board.slices.items()}
    tables = (
        render_ranks(title, ranks, top(board))
        for title, ranks in (*titled.items(), (subject(board), board.ranks))
    )
    notes = (Text(note, "yellow", overflow="ignore") for note in board.notes)
    return spaced(*tables, Group(*notes, *(Text(line, "dim") for line in closing_sentences(board))))
