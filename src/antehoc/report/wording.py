"""Phrases that the terminal and the written reports share."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from antehoc.run.status import Earlier, Status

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


def earlier_heading(earlier: "Earlier") -> str:
    plan = "the original plan" if earlier.version == 1 else f"version {earlier.version} of the plan"
    return f"The rules of {plan}, on these rows" if earlier.state == "reapplied" else f"Under {plan}"


def departures(status: "Status") -> Iterator[str]:
    """Where the run left its straight course, and what became of its seals."""
    if status.shrunk:
        yield f"Shrunk to fit the budget: {'; '.join(status.shrunk)}."
    for stage in status.stages:
        if stage.skipped:
            yield f'Stage "{stage.name}" was skipped, {stage.skipped}.'
    if failed := sum(stage.failed for stage in status.stages):
        yield f"{counted(failed, 'attempt')} failed or did not finish."
    if status.state in ("decided", "stopped"):
        for seal, count in status.openings.items():
            yield f'The seal "{seal}" ' + (f"was opened {times(count)}." if count else "stayed shut.")


def joined(words: Sequence[str]) -> str:
    """Words as a sentence lists them.

    >>> joined(["a"]), joined(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def times(count: int) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count:,} times")


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "cell"), counted(1200, "cell")
    ('1 cell', '1,200 cells')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def memory(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB" if size < 2**30 else f"{size / 2**30:,.1f} GiB"
