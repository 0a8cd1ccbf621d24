"""From text to a tree.

either      = both ("or" both)*
both        = negation ("and" negation)*
negation    = "not" negation | comparison
comparison  = sum (("==" | "!=" | "<" | "<=" | ">" | ">=") sum)* | sum ["not"] "in" "[" list "]"
sum         = product (("+" | "-") product)*
product     = signed (("*" | "/") signed)*
signed      = ("-" | "+") signed | atom ["**" signed]
atom        = NUMBER | TEXT | "true" | "false" | WORD "(" list ")" | name ["." name] | "(" either ")"
name        = WORD | `anything in backticks`

Before "(", a WORD may end in a metric's number, as `pass@5` and `pass^5` do.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from antehoc.errors import InputError
from antehoc.expression.tree import COMPARISONS, Apply, Constant, Name, Node, Span

MAX_LENGTH = 20_000
MAX_NESTING = 30

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+(?:\.[0-9]*)?|(?<![\w`'"])\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<word>[^\W\d]\w*(?:[@^]\w+(?=\s*\())?)
      | (?P<quoted>`[^`]*`)
      | (?P<text>'[^']*'|"[^"]*")
      | (?P<sign>\*\*|[=!<>]=|[-+*/<>()\[\],.])
      | (?P<other>\S)""",
    re.VERBOSE,
)
_TRUTHS = {"true": True, "True": True, "false": False, "False": False}
_KEYWORDS = {"and", "or", "not", "in"}
_QUOTE_HINT = "a name with digits first, spaces or signs goes in backticks, as in `gpt-4o`.correct"
_HINTS = {
    "=": "to compare, write ==",
    "&": 'write "and"',
    "|": 'write "or"',
    "!": 'write "not"',
    "^": "for a power, write **",
    "²": "for a square, write **2",
    "%": "write a share as a fraction, such as 0.05",
    "−": "write the keyboard's minus sign, -",
    "≥": "write >=",
    "≤": "write <=",
    **dict.fromkeys("`'\"", "this quote is never closed"),
    **dict.fromkeys("‘’“”", "write straight quotes"),
}


@lru_cache(maxsize=1024)
def parse(source: str) -> Node:
    """The tree of an expression.

    >>> parse("`gpt-4o`.correct")
    Name(owner='gpt-4o', name='correct')
    """
    if len(source) > MAX_LENGTH:
        raise Span(source, MAX_LENGTH, len(source)).fault(f"the expression is over {MAX_LENGTH:,} characters")
    return _Parser(source).whole()


def quote(name: str) -> str:
    """How to write the name of an arm, a column or a contrast in an expression.

    >>> quote("plain"), quote("gpt-4o")
    ('plain', '`gpt-4o`')
    """
    if "`" in name:
        raise InputError(f'the name "{name}" holds a backtick; rename it')
    is_word = re.fullmatch(r"[^\W\d]\w*", name) and name not in _KEYWORDS and name not in _TRUTHS
    return name if is_word else f"`{name}`"


