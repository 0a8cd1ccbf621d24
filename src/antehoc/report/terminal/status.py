"""A study in a terminal: its check, its status, its audit."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from antehoc.errors import counted, listed
from antehoc.plan.budget import duration
from antehoc.record.status import Amendment, StageStatus, Status
from antehoc.report.contrast import ends
from antehoc.report.numerals import numerals
from antehoc.report.terminal.outcome import headline, render_outcome
from antehoc.report.terminal.selection import render_selections
from antehoc.report.terminal.spacing import indented, spaced
from antehoc.report.terminal.underway import render_underway
from antehoc.report.wording import (
    MOST_PROBLEMS,
    SEEN,
    TRUST,
    amendment_lines,
    departures,
    earlier_heading,
    first_few,
    memory,
    why_post_hoc,
)

if TYPE_CHECKING:
    from antehoc.audit import Audit
    from antehoc.record.check import Check
    from antehoc.run.replication import Replication

_MOST_LISTED = 12
_NEXT_STEP = {
    "draft": "Not frozen yet. `antehoc check` rehearses it, and `antehoc freeze` fixes it.",
    "frozen": "Frozen. `antehoc run` runs it.",
    "running": "Running.",
    "unfinished": "Unfinished. `antehoc run` resumes it.",
}


def render_check(check: "Check") -> RenderableType:
    from antehoc.report.terminal.rehearsal import render_rehearsal

    plan = check.plan
    stages = [
        f"{stage.name} ({'gate' if stage.gate else counted(len(plan.cells[stage.name]), noun)})"
        for stage in plan.stages
        for noun in ["choice" if stage.select else "cell"]
    ]
    contents = {
        "Stages": ", ".join(stages) or "none; the results come from elsewhere",
        "Verdicts": ", ".join(plan.verdict) or "none",
        "Facts that stages must report": ", ".join(plan.facts_read()),
        "To be copied into the record": ", ".join(check.copied),
        "To be hashed only": listed(check.hashed, _MOST_LISTED),
    }
    unrehearsed = Text(
        "With a [rehearsal] section, check shows how often each verdict would come out.", "dim"
    )
    return spaced(
        Text(plan.title, "bold"),
        Group(*(Text(f"{heading}: {names}") for heading, names in contents.items() if names)),
        render_rehearsal(check.rehearsal) if check.rehearsal else unrehearsed if plan.verdict else None,
        Group(*(Text(f"Note: {note}", "yellow") for note in check.notes)) if check.notes else None,
        Text(f"digest {check.digest}"),
    )


def render_status(status: Status, *details: RenderableType, stages: bool = False) -> RenderableType:
    """The outcome, with all that a reader must know to read it. `details` come before it."""
    plan, outcome = status.plan, status.outcome
    post_hoc = Text(f"POST HOC: {why_post_hoc(status)}.", "bold yellow")
    return spaced(
        Text(plan.title, "bold") if plan else None,
        _stages(status.stages) if stages and status.stages else None,
        *details,
        *render_selections(status),
        render_underway(status.underway) if status.underway else _state(status),
        post_hoc if status.post_hoc else None,
        render_outcome(outcome, plan) if plan and (outcome.contrasts or outcome.verdicts) else None,
        Group(*(Text(f"In doubt: {each}.", "bold yellow") for each in status.doubts))
        if status.doubts
        else None,
        *_earlier(status),
        *(render_amendment(each, brief=True) for each in status.amendments),
        Group(*notes) if (notes := list(_notes(status))) else None,
        Text(f"digest {status.digest}\nhead   {status.head}", "dim") if status.digest else None,
    )


def render_amendment(amendment: Amendment, brief: bool = False) -> RenderableType:
    label = ", post hoc" if amendment.post_hoc else ""
    heading = f"Amendment {amendment.version - 1}{label}: {amendment.reason}"
    lines = [f"By {amendment.by} on {amendment.time[:10]}, having seen {SEEN[amendment.seen]}."]
    lines += amendment_lines(amendment.changes, amendment.kept, 3 if brief else _MOST_LISTED)
    lines += [f"Dropped: {listed(amendment.dropped, _MOST_LISTED)}"] if amendment.dropped else []
    if not brief:
        rerun = listed(amendment.rerun, _MOST_LISTED)
        lines.append(f"To run again: {rerun}" if rerun else "No finished cell runs again.")
        lines += ["If the change cannot affect them, amend again with --keep STAGE."] if rerun else []
    return Group(Text(heading, "bold"), *(indented(Text(line)) for line in lines))


def render_audit(audit: "Audit") -> RenderableType:
    if not audit.ok:
        shown = [Text(f"✗ {problem}") for problem in first_few(audit.problems, MOST_PROBLEMS, "problem")]
        return Group(Text(f"Audit failed: {counted(len(audit.problems), 'problem')}", "bold red"), *shown)
    return spaced(
        render_status(audit),
        Group(
            Text.assemble(("Audit passed", "bold green"), f". Trust: {audit.trust}."),
            *(indented(Text(line)) for line in (TRUST[audit.trust], *audit.assurances)),
            *(indented(Text(f"Not checked: {line}", "dim")) for line in audit.not_checked),
        ),
    )


def render_replication(replication: "Replication") -> RenderableType:
    table = Table("", "original", "replica", box=None, pad_edge=False)
    both = (replication.original, replication.replica)
    table.add_row("state", *(status.state for status in both))
    for name in {**both[0].verdicts, **both[1].verdicts}:
        table.add_row(
            Text(name), *(Text(each.verdicts[name].label if name in each.verdicts else "") for each in both)
        )
    for name in {**both[0].contrasts, **both[1].contrasts}:
        table.add_row(Text(name), *(_interval(each, name) for each in both))
    verdict = (
        ("The replica agrees.", "bold green") if replication.agrees else ("The replica differs.", "bold red")
    )
    return spaced(render_status(replication.replica), table, Text(*verdict))


def _interval(status: Status, contrast: str) -> str:
    if (estimate := status.contrasts.get(contrast)) is None:
        return ""
    return str(numerals(estimate)) if ends(estimate) else numerals(estimate).value


def _state(status: Status) -> Text | None:
    if status.state in ("stopped", "failed"):
        return Text.assemble((status.state.capitalize(), "bold red"), f": {status.reason}")
    if status.state == "decided":
        return None if status.contrasts or status.verdicts else Text("Finished. The plan has no verdict.")
    return Text(_NEXT_STEP[status.state])


def _stages(stages: Sequence[StageStatus]) -> Table:
    table = Table("stage", "cells", "attempts", "wall", "CPU", "peak memory", box=None, pad_edge=False)
    for stage in stages:
        attempts = f"{stage.attempts:,}" + (f" ({stage.failed:,} failed)" if stage.failed else "")
        table.add_row(stage.name, cells_done(stage), attempts, *resources(stage))
    return table


def cells_done(stage: StageStatus) -> str:
    return "skipped" if stage.skipped else f"{stage.complete:,} of {stage.cells:,}"


def resources(stage: StageStatus) -> list[str]:
    """Wall time, CPU time and peak memory; blank for a stage that ran no process."""
    usage = stage.usage
    used = [duration(usage["wall"]), duration(usage["cpu"]), memory(usage["memory"])]
    return used if usage["wall"] else [""] * len(used)


def _earlier(status: Status) -> Iterator[RenderableType]:
    for earlier in status.earlier:
        lines = [headline(name, decision) for name, decision in earlier.outcome.verdicts.items()]
        lines += [Text(f"Stopped: {earlier.reason}")] if earlier.state == "stopped" else []
        yield Group(Text(earlier_heading(earlier), "bold"), *map(indented, lines))


def _notes(status: Status) -> Iterator[Text]:
    if status.course:
        yield Text(status.course.summary())
    if status.results_existed:
        yield Text(f"{listed(status.results_existed, most=3)} existed before the plan was frozen.", "yellow")
    if status.tried:
        yield Text(f"Drafts had {counted(len(status.tried), 'trial run')}, which showed no score.", "dim")
    if status.plan and status.plan.unpinned:
        yield Text(f"Cells could use {listed(status.plan.unpinned)}, for which nothing vouches.", "yellow")
    yield from map(Text, departures(status))
