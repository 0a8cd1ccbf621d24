"""What `rank` found, in words. The terminal and the written report share these."""

from collections.abc import Iterator

from antehoc.errors import counted
from antehoc.ranking import Leaderboard
from antehoc.report.terminal.comparison import design_sentence
from antehoc.report.wording import EXPLORATORY


def top(board: Leaderboard) -> str:
    """The word for the first rank."""
    return "best" if board.better else "highest"


def subject(board: Leaderboard) -> str:
    noun = "vote" if board.design is None else "paired unit" if board.design.paired else "unpaired unit"
    units = counted(board.ranks.n, noun)
    direction = f"; {board.better} is better" if board.better else ""
    return f"{len(board):,} systems by {board.metric} on {units}{direction}"


def closing_sentences(board: Leaderboard) -> Iterator[str]:
    if board.design:
        yield design_sentence(board.design)
    else:
        yield "A system is preferred to another in the ratio of their strengths; a tie is half a win."
        yield (
            f"Votes that share a {board.cluster} count as one cluster."
            if board.cluster
            else "Votes are taken as independent."
        )
    yield EXPLORATORY