def literal(value: bool | float | str) -> str:
    """How to write a value in an expression, so that it reads back exactly."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return repr(value)
    if "'" in value and '"' in value:
        raise InputError(f"an expression cannot hold text with both kinds of quote: {value}")
    return f'"{value}"' if "'" in value else f"'{value}'"


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    span: Span


def _tokens(source: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(source):
        span, text = Span(source, *found.span()), found.group()
        if found.lastgroup == "other":
            raise span.fault(f'"{text}" has no meaning here', _HINTS.get(text, _QUOTE_HINT))
        yield _Token("sign" if text in _KEYWORDS else str(found.lastgroup), text, span)
    yield _Token("end", "", Span(source, len(source), len(source)))


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = list(_tokens(source))
        self.at = 0
        self.nesting = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def take(self, *signs: str) -> str | None:
        token = self.next
        if token.kind != "sign" or token.text not in signs:
            return None
        self.at += 1
        return token.text

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            hint = "" if self.next.kind == "end" else _QUOTE_HINT
            raise self.next.span.fault(f'"{sign}" should come here', hint)

    def since(self, first: _Token) -> Span:
        return Span(self.source, first.span.start, self.tokens[self.at - 1].span.end)

    def nested(self, read: Callable[[], Node]) -> Node:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.next.span.fault(f"the expression nests more than {MAX_NESTING} levels deep")
        node = read()
        self.nesting -= 1
        return node

    def whole(self) -> Node:
        node = self.either()
        if self.next.kind != "end":
            raise self.next.span.fault("an operator or the end of the expression should come here")
        return node

    def either(self) -> Node:
        return self.joined("or", self.both)

    def both(self) -> Node:
        return self.joined("and", self.negation)

    def joined(self, connective: str, read: Callable[[], Node]) -> Node:
        first, parts = self.next, [read()]
        while self.take(connective):
            parts.append(read())
        return parts[0] if len(parts) == 1 else Apply(connective, tuple(parts), self.since(first))

    def negation(self) -> Node:
        first = self.next
        if self.take("not"):
            return Apply("not", (self.nested(self.negation),), self.since(first))
        return self.comparison()

    def comparison(self) -> Node:
        first, left = self.next, self.sum()
        if self.take("in"):
            return self.membership(left, first)
        if self.take("not"):
            self.expect("in")
            return Apply("not", (self.membership(left, first),), self.since(first))
        links: list[Node] = []
        left_start = first
        while operator := self.take(*COMPARISONS):
            right_start, right = self.next, self.sum()
            links.append(Apply(operator, (left, right), self.since(left_start)))
            left_start, left = right_start, right
        if len(links) > 1:
            return Apply("and", tuple(links), self.since(first))
        return links[0] if links else left

    def membership(self, member: Node, first: _Token) -> Node:
        opening = self.take("[", "(")
        if not opening:
            raise self.next.span.fault("a list should come here", "such as ['A', 'B']")
        choices = self.listed("]" if opening == "[" else ")")
        return Apply("in", (member, *choices), self.since(first))

    def listed(self, closing: str) -> tuple[Node, ...]:
        items = [self.nested(self.either)]
        while self.take(","):
            items.append(self.nested(self.either))
        self.expect(closing)
        return tuple(items)

    def sum(self) -> Node:
        return self.chained(("+", "-"), self.product)

    def product(self) -> Node:
        return self.chained(("*", "/"), self.signed)

    def chained(self, operators: tuple[str, ...], read: Callable[[], Node]) -> Node:
        first, node = self.next, read()
        while operator := self.take(*operators):
            node = Apply(operator, (node, read()), self.since(first))
        return node

    def signed(self) -> Node:
        first = self.next
        if sign := self.take("-", "+"):
            operand = self.nested(self.signed)
            return Apply("neg", (operand,), self.since(first)) if sign == "-" else operand
        base = self.atom()
        return Apply("**", (base, self.nested(self.signed)), self.since(first)) if self.take("**") else base

    def atom(self) -> Node:
        first = self.next
        if self.take("("):
            inner = self.nested(self.either)
            self.expect(")")
            return inner
        if first.kind in ("sign", "end"):
            raise first.span.fault("a value should come here")
        self.at += 1
        if first.kind == "number":
            return _number(first)
        if first.kind == "word" and self.take("("):
            return Apply(first.text, self.listed(")"), self.since(first))
        if self.take("."):
            return self.owned_name(first)
        if first.kind == "text":
            return Constant(_unquoted(first), first.span)
        if first.text in _TRUTHS:
            return Constant(_TRUTHS[first.text], first.span)
        return Name(None, _unquoted(first), first.span)

    def owned_name(self, owner: _Token) -> Name:
        name = self.next
        if name.kind not in ("word", "quoted", "text"):
            raise name.span.fault("a name should come here", _QUOTE_HINT)
        self.at += 1
        return Name(_unquoted(owner), _unquoted(name), self.since(owner))


def _number(token: _Token) -> Constant:
    value = float(token.text)
    if math.isinf(value):
        raise token.span.fault("this number is too large")
    return Constant(value, token.span)


def _unquoted(token: _Token) -> str:
    return token.text if token.kind == "word" else token.text[1:-1]
