"""Each public result as Python shows it: in a notebook, a table with its picture; in print, as text."""

from collections.abc import Callable, Iterator
from functools import singledispatch
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console, RenderableType

from antehoc.audit import Audit
from antehoc.comparison import Comparison, ReleaseCheck
from antehoc.errors import counted
from antehoc.gating.calibration import Calibration
from antehoc.ranking import Leaderboard
from antehoc.record.check import Check
from antehoc.record.status import Status
from antehoc.rehearsal.power import Power
from antehoc.report.contrast import ends, missing_sentence, parts_sentence
from antehoc.report.document.blocks import Block, Document, Figure, Group, Listing, Paragraph, Table, Terms
from antehoc.report.document.comparison import comparison_document
from antehoc.report.document.figures.histogram import histogram
from antehoc.report.document.figures.intervals import Row, forest, interval
from antehoc.report.document.gate import gate_document
from antehoc.report.document.html import to_cell
from antehoc.report.document.leaderboard import leaderboard_document
from antehoc.report.document.release import release_document
from antehoc.report.document.saving import Destination, save
from antehoc.report.document.sections import estimates, execution, verdicts
from antehoc.report.document.sections.ranks import rankings
from antehoc.report.interval import Reference
from antehoc.report.numerals import digits, minus, numerals, percent
from antehoc.report.terminal.comparison import render_comparison
from antehoc.report.terminal.leaderboard import render_leaderboard
from antehoc.report.terminal.rehearsal import power_notes, render_power, repeat_lines, size
from antehoc.report.terminal.release import render_release
from antehoc.report.terminal.status import render_audit, render_check, render_status
from antehoc.report.wording import sentence, why_post_hoc
from antehoc.sequential import Sequential
from antehoc.verdict.gate.decision import GateResult
from antehoc.verdict.outcome import Estimate

_VIEWS: dict[type, Callable[[Any], RenderableType]] = {
    Comparison: render_comparison,
    ReleaseCheck: render_release,
    Leaderboard: render_leaderboard,
    Power: render_power,
}


def cell(result: object) -> str:
    return to_cell(document(result))


def printed(result: object) -> str:
    return _as_printed(_VIEWS[type(result)](result)).text


def write(result: object, path: Path) -> Path:
    save(document(result), place := Destination.of(path))
    return place.path


@singledispatch
def document(result: object) -> Document:
    raise TypeError(f"there is no document for a {type(result).__name__}")


document.register(Comparison, comparison_document)
document.register(ReleaseCheck, release_document)
document.register(Leaderboard, leaderboard_document)
document.register(GateResult, gate_document)


@document.register
def _sequential(watch: Sequential) -> Document:
    if watch.stopped:
        return comparison_document(watch.result)
    return Document.of("Sequential", watch.course.summary(), [], {})


@document.register
def _estimate(estimate: Estimate) -> Document:
    value, low, high = map(minus, numerals(estimate))
    spread = f"{low} to {high}" if ends(estimate) else "none" if estimate.cause else "exact"
    headers = ["Estimate", f"{percent(estimate.level)} interval", "Units"]
    blocks: list[Block] = [Table(headers, [[value, spread, f"{estimate.n:,}"]], numeric=[0, 1, 2])]
    if ends(estimate):
        row = Row("", value, estimate.value, ends(estimate))
        blocks.append(
            Figure("interval", interval(row, (low, high), Reference()), estimate.construction or "")
        )
    remarks = (estimate.cause, parts_sentence(estimate, minus), missing_sentence(estimate))
    blocks += [Paragraph(sentence(remark), "note") for remark in remarks if remark]
    return Document.of("Estimate", ", ".join(estimate.aggregates), blocks, {})


@document.register
def _power(found: Power) -> Document:
    needs = sorted([*found.needs, *filter(None, [found.planned])], key=lambda need: need.power)
    rows = [
        [f"{need.power:.0%}", size(need.units, found.seeds), "planned" * (need is found.planned)]
        for need in needs
    ]
    drawn = [Row(f"{need.power:.0%} power", f"{need.units:,}", need.units) for need in needs if need.units]
    blocks: list[Block] = [Table(["Power", "Takes", ""], rows, numeric=[0, 1])]
    blocks += [Figure("units needed", forest("units", drawn, Reference(0)))] if drawn else []
    blocks += [Paragraph(line) for line in repeat_lines(found.repeats)] if found.repeats else []
    blocks += [Paragraph(note, "note") for note in power_notes(found)]
    title = f"To reach {' or '.join(found.labels)} when the true effect is {found.effect:.4g}"
    return Document.of("Power", title, blocks, {})


