"""All that a reader must know before believing a study's verdict."""

import re
from collections.abc import Iterator
from dataclasses import replace

from antehoc.audit import Audit
from antehoc.errors import counted, listed
from antehoc.record.history import History
from antehoc.record.status import Earlier
from antehoc.report.choices import rule_sentences
from antehoc.report.contrast import ends
from antehoc.report.document.blocks import (
    Block,
    Group,
    Line,
    Listing,
    Paragraph,
    Span,
    Table,
    Terms,
    aside,
    code,
)
from antehoc.report.document.sections.verdicts import Analysed, label
from antehoc.report.wording import (
    SEEN,
    TRUST,
    departures,
    earlier_heading,
    full_label,
    sentence,
    times,
    why_post_hoc,
)

_MOST_NAMED = 20
_STATES = {
    "frozen": Span("Not run yet", "plain"),
    "running": Span("Running", "plain"),
    "unfinished": Span("Unfinished", "warn"),
    "failed": Span("Failed", "bad"),
    "stopped": Span("Stopped", "bad"),
    "decided": Span("Finished", "plain"),
}


def state(audit: Audit) -> Group:
    """What stands in the place of a verdict, or above those that a stopped study had reached."""
    stages = [stage for stage in audit.stages if not stage.skipped]
    done, cells = sum(stage.complete for stage in stages), sum(stage.cells for stage in stages)
    # After an amendment, the new version has not run though cells may stand.
    title = _STATES["unfinished" if audit.state == "frozen" and done else audit.state]
    if audit.state == "decided":
        return Group("finding", [Paragraph("The plan has no verdict; it only describes.", "lead")], title)
    progress = f"{done:,} of {counted(cells, 'cell')} finished." if stages else "No results were read yet."
    blocks = [Paragraph(progress, "lead")]
    if audit.reason:
        blocks = [Paragraph(_reason(audit), "lead"), Paragraph(progress, "note")]
    remark = "before its end" if audit.verdicts else "no verdict"
    return Group("finding", blocks, [title, " ", Span(remark, "quiet")])


def _reason(audit: Audit) -> Line:
    if audit.state == "failed":
        cell, _, cause = audit.reason.partition(": ")
        return ["The cell ", code(cell), f" failed: {sentence(cause)}"]
    # A reason may start with a name, which must keep its case.
    return sentence(re.sub(r"^(the|a|an|no)(?= )", lambda word: word[0].capitalize(), audit.reason))


def cautions(audit: Audit, history: History, now: Analysed) -> Iterator[Block]:
    if audit.results_existed:
        text = "Result files existed before the plan was frozen, so its authors could have seen them."
        yield Group("notice", [Paragraph(text)], "Not frozen in advance", "warn")
    if audit.doubts:
        doubts = [Paragraph("Recorded in format 1, and judged by its rules, but:")] * (audit.format == 1)
        doubts += [Paragraph(sentence(each)) for each in audit.doubts]
        yield Group("notice", [*doubts], "In doubt: today's checks do not bear this verdict out", "warn")
    if not audit.post_hoc:
        return
    reasons = [
        f"Amendment {each.version - 1}, having seen {SEEN[each.seen]}: {sentence(each.reason)}"
        for each in audit.amendments
        if each.post_hoc
    ]
    blocks: list[Block] = [Paragraph(reason) for reason in reasons]
    if audit.lost != "nothing":
        blocks.append(Paragraph(f"What is no longer on the record had shown {SEEN[audit.lost]}."))
    if not any(each.version == 1 for each in audit.earlier):
        blocks.append(Paragraph("This record holds no verdict under the original plan."))
    blocks += _before_and_after(audit, history, now)
    yield Group("notice", blocks, f"Post hoc: {why_post_hoc(audit)}", "warn")


def _before_and_after(audit: Audit, history: History, now: Analysed) -> list[Block]:
    if not audit.earlier:
        return []
    before = [_analysed(each, history, now) for each in audit.earlier]
    verdicts = dict.fromkeys(name for each in (now, *before) for name in each.outcome.verdicts)
    rows: list[list[Line]] = [[name, *(_outcome(each, name) for each in (*before, now))] for name in verdicts]
    if any(each.state == "stopped" for each in audit.earlier):
        ended = [[_ending(each.state), aside(each.reason)] for each in audit.earlier]
        rows.append(["the study", *ended, _ending(audit.state)])
    return [Table(["", *map(earlier_heading, audit.earlier), "Now"], rows)] if rows else []


