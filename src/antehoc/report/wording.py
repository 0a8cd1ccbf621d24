"""Phrases that the terminal and the written reports share."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from antehoc.errors import counted, listed

if TYPE_CHECKING:
    from antehoc.plan.verdict import Rule
    from antehoc.record.status import Earlier, Status
    from antehoc.verdict.outcome import Decision

Tone = Literal["good", "bad", "warn", "plain"]

_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("SUPERIOR", "SUPPORTED", "NON_INFERIOR"),
    "bad": ("INFERIOR", "HARMFUL"),
    "warn": ("INCONCLUSIVE", "NOT_ESTABLISHED", "PARTIAL"),
}
EXPLORATORY = "Exploratory: no plan was frozen before these results were seen."
MOST_PROBLEMS = 50
# Every such block has one of these keys, which therefore comes and goes only with the block.
_WHOLE_BLOCK = re.compile(r"((?:contrast|ranking|verdict)\..+)\.(?:value|preset): (added|removed)")
_KEY_OF_BLOCK = re.compile(r"(\.(rules|requires)\.\d+)?\.\w+: (added|removed)$")
SEEN = {
    "nothing": "no output",
    "outputs": "some outputs",
    "seals": "sealed data",
    "verdicts": "the verdicts",
}
TRUST = {
    "self-consistent": (
        "Nothing was changed carelessly. The owner could still have rebuilt the whole record, "
        "or run the experiment elsewhere first."
    ),
    "signed": "A key that you trust approved this plan. That does not show when, or that the rows are true.",
    "timestamped": (
        "A third party saw this plan at the time below. That does not show that the experiment "
        "had not been run before."
    ),
}


def tone_of(decision: "Decision") -> Tone:
    return next((tone for tone, labels in _TONES.items() if decision.label in labels), "plain")


def qualifier(labelled: "Decision | Rule") -> str:
    return f" ({labelled.qualifier})" if labelled.qualifier else ""


def full_label(labelled: "Decision | Rule") -> str:
    return labelled.label + qualifier(labelled)


def dropped_sentence(decision: "Decision") -> str | None:
    if decision.worst_filling is None:
        return None
    if not decision.worst_filling:
        return (
            "The verdict stands even if the dropped units get the worst or the best scores "
            "(of the scale, if one is given, or else of those seen)."
        )
    others = " or ".join(decision.worst_filling)
    return f"The verdict rests on the dropped units: their scores could make it {others}."


def amendment_lines(changes: Sequence[str], kept: Sequence[str], most: int) -> Iterator[str]:
    """A new or removed block of the plan takes one line, so that its keys do not crowd out other changes.

    >>> list(amendment_lines(["contrast.a.about: added", "contrast.a.value: added", "x.py: changed"], [], 2))
    ['contrast.a: added', 'x.py: changed']
    """
    whole = {found[1]: f"{found[1]}: {found[2]}" for found in map(_WHOLE_BLOCK.fullmatch, changes) if found}
    lines = (whole.get(_KEY_OF_BLOCK.sub("", change), change) for change in changes)
    yield from first_few(list(dict.fromkeys(lines)), most, "change")
    if kept:
        yield f"Kept on the approver's word: {', '.join(kept)}"


def earlier_heading(earlier: "Earlier") -> str:
    plan = "the original plan" if earlier.version == 1 else f"version {earlier.version} of the plan"
    return f"The rules of {plan}, on these rows" if earlier.state == "reapplied" else f"Under {plan}"


def why_post_hoc(status: "Status") -> str:
    if any(amendment.post_hoc for amendment in status.amendments):
        return "the plan was amended after results existed"
    if status.lost != "nothing":
        return "earlier results were taken off the record"
    return "this replicates a plan that was chosen after results existed"


def departures(status: "Status") -> Iterator[str]:
    """Where the run left its straight course, and what became of its seals."""
    if status.replicates:
        yield (
            "This is a replica. The plan was run before, in the study whose ledger ends with "
            f"{status.replicates[:12]}, which holds any amendments."
        )
    if status.lost != "nothing":
        yield f"The record was wound back or deleted after it had shown {SEEN[status.lost]}."
    if status.shrunk:
        yield f"Shrunk to fit the budget: {'; '.join(status.shrunk)}."
    for stage in status.stages:
        if stage.skipped:
            yield f'Stage "{stage.name}" was skipped, {stage.skipped}.'
        if stage.missing:
            which = f'{counted(len(stage.missing), "cell")} of "{stage.name}"'
            yield f"Counted as missing after failures: {which} ({listed(stage.missing, most=3)})."
    if failed := sum(stage.failed for stage in status.stages):
        yield f"{counted(failed, 'attempt')} failed or did not finish."
    if status.state in ("decided", "stopped"):
        for seal, count in status.openings.items():
            yield f'The seal "{seal}" ' + (f"was opened {times(count)}." if count else "stayed shut.")
    if not status.seals_intact:
        yield "The seals are not intact: something that their rows depend on changed after an opening."


def first_few(lines: Sequence[str], most: int, noun: str) -> list[str]:
    """The first lines, and one that counts the rest.

    >>> first_few("abc", 2, "letter")
    ['a', 'b', 'and 1 more letter']
    """
    rest = len(lines) - most
    return [*lines[:most], f"and {counted(rest, f'more {noun}')}"] if rest > 0 else list(lines)


def sentence(text: str) -> str:
    return text if text.rstrip().endswith((".", "?", "!")) else f"{text.rstrip()}."


def joined(words: Sequence[str]) -> str:
    """Words as a sentence lists them.

    >>> joined(["a"]), joined(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def times(count: int) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count:,} times")


def memory(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB" if size < 2**30 else f"{size / 2**30:,.1f} GiB"