@document.register
def _calibration(found: Calibration) -> Document:
    tests = {
        "cut-offs alone": found.cutoffs_alone,
        "whole rule": found.backtest,
        "whole rule, each run left out": found.leave_one_out,
    }
    rows = [[name, *(f"{rate:.1%}" for rate in vars(test).values())] for name, test in tests.items()]
    scores = np.array([run.rel_decrease for run in found.runs if run.rel_decrease is not None])
    drawing = histogram("relative improvement", scores, found.cutoffs.passing)
    cutoffs = digits([found.cutoffs.passing, found.cutoffs.warning])
    blocks: list[Block] = [
        Terms(list(zip(("Pass", "Warning"), cutoffs, strict=True))),
        Figure("accepted runs", drawing, "The accepted runs. The dashed line is the cut-off for PASS."),
        Table(["Back-test", "PASS", "PASS or WARNING", "False alarms"], rows, numeric=[1, 2, 3]),
        *(Paragraph(note, "note") for note in found.notes),
    ]
    return Document.of("Calibration", f"Cut-offs from {counted(len(found.runs), 'accepted run')}", blocks, {})


@document.register
def _check(check: Check) -> Document:
    plan, rehearsed = check.plan, check.rehearsal
    rows = [[name, f"{len(cells):,}"] for name, cells in plan.cells.items()]
    rows += [
        [f"files of {name}", ", ".join(table.files)] for name, table in plan.results.items() if table.files
    ]
    blocks: list[Block] = [
        *(Group("notice", [Paragraph(note)], tone="warn") for note in check.notes),
        Table(["Stage", "Cells"], rows, numeric=[1]),
        *(execution.rehearsed_rates(rehearsed) if rehearsed else ()),
    ]
    if rehearsed:
        verdict = next(iter(rehearsed.scenarios[0].rates))
        likeliest = {
            each.name: max(each.rates[verdict].items(), key=lambda pair: pair[1])
            for each in rehearsed.scenarios
        }
        drawn = [Row(f"{name}: {label}", f"{rate:.0%}", rate) for name, (label, rate) in likeliest.items()]
        caption = f'The likeliest outcome of "{verdict}" in each scenario.'
        blocks.append(Figure("rehearsal", forest("chance", drawn, Reference(0)), caption))
    return Document.of(
        "Check · not frozen", plan.title, blocks, {"In full": [_as_printed(render_check(check))]}
    )


@document.register
def _status(status: Status) -> Document:
    printed = _as_printed(
        render_audit(status) if isinstance(status, Audit) else render_status(status, stages=True)
    )
    kind, title = f"Study · {status.state}", status.plan.title if status.plan else ""
    if isinstance(status, Audit):
        kind += f" · trust: {status.trust}" if status.ok else " · audit failed"
    if status.plan is None or not (status.contrasts or status.verdicts):
        return Document.of(kind, title, [printed], {})
    analysed = verdicts.Analysed(status.plan, status.outcome, {}, status.facts)
    opening: list[Block] = [Group("notice", [Paragraph(text)], tone="warn") for text in _cautions(status)]
    if status.state == "decided" and (lead := analysed.lead):
        opening.append(verdicts.finding(analysed, lead, lead))
    opening += [*verdicts.overview(status.verdicts), *rankings(analysed), *estimates.contrasts(analysed)]
    return Document.of(kind, title, opening, {"In full": [printed]})


def _cautions(status: Status) -> Iterator[str]:
    if status.state != "decided":
        yield sentence(": ".join(filter(None, [f"The study is {status.state}", status.reason])))
    if status.post_hoc:
        yield f"Post hoc: {why_post_hoc(status)}."
    if status.results_existed:
        yield "Result files existed before the plan was frozen."
    yield from (f"In doubt: {each}." for each in status.doubts)


def _as_printed(view: RenderableType) -> Listing:
    text = StringIO()
    Console(file=text, width=100, markup=False, emoji=False, color_system=None, force_jupyter=False).print(
        view, crop=False
    )
    return Listing(text.getvalue().rstrip())