def _ending(state: str) -> Span:
    return (
        Span("Stopped", "bad") if state == "stopped" else Span("" if state == "reapplied" else state, "quiet")
    )


def _analysed(earlier: Earlier, history: History, now: Analysed) -> Analysed:
    return replace(now, analysis=history.versions[earlier.version - 1].snapshot.plan, outcome=earlier.outcome)


def _outcome(analysed: Analysed, verdict: str) -> Line:
    if verdict not in analysed.outcome.verdicts:
        return Span("no verdict", "quiet")
    judged = [name for name in analysed.judged(verdict)[:1] if ends(analysed.outcome.contrasts[name])]
    numbers = [aside(str(analysed.written(name))) for name in judged]
    return [*label(analysed.outcome.verdicts[verdict]), *numbers]


def credentials(audit: Audit, history: History) -> Iterator[Block]:
    first = history.versions[0].frozen
    yield Terms(
        [
            ("Trust", [Span(audit.trust, "strong"), ", audit passed"]),
            ("Frozen", f"{first.time[:10]} by {first.by}"),
            ("Amended", times(len(audit.amendments))),
            ("Digest", code(history.version.frozen.digest[:12])),
        ]
    )
    yield Paragraph(" ".join([TRUST[audit.trust], *audit.assurances]), "note")


def remarks(audit: Audit, disclosure: str) -> Iterator[Block]:
    if disclosure:
        yield Paragraph([Span("Disclosure.", "strong"), f" {disclosure}"], "note")
    if notes := list(departures(audit)):
        yield Paragraph(" ".join(notes), "note")


def checking(audit: Audit) -> Iterator[Block]:
    yield Paragraph(
        "The record passed its audit when this page was written: its chain of hashes is whole, and every "
        "gate, interval and verdict was recomputed from the recorded rows. A page can be edited, so a "
        "reader who has the study's folder should repeat that:"
    )
    yield Listing(f"antehoc audit DIR \\\n  --digest {audit.digest} \\\n  --head {audit.head}", "sh")
    for unchecked in audit.not_checked:
        yield Paragraph([Span("Not checked:", "strong"), f" {unchecked}"], "note")


def provenance(audit: Audit, history: History) -> Iterator[str]:
    """The opening of the methods paragraph."""
    first = history.versions[0].frozen
    timing = (
        "after the result files already existed"
        if audit.results_existed
        else f"post hoc, having seen {SEEN[first.seen]}"
        if first.seen != "nothing"
        else "before its stages were run"
        if history.plan.stages
        else "before the result files were in the study"
    )
    yield (
        f"The analysis plan was frozen with antehoc {first.antehoc} on {first.time[:10]} "
        f"(SHA-256 digest {first.digest[:12]}), {timing}."
    )
    if audit.tried:
        yield f"Drafts were given {counted(len(audit.tried), 'trial run')}, which showed no score."
    if history.plan.unpinned:
        yield f"The stages could also read {listed(history.plan.unpinned)}, which was not frozen."
    yield from [sentence(history.plan.disclosure)] if history.plan.disclosure else []
    for each in audit.amendments:
        yield (
            f"The plan was amended{' post hoc' if each.post_hoc else ''} on {each.time[:10]} (digest "
            f"{each.digest[:12]}), having seen {SEEN[each.seen]}; the reason: {sentence(each.reason)}"
        )
        if each.dropped:
            yield f"It dropped {counted(len(each.dropped), 'cell')}: {listed(each.dropped, _MOST_NAMED)}."
        if each.kept:
            yield f"It kept the finished cells of {listed(each.kept, _MOST_NAMED)}, as not affected."
    yield from (f"The verdict is in doubt: {sentence(each)}" for each in audit.doubts)
    for earlier in audit.earlier:
        outcomes = [f"{name} was {full_label(each)}" for name, each in earlier.outcome.verdicts.items()]
        outcomes += [f"the study stopped ({earlier.reason})"] if earlier.state == "stopped" else []
        yield from [f"{earlier_heading(earlier)}: {'; '.join(outcomes)}."] if outcomes else []
    for name, choices in audit.selections.items():
        if rule := history.plan.stage(name).select:
            yield from map(sentence, rule_sentences(rule, choices))
    yield from departures(audit)
    if audit.state == "stopped":
        yield f"The study stopped early: {sentence(audit.reason)}"
