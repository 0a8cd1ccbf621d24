"""The report of `antehoc gate`."""

from antehoc.errors import counted
from antehoc.report.document.blocks import Block, Document, Group, Paragraph
from antehoc.report.document.sections import curves
from antehoc.verdict.gate.decision import Decision, GateResult
from antehoc.verdict.gate.rule import Status


def gate_document(result: GateResult) -> Document:
    count = len(result.runs)
    title = "Is this run converging?" if count == 1 else f"Are these {count:,} runs converging?"
    unjudged = " or could not be judged" if result.tally[Status.ERROR] else ""
    reading = f"{result.failed:,} of {counted(count, 'run')} failed{unjudged}."
    if not result.failed:
        reading = "No run failed."
    elif result.decision is Decision.GO:
        reading += " That is within the allowance."
    blocks = [Paragraph(reading, "lead"), *map(Paragraph, result.notes), *curves.panels(result)]
    opening: list[Block] = [Group("finding", blocks, curves.decision(result)), curves.rule(result)]
    return Document.of("Convergence gate", title, opening, {"Runs": curves.runs(result)})
