"""The report of `antehoc gate`."""

from collections.abc import Iterator

from antehoc.errors import counted
from antehoc.report.document.blocks import Block, Document, Group, Paragraph, Quotable, Quote, Table, walk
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
    caveats = {"see the gate's notes": " ".join(result.notes)} if result.notes else {}
    quotable = Quotable(_quotes(result), caveats)
    return Document.of("Convergence gate", title, opening, {"Runs": curves.runs(result)}, quotable)


def _quotes(result: GateResult) -> Iterator[Quote]:
    yield from {
        "decision": result.decision,
        "runs": f"{len(result.runs):,}",
        "failed": f"{result.failed:,}",
    }.items()
    if tables := [block for block in walk(curves.runs(result)) if isinstance(block, Table)]:
        yield (
            "table.runs",
            Table(tables[0].headers, [row for each in tables for row in each.rows], tables[0].numeric),
        )
