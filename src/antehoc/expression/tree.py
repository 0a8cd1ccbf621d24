"""A parsed expression. Every node knows the text it came from, so that any fault can be pointed at."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from antehoc.errors import InputError

MAX_DEPTH = 100
MAX_NODES = 20_000
_SHOWN_WIDTH = 72

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
CONNECTIVES = frozenset({"and", "or", "not"})


class ExpressionError(InputError):
    """A fault in an expression, drawn with carets under it."""


@dataclass(frozen=True)
class Span:
    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return " ".join(self.source[self.start : self.end].split())

    def fault(self, message: str, hint: str = "") -> ExpressionError:
        """The error that points at this text.

        >>> print(Span("mean(x) +* 2", 9, 10).fault("a value should come here"))
        a value should come here
            mean(x) +* 2
                     ^
        """
        first = 0 if len(self.source) <= _SHOWN_WIDTH else max(0, self.start - _SHOWN_WIDTH // 2)
        line = "".join(c if c.isprintable() else " " for c in self.source[first : first + _SHOWN_WIDTH])
        indent = self.start - first
        carets = "^" * max(1, min(self.end - self.start, _SHOWN_WIDTH - indent))
        return ExpressionError(f"{message}\n    {line}\n    {' ' * indent}{carets} {hint}".rstrip())


@dataclass(frozen=True)
class Constant:
    value: bool | float | str
    span: Span = field(compare=False, repr=False)


@dataclass(frozen=True)
class Name:
    """`name` or `owner.name`. The owner is an arm in a contrast, and a contrast in a rule."""

    owner: str | None
    name: str
    span: Span = field(compare=False, repr=False)

    @property
    def owner_span(self) -> Span:
        quotes = 2 if self.span.source[self.span.start] in "`'\"" else 0
        return replace(self.span, end=self.span.start + len(self.owner or "") + quotes)

    @property
    def name_span(self) -> Span:
        quotes = 2 if self.span.source[self.span.end - 1] in "`'\"" else 0
        return replace(self.span, start=self.span.end - len(self.name) - quotes)


@dataclass(frozen=True)
class Apply:
    """An operator or a function with its arguments. Negation is `neg`; `x in [a, b]` is `in(x, a, b)`."""

    operator: str
    arguments: tuple["Node", ...]
    span: Span = field(compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.depth > MAX_DEPTH:
            raise self.span.fault(f"the expression is more than {MAX_DEPTH} operations deep")
        if self.size > MAX_NODES:
            raise self.span.fault(f"the expression has more than {MAX_NODES:,} parts")

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.arguments if isinstance(part, Apply)), default=0)

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size if isinstance(part, Apply) else 1 for part in self.arguments)


Node = Constant | Name | Apply


def walk(node: Node, stop: Container[str] = ()) -> Iterator[Node]:
    """Every node from left to right, without entering the operators in `stop`."""
    yield node
    if isinstance(node, Apply) and node.operator not in stop:
        for argument in node.arguments:
            yield from walk(argument, stop)


def names(node: Node, stop: Container[str] = ()) -> list[Name]:
    return [part for part in walk(node, stop) if isinstance(part, Name)]


def rewrite(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """Replace the outermost nodes for which `change` gives a replacement."""
    if (changed := change(node)) is not None:
        return changed
    if isinstance(node, Apply):
        return replace(node, arguments=tuple(rewrite(argument, change) for argument in node.arguments))
    return node
