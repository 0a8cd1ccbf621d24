"""A study's report: audit the record, then say what it holds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from antehoc.audit import Anchors, Audit, audit
from antehoc.errors import InputError, RefusedError, counted
from antehoc.record import evidence
from antehoc.record.gates import judgements
from antehoc.record.ledger import DamagedRecordError
from antehoc.record.paths import StudyPaths
from antehoc.record.secrets import scrub
from antehoc.record.store import Record
from antehoc.report.document.blocks import Block, Bullets, Document, Group, Heading, Line, Paragraph, Span
from antehoc.report.document.saving import SUFFIXES, Destination, format_named, save
from antehoc.report.document.sections import (
    caveats,
    curves,
    estimates,
    execution,
    outputs,
    quotable,
    verdicts,
)
from antehoc.report.document.sections.looks import by_look
from antehoc.report.document.sections.paper import for_a_paper
from antehoc.report.document.sections.ranks import rankings
from antehoc.report.document.sections.rules import how_decided
from antehoc.report.document.sections.selection import tuning
from antehoc.report.document.sections.timeline import timeline
from antehoc.report.wording import MOST_PROBLEMS, first_few, sentence
from antehoc.run.recovery import is_running
from antehoc.verdict.gate.decision import GateResult

_KIND = "Study report"
_UNTITLED = "Untitled study"


@dataclass(frozen=True)
class Written:
    path: Path
    figures: list[Path]
    audit: Audit


def report_study(
    paths: StudyPaths, path: Path, format: str | None, figures: Path | None, anchors: Anchors
) -> Written:
    if not paths.record.is_dir() and paths.plan.is_file():
        raise InputError(f"{paths.plan}: is not frozen, so there is nothing to report; see `antehoc check`")
    default = f"report.{format_named(format or 'html')}"
    path = path / default if path.is_dir() else path
    destination = Destination.of(path, format, figures)

    running, found, record = is_running(paths), audit(paths, anchors), Record(paths)
    with suppress(DamagedRecordError):  # the audit has said so, and what was read still names frozen files
        record.replay()
    if (running and not found.ok) or (found.ok and record.head != found.head):
        raise RefusedError("the study is running, and its record changed while it was read; try again")
    if running and found.state in ("frozen", "unfinished", "failed"):
        found = replace(found, state="running", reason="")
    document = _document(found, record) if found.ok else _failure(found, paths)
    return Written(destination.path, save(document, destination, _protected(record)), found)


def _protected(record: Record) -> set[Path]:
    history = record.history
    names = [name for version in history.versions[-1:] for name in version.snapshot.files]
    names += [name for table in history.tables.values() for name in table.sources]
    ours = (name for name in names if name.lower().endswith(SUFFIXES))
    return {(record.paths.folder / name).resolve() for name in ours if "\0" not in name}


def _failure(found: Audit, paths: StudyPaths) -> Document:
    problems = [scrub(problem, paths.home) for problem in found.problems]
    shown = first_few(problems, MOST_PROBLEMS, "problem")
    reading = "The record does not bear itself out, so this report gives no verdict. The audit found:"
    title: Line = [Span("Audit failed", "bad"), " ", Span(counted(len(problems), "problem"), "quiet")]
    finding = Group("finding", [Paragraph(reading, "lead"), Bullets(shown)], title)
    return Document.of(_KIND, (found.plan and found.plan.title) or _UNTITLED, [finding], {})


def _document(found: Audit, record: Record) -> Document:
    history, plan = record.history, record.history.plan
    analysed = verdicts.Analysed(plan, found.outcome, evidence.tables(record), evidence.facts(record))
    lead = analysed.lead if found.state == "decided" else None
    gates = judgements(record)
    gated = {
        (gate.curves, run.metric)
        for name, result in gates.items()
        if (gate := plan.stage(name).gate)
        for run in result.runs
    }
    held = {name: result for name, result in gates.items() if result.decision == "HOLD"}
    has_ended = found.state in ("decided", "stopped")
    provenance = list(caveats.provenance(found, history))
    sections = {
        "The gate that held": _gates(held),
        "Rules": how_decided(analysed, lead),
        "Tuning": tuning(found),
        "Looks": by_look(analysed, found.course),
        "Units and seeds": estimates.units_and_seeds(analysed),
        "Contrasts": estimates.contrasts(analysed),
        "Gates": _gates({name: result for name, result in gates.items() if name not in held}),
        "Stages’ figures": outputs.stage_figures(record, gated),
        "Facts and tables": outputs.recorded(record, analysed.tables),
        "Rehearsal": execution.rehearsal(record),
        "Stages and budget": execution.stages_and_budget(record, found),
        "Timeline": timeline(history),
        "For a paper": for_a_paper(analysed, provenance, _caption(found, plan.title), found.course)
        if has_ended
        else (),
        "The record": [*caveats.checking(found), *execution.frozen_plan(record)],
    }
    kind = f"{_KIND} · trust: {found.trust}"
    opening = _opening(found, record, analysed, lead)
    return Document.of(kind, plan.title or _UNTITLED, opening, sections, quotable.study(found, analysed))


def _opening(found: Audit, record: Record, analysed: verdicts.Analysed, lead: str | None) -> Iterator[Block]:
    history, plan = record.history, record.history.plan
    if plan.hypothesis:
        yield Paragraph([Span("Hypothesis.", "strong"), f" {plan.hypothesis}"])
    yield from caveats.cautions(found, history, analysed)
    if lead is None and (found.state != "decided" or not found.rankings):
        yield caveats.state(found)
    elif lead is not None:
        remarks = [f'"{lead}", one of {len(plan.verdict)} verdicts'] if len(plan.verdict) > 1 else []
        remarks += ["post hoc"] if found.post_hoc else []
        remarks += ["in doubt"] if found.doubts else []
        yield verdicts.finding(analysed, lead, ", ".join(remarks))
    if found.course:
        yield Paragraph(found.course.summary(), "note")
    yield from caveats.credentials(found, history)
    yield from verdicts.overview({name: each for name, each in found.verdicts.items() if name != lead})
    yield from rankings(analysed)
    yield from caveats.remarks(found, plan.disclosure)


def _gates(gates: dict[str, GateResult]) -> Iterator[Block]:
    for name, result in gates.items():
        yield Heading([f"{name}: ", *curves.decision(result)])
        yield from map(Paragraph, result.notes)
        yield from curves.panels(result)
        yield from curves.runs(result)
        yield curves.rule(result)


def _caption(found: Audit, title: str) -> str:
    caveats = {
        "The plan was amended post hoc.": (amended := any(each.post_hoc for each in found.amendments)),
        "The verdict is post hoc.": found.post_hoc and not amended,
        "Today's checks put the verdict in doubt.": found.doubts,
        "Results existed before the plan was frozen.": found.results_existed,
        "The study stopped early.": found.state == "stopped",
    }
    digest = f"Plan digest {str(found.digest)[:12]}."
    parts = [title and sentence(title), digest, *(text for text, holds in caveats.items() if holds)]
    return " ".join(filter(None, parts))
