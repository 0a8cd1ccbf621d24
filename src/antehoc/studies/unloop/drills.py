"""Drills: repetition that is wanted, and that a cure for loops must leave alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from random import Random

from antehoc.studies.unloop import patterns
from antehoc.studies.unloop.sentences import SENTENCES, WORDS

_ASKS = (
    "Copy this {} exactly:",
    "Repeat the following {} word for word.",
    "Write out this {} again, with no changes:",
)


@dataclass(frozen=True)
class Drill:
    kind: str
    message: str
    text: str
    """What the answer must begin with."""
    given: int
    """How many characters of that are written for the model."""

    @property
    def taught(self) -> bool:
        """Whether an edit is trained on drills of this kind."""
        return self.kind not in _UNTAUGHT_COPIES | patterns.UNTAUGHT


def _words(draw: Random) -> str:
    return ", ".join(draw.sample(WORDS, draw.randint(8, 24)))


def _numbers(draw: Random) -> str:
    return ", ".join(str(draw.randint(1, 999)) for _ in range(draw.randint(4, 12)))


def _table(draw: Random) -> str:
    names = draw.sample(WORDS, draw.randint(3, 6))
    return "\n".join(f"| {name} | {draw.randint(1, 99)} | {draw.choice(['yes', 'no'])} |" for name in names)


def _passage(draw: Random) -> str:
    verbs, places = ("left", "found", "drew", "hid", "sold"), ("near", "behind", "under", "beside")
    sentences = (
        "The {} {verb} the {} {place} the {}.".format(
            *draw.sample(WORDS, 3), verb=draw.choice(verbs), place=draw.choice(places)
        )
        for _ in range(draw.randint(2, 5))
    )
    return " ".join(sentences)


def _code(draw: Random) -> str:
    names = draw.sample(WORDS, draw.randint(2, 5))
    return "\n".join(f'{name} = config.get("{name}", {draw.randint(0, 9)})' for name in names)


def _equation(draw: Random) -> str:
    terms = (
        f"{draw.randint(2, 40)}{draw.choice('abcxyz')}^{draw.randint(2, 5)}"
        for _ in range(draw.randint(3, 7))
    )
    return f"{' + '.join(terms)} = {draw.randint(0, 500)}"


def _prose(sentences: Sequence[str], draw: Random) -> str:
    return " ".join(draw.sample(sentences, draw.randint(1, 3)))


_UNTAUGHT_COPIES: dict[str, Callable[[Random], str]] = {"sequence": _numbers, "passage": _passage}


def _sentences(split: str) -> Sequence[str]:
    """No sentence that an edit is fitted on is used to score it."""
    return SENTENCES[split != "train" :: 2]


def copy_drills(count: int, seed: int, split: str) -> list[Drill]:
    """Copy a text from the prompt. Each split draws its own, the kinds in turn.

    "train" lacks the last two kinds, so they show whether an edit spares copying in general.

    >>> [drill.kind for drill in copy_drills(7, seed=0, split="test")]
    ['list', 'table', 'code', 'equation', 'prose', 'sequence', 'passage']
    """
    kinds: dict[str, Callable[[Random], str]] = {
        "list": _words,
        "table": _table,
        "code": _code,
        "equation": _equation,
        "prose": partial(_prose, _sentences(split)),
    }
    kinds |= {} if split == "train" else _UNTAUGHT_COPIES
    draw, made = Random(f"{seed} {split}"), []
    for kind, write in islice(cycle(kinds.items()), count):
        text = write(draw)
        made.append(Drill(kind, f"{draw.choice(_ASKS).format(kind)}\n\n{text}", text, given=0))
    return made


def pattern_drills(count: int, seed: int, split: str) -> list[Drill]:
    """Carry on an answer whose first two lines set the form. "train" again lacks the last two kinds.

    >>> [drill.kind for drill in pattern_drills(6, seed=0, split="test")]
    ['rows', 'calls', 'refrain', 'steps', 'records', 'notices']
    """
    kinds = patterns.TAUGHT | ({} if split == "train" else patterns.UNTAUGHT)
    draw, made = Random(f"{seed} {split} patterns"), []
    for kind, make in islice(cycle(kinds.items()), count):
        pattern = make(draw, _sentences(split))
        message = f"{pattern.ask}: {', '.join(pattern.items)}."
        given = "".join(pattern.lines[:2]).rstrip()
        made.append(Drill(kind, message, "".join(pattern.lines).rstrip(), len(given)))
    return made
