"""What anyone can have seen of a study's results, which makes a later change post hoc."""

import re
from collections.abc import Iterable
from pathlib import Path

from antehoc.record import events

_LONGEST_TRACEBACK = 2**16
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):\n(?: .*\n)*|^  File .*\n(?:    .*\n)*", re.M)
# Not a number that is part of a name or a path, nor one that says where or what an error is.
_NUMBER = re.compile(r"(?<![\w/.-])(?<!Errno )(?<!line )(?<!sh: )-?\.?\d")


def most(sights: Iterable[events.Seen]) -> events.Seen:
    return max(sights, key=events.SIGHTS.index, default="nothing")


def shown_by(event: events.Event) -> events.Seen:
    match event:
        case events.Concluded() if event.state != "stopped":
            return "verdicts"
        case events.Looked():
            return "verdicts"
        case events.Opened():
            return "seals"
        case events.Finished() if event.outputs or event.printed or event.result in ("complete", "stopped"):
            return "outputs"
        case events.Collected():
            return "outputs"
        case events.Frozen() if event.replicates:
            return "verdicts"
        case events.Frozen():
            return most([event.seen, "outputs" if event.results_existed else "nothing"])
        case events.Lost():
            return event.seen
    return "nothing"


def shows_a_number(log: Path) -> bool:
    """Whether a cell's log can have shown a result: it holds a number that is not part of a traceback."""
    if not log.is_file():
        return False
    if log.stat().st_size > _LONGEST_TRACEBACK:
        return True
    return bool(_NUMBER.search(_TRACEBACK.sub("", log.read_text(errors="replace"))))
