"""The report of `antehoc rank`."""

from antehoc.ranking import Leaderboard
from antehoc.report.document.blocks import Block, Document, Group, Paragraph
from antehoc.report.document.sections import quotable
from antehoc.report.document.sections.ranks import ranked
from antehoc.report.leaderboard import closing_sentences, subject, top


def leaderboard_document(board: Leaderboard) -> Document:
    opening: list[Block] = [
        Paragraph(" ".join(closing_sentences(board)), "note"),
        *(Group("notice", [Paragraph(note)], tone="warn") for note in board.notes),
        Group("finding", list(ranked(board.metric, board.ranks, top(board)))),
    ]
    sections = {f"{board.by} {name}": ranked(name, each, top(board)) for name, each in board.slices.items()}
    quotes = quotable.leaderboard(board.metric, board.ranks, board.slices, top(board))
    return Document.of("Ranking · exploratory", subject(board), opening, sections, quotes)
