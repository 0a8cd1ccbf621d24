"""Tasks whose right answer repeats long runs of its own: one line, in a fixed form, for each item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from antehoc.studies.unloop.sentences import WORDS


@dataclass(frozen=True)
class Pattern:
    ask: str
    items: Sequence[str]
    form: str
    """The text for one item, which stands at each `@`. The message does not show it."""

    @property
    def lines(self) -> list[str]:
        return [self.form.replace("@", item) for item in self.items]


def _items(draw: Random) -> list[str]:
    return draw.sample(WORDS, draw.randint(4, 6))


def _some(draw: Random, parts: Sequence[str], separator: str) -> str:
    return separator.join(draw.sample(parts, draw.randint(2, 4)))


def _rows(draw: Random, _: Sequence[str]) -> Pattern:
    cells = (
        *("in stock", "not yet checked", "sold by the box", f"{draw.choice(WORDS)} street"),
        *(f"{draw.randint(2, 99)} dollars", f"shelf {draw.randint(1, 40)}"),
    )
    return Pattern(
        "Make a table with a row for each of these", _items(draw), f"| @ | {_some(draw, cells, ' | ')} |\n"
    )


def _calls(draw: Random, _: Sequence[str]) -> Pattern:
    call = draw.choice(("parser.add_argument", "form.add_field", "settings.register", "menu.add_item"))
    options = (
        "type=int",
        "required=False",
        f"default={draw.randint(0, 99)}",
        f'group="{draw.choice(WORDS)}"',
    )
    return Pattern(
        "Write a line of Python for each of these",
        _items(draw),
        f'{call}("@", {_some(draw, options, ", ")})\n',
    )


def _refrain(draw: Random, sentences: Sequence[str]) -> Pattern:
    opening = draw.choice(("I sing of the", "Here comes the", "Farewell to the", "We dreamed of the"))
    ask = "Write a song with one refrain, and a verse for each of these"
    return Pattern(ask, _items(draw)[:4], f"{opening} @,\n{draw.choice(sentences)}\n\n")


def _steps(draw: Random, _: Sequence[str]) -> Pattern:
    a, b, c = (draw.randint(2, 30) for _ in range(3))
    opening = draw.choice(("For x = @, we have", "At x = @, this gives", "Putting x = @ gives"))
    values = [str(value) for value in draw.sample(range(2, 10), draw.randint(4, 5))]
    ask = f"Write out {a}x^2 + {b}x + {c}, without working it out, for each of these values of x"
    return Pattern(ask, values, f"{opening} {a}(@)^2 + {b}(@) + {c}.\n")


def _records(draw: Random, _: Sequence[str]) -> Pattern:
    fields = (
        '"active": true',
        '"owner": null',
        f'"count": {draw.randint(0, 99)}',
        f'"tag": "{draw.choice(WORDS)}"',
    )
    return Pattern(
        "Write a JSON record for each of these",
        _items(draw),
        f'{{"name": "@", {_some(draw, fields, ", ")}}}\n',
    )


def _notices(draw: Random, _: Sequence[str]) -> Pattern:
    day, place = draw.choice(("Monday", "Tuesday", "Friday")), draw.choice(WORDS)
    news = (
        f"has been sent, and should reach you by {day} at the latest",
        f"is ready, and can be collected from our shop on {place} road",
        f"is out of stock, and we will write to you again on {day}",
    )
    return Pattern(
        "Write the same notice for each of these orders", _items(draw), f"Your @ {draw.choice(news)}.\n"
    )


Maker = Callable[[Random, Sequence[str]], Pattern]
TAUGHT: dict[str, Maker] = {"rows": _rows, "calls": _calls, "refrain": _refrain, "steps": _steps}
UNTAUGHT: dict[str, Maker] = {"records": _records, "notices": _notices}
