"""Copying drills: repetition that is wanted, and that a cure for loops must leave alone."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

_NOUNS = """
    anchor apple arrow badge basket beach bell blanket bottle bridge brush button cabin camera candle carpet
    castle chair cherry circle cloud coffee copper cotton desert doctor dragon eagle engine farmer feather
    finger flower forest garden ginger glass guitar hammer harbor helmet honey horse island jacket jungle
    kettle kitten ladder lemon letter lion magnet market meadow mirror monkey mountain needle ocean olive
    onion orange paper pencil pepper piano pillow planet pocket rabbit river rocket saddle salmon silver
    spider spoon stone sugar table teacher tiger tomato tower train tunnel valley violin wagon wallet whale
    window winter wolf zebra
"""
_WORDS = _NOUNS.split()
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


def _words(draw: Random) -> str:
    return ", ".join(draw.sample(_WORDS, draw.randint(8, 24)))


def _numbers(draw: Random) -> str:
    return ", ".join(str(draw.randint(1, 999)) for _ in range(draw.randint(4, 12)))


def _table(draw: Random) -> str:
    names = draw.sample(_WORDS, draw.randint(3, 6))
    return "\n".join(f"| {name} | {draw.randint(1, 99)} | {draw.choice(['yes', 'no'])} |" for name in names)


def _prose(draw: Random) -> str:
    verbs, places = ("left", "found", "drew", "hid", "sold"), ("near", "behind", "under", "beside")
    sentences = (
        "The {} {verb} the {} {place} the {}.".format(
            *draw.sample(_WORDS, 3), verb=draw.choice(verbs), place=draw.choice(places)
        )
        for _ in range(draw.randint(2, 5))
    )
    return " ".join(sentences)


def _code(draw: Random) -> str:
    names = draw.sample(_WORDS, draw.randint(2, 5))
    return "\n".join(f'{name} = config.get("{name}", {draw.randint(0, 9)})' for name in names)


def _equation(draw: Random) -> str:
    terms = (
        f"{draw.randint(2, 40)}{draw.choice('abcxyz')}^{draw.randint(2, 5)}"
        for _ in range(draw.randint(3, 7))
    )
    return f"{' + '.join(terms)} = {draw.randint(0, 500)}"


_TAUGHT: dict[str, Callable[[Random], str]] = {
    "list": _words,
    "table": _table,
    "code": _code,
    "equation": _equation,
}
# No edit is fitted on these kinds, so they show whether it spares copying in general.
_UNTAUGHT: dict[str, Callable[[Random], str]] = {"sequence": _numbers, "passage": _prose}


def drills(count: int, seed: int, split: str) -> list[Drill]:
    """`count` drills, the kinds in turn. Each split draws its own, and "train" lacks two of the kinds.

    >>> [drill.kind for drill in drills(6, seed=0, split="test")]
    ['list', 'table', 'code', 'equation', 'sequence', 'passage']
    """
    draw = Random(f"{seed} {split}")
    kinds = list((_TAUGHT if split == "train" else _TAUGHT | _UNTAUGHT).items())
    made = []
    for number in range(count):
        kind, write = kinds[number % len(kinds)]
        text = write(draw)
        made.append(Drill(kind, f"{draw.choice(_ASKS).format(kind)}\n\n{text}", text))
    return made
