"""The ledger, with events that repeat gathered into one line."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from antehoc.errors import counted, listed
from antehoc.plan.budget import duration
from antehoc.plan.stage import stage_of
from antehoc.record import events
from antehoc.record.history import History
from antehoc.report.document.blocks import Block, Line, Paragraph, Span, Table, aside, code
from antehoc.report.document.figures.drawing import shortened
from antehoc.report.wording import SEEN, amendment_lines, times

_MOST_SETBACKS = 100
_MOST_CHANGES = 12
_SETBACKS = {"failed": "failed", "interrupted": "was interrupted", "stopped": "stopped the study"}


def timeline(history: History) -> Iterator[Block]:
    rows: list[list[Line]] = []
    day = ""
    for group in _gathered(history.events):
        # A stage is complete when its last cell is; a seal is open from its first opening.
        time = group[-1 if isinstance(group[0], events.Finished | events.Looked) else 0].time
        when: Line = [time[11:19], aside(time[:10] if time[:10] != day else "")]
        rows.append([when, _told(group)])
        day = time[:10]
    yield Table(["UTC", "Event"], rows, numeric=[0])
    if history.running:
        yield Paragraph(f"Started and not finished: {listed(history.running)}.")


def _gathered(ledger: Sequence[events.Event]) -> list[list[events.Event]]:
    """Like events share a line until the plan changes or an attempt goes wrong, which has its own."""
    groups: dict[Hashable, list[events.Event]] = defaultdict(list)
    era, setbacks, previous = 0, 0, None
    for line, event in enumerate(ledger):
        key: Hashable = line
        match event:
            case events.Started() | events.Submitted():
                continue
            case events.Frozen():
                era += 1
            case events.Finished() if event.result != "complete" and setbacks < _MOST_SETBACKS:
                era, setbacks = era + 1, setbacks + 1
            case events.Finished():
                key = era, stage_of(event.cell), event.result
            case events.Opened():
                key = era, event.stage, "opened", event.seal
            case events.Looked():
                key = era, "looks"
            case events.Collected() if isinstance(previous, events.Collected):
                key = next(reversed(groups))
        previous = event
        groups[key].append(event)
    return list(groups.values())


def _told(group: Sequence[events.Event]) -> Line:
    match event := group[0]:
        case events.Frozen():
            return _freezing(event)
        case events.Finished():
            return _attempts(event, len(group))
        case events.Opened():
            return [Span("Seal opened", "strong"), f' {times(len(group))}: "{event.seal}", by {event.stage}']
        case events.Selected():
            return f"{event.cell}: " + (f"chose {event.chosen}" if event.chosen else "no trial had a score")
        case events.Skipped():
            return f"{event.stage} was skipped, {event.reason}"
        case events.Shrunk():
            forecast = f"{duration(event.forecast)} were forecast and {duration(event.left)} left"
            return [f"Shrunk to fit the budget, step {event.step}", aside(forecast)]
        case events.Looked():
            ending = [each.stopped for each in group if isinstance(each, events.Looked)][-1]
            return [f"{counted(len(group), 'look')} at the results so far", aside(ending)]
        case events.Collected():
            tables = [each for each in group if isinstance(each, events.Collected)]
            rows = counted(sum(each.rows for each in tables), "row")
            return Span(f"{rows} recorded, in {listed(each.table for each in tables)}", "quiet")
        case events.Concluded():
            return [Span(event.state.capitalize(), "strong"), aside(event.reason)]
        case events.Lost():
            return Span(
                f"Events that had shown {SEEN[event.seen]} were found to be gone from the record", "warn"
            )
        case events.Repaired():
            return (
                f"A crash had left half a line in the ledger; {counted(event.dropped_bytes, 'byte')} were cut"
            )
    return "A timestamp was obtained for the ledger so far"


def _freezing(event: events.Frozen) -> Line:
    signed: list[str | Span] = [f" by {event.by}, digest ", code(event.digest[:12]), aside(event.note)]
    if event.commit:
        signed.append(aside(f"Git commit {event.commit[:12]}{', with uncommitted changes' * event.dirty}"))
    signed += [aside(f"Tried beforehand, with no score shown: {line}") for line in event.tried]
    if event.version == 1:
        origin = f"A replication of the study whose ledger ends with {event.replicates[:12]}."
        return [Span("Frozen", "strong"), *signed, aside(event.replicates and origin)]
    changes = [shortened(change, 300) for change in event.changes]
    details = [
        f"Reason: {event.reason}",
        f"Seen by then: {SEEN[event.seen]}",
        *amendment_lines(changes, event.kept, _MOST_CHANGES),
        f"To run again: {counted(len(event.rerun), 'finished cell')}" if event.rerun else "",
    ]
    title = Span("Amended", "strong") if event.seen == "nothing" else Span("Amended post hoc", "warn")
    return [title, *signed, *map(aside, details)]


def _attempts(event: events.Finished, count: int) -> Line:
    stage = stage_of(event.cell)
    if event.result == "complete":
        is_gate = any(name.split("/")[1:2] == ["gates"] for name in event.files)
        return f"{stage}: the gate passed" if is_gate else f"{stage}: {counted(count, 'cell')} finished"
    if count > 1:
        return Span(f"{stage}: {count:,} more attempts, each of which {_SETBACKS[event.result]}", "bad")
    what = Span(_SETBACKS[event.result] + ", with no retry left" * event.gave_up, "bad")
    return [f"{event.cell}, attempt {event.attempt}, ", what, aside(shortened(event.reason, 600))]
