"""What antehoc raises. A message names the file, the line or key, the cause and the fix."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec


class AntehocError(Exception):
    """Anything that a user can cause and mend; the command line prints it without a traceback."""

    exit_code = 2


class InputError(AntehocError, ValueError):
    """Bad usage or input: fix it and ask again.

    The parts stay apart until they are printed, so that each way in can name the place in its own terms.

    >>> print(InputError("must be a number", key="verdict.primary.margin", source="plan.toml"))
    plan.toml, verdict.primary.margin: must be a number
    """

    def __init__(
        self, cause: str = "", *, key: str = "", source: str = "", further: Sequence["InputError"] = ()
    ) -> None:
        super().__init__(cause)
        self.cause, self.key, self.source = cause, key, source
        self.further = tuple(further)
        """Other faults of the same document."""

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.source, self.key)))
        return "\n".join([f"{place}: {self.cause}" if place else self.cause, *map(str, self.further)])


class MissingExtraError(InputError):
    """A library that comes with an extra is not installed."""


class RefusedError(AntehocError):
    """The request was understood and the answer is no: a frozen file changed, a digest differs."""

    exit_code = 1


@contextmanager
def at_key(key: str | Callable[[str], str]) -> Iterator[None]:
    """Give an input error inside this block a key: a text if it has none, or a function of its own."""
    try:
        yield
    except InputError as error:
        for each in (error, *error.further):
            each.key = key(each.key) if callable(key) else each.key or key
        raise


@contextmanager
def in_file(source: object) -> Iterator[None]:
    """Name the file in which the keys of input errors inside this block stand."""
    try:
        yield
    except InputError as error:
        for each in (error, *error.further):
            each.source = each.source or str(source)
        raise


def suggest(word: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or else the choice.

    >>> suggest("shifed", ["plain", "shifted"])
    'did you mean "shifted"?'
    >>> suggest("x", ["plain", "shifted"])
    'choose from "plain", "shifted"'
    """
    from difflib import get_close_matches

    known = {name.casefold(): name for name in names}
    if near := get_close_matches(word.casefold(), known, n=1):
        return f'did you mean "{known[near[0]]}"?'
    return f"choose from {listed(known.values(), most=20)}" if known else "there are none"


def listed(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names and count the rest.

    >>> listed("abcd", most=2)
    '"a", "b" and 2 more'
    """
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "cell"), counted(1200, "cell")
    ('1 cell', '1,200 cells')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_extra(extra: str, *modules: str) -> None:
    """Name the install command if a module that comes with an extra is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(
            f'this needs {listed(missing)}; in a clone of antehoc, run: pip install ".[{extra}]"'
        )
