"""Each rule, with the numbers that made it fire or not."""

from collections.abc import Iterator

from antehoc.expression.condition import Undefined, Value, clauses
from antehoc.expression.parser import parse, quote
from antehoc.expression.tree import COMPARISONS, Apply, Constant, Name, Node, names, walk
from antehoc.plan.verdict import Verdict
from antehoc.report.contrast import ROBUSTNESS_WORDS, ends
from antehoc.report.document.blocks import (
    Block,
    Group,
    Heading,
    Line,
    Paragraph,
    Span,
    Table,
    aside,
    code,
    stacked,
)
from antehoc.report.document.sections.verdicts import Analysed, consequences, drawn, in_words, label
from antehoc.report.numerals import UNDEFINED, Numerals, digits, minus, numerals
from antehoc.report.wording import full_label, tone_of
from antehoc.verdict.rules import Known

_TESTS = COMPARISONS | {"in"}
_MARKS = {True: Span("✓", "good"), False: Span("✗", "bad"), None: Span("?", "warn")}
_OF_A_RULE = {True: "fired", False: "did not fire", None: "undefined"}
_OF_A_PRECONDITION = {True: "met", False: "not met", None: "undefined"}


def how_decided(analysed: Analysed, already_drawn: str | None) -> Iterator[Block]:
    """`already_drawn` is the verdict whose first interval opens the report."""
    analysis, decided = analysed.analysis, analysed.outcome.verdicts
    if analysis.verdict:
        yield Paragraph("Rules are read from the top, and the first that holds gives the verdict.", "note")
    for name, decision in decided.items():
        yield Heading([f"{name}: ", *label(decision)])
        is_new = name != already_drawn
        if is_new and decision.reading:
            yield Paragraph(decision.reading)
        for contrast in analysed.judged(name)[0 if is_new else 1 :]:
            has_interval = ends(analysed.outcome.contrasts[contrast]) is not None
            yield drawn(analysed, name, contrast) if has_interval else in_words(analysed, contrast)
        yield from consequences(decision) if is_new else ()
        yield _rules(analysed, name)
    for name in analysis.verdict:
        if name not in decided:
            yield Group("fold", [_rules(analysed, name)], f"{name}: not read")


def _rules(analysed: Analysed, name: str) -> Table:
    verdict, decision = analysed.analysis.verdict[name], analysed.outcome.verdicts.get(name)
    trace = decision.trace if decision else ()
    rows: list[list[Line]] = []
    for at, (title, when) in enumerate(_steps(verdict)):
        if decision is None or at >= len(trace):
            condition = _source(when, verdict) if when else Span("otherwise", "quiet")
            rows.append([[Span(title, "quiet"), aside("not reached" if decision else "")], condition])
            continue
        state = aside((_OF_A_RULE if trace[at].label else _OF_A_PRECONDITION)[trace[at].held])
        heading = Span(title, tone_of(decision)) if at == len(trace) - 1 else title
        checks = [_checked(clause, verdict, analysed) for clause in clauses(parse(when))] if when else []
        rows.append([[heading, state], stacked(checks) or "otherwise"])
    headers = ["Rule", "Condition, and the value found" if trace else "Condition"]
    return Table(headers, rows, marked=len(trace) - 1 if trace else None)


def _source(text: str, verdict: Verdict) -> Span:
    """A preset's rules repeat their contrast's name, which drowns them if it is a whole phrase."""
    is_phrase = verdict.preset and verdict.on and " " in verdict.on
    return code(text.replace(quote(str(verdict.on)), "contrast") if is_phrase else text)


def _steps(verdict: Verdict) -> Iterator[tuple[str, str | None]]:
    for requirement in verdict.requires:
        yield "Precondition", requirement.when
    for rule in verdict.rules:
        yield full_label(rule), rule.when


def _checked(clause: Node, verdict: Verdict, analysed: Analysed) -> Line:
    known = Known(analysed.outcome.contrasts, analysed.outcome.verdicts, analysed.facts)
    values = {name: _looked_up(name, known) for name in names(clause)}
    constants = [node.value for node in walk(clause) if isinstance(node, Constant)]
    limits = [sign * each for each in constants if isinstance(each, float) for sign in (1, -1)]
    shown = []
    for name, value in values.items():
        others = [other for other in values.values() if isinstance(other, float) and other != value]
        text = _written(name, value, [*limits, *others], analysed)
        is_evident = len(values) == 1 and name in _compared(clause)
        meaning = name.owner and ROBUSTNESS_WORDS.get(name.name) if is_evident else name.span.text
        shown.append(f"{meaning}: {text}" if meaning else text)
    return [
        _MARKS[known.holds(clause)],
        " ",
        _source(clause.span.text, verdict),
        Span("; ".join(shown), "found"),
    ]


def _compared(clause: Node) -> tuple[Node, ...]:
    """The parts of a clause whose values a reader would take a bare number beside it for."""
    return clause.arguments if isinstance(clause, Apply) and clause.operator in _TESTS else (clause,)


def _looked_up(name: Name, known: Known) -> Value | None:
    try:
        return known.lookup(name)
    except Undefined:
        return None


def _written(name: Name, value: Value | None, marks: list[float], analysed: Analysed) -> str:
    """A value, with enough digits to show on which side of every mark it lies."""
    if not isinstance(value, float):
        return UNDEFINED if value is None else value if isinstance(value, str) else str(value).lower()
    if name.owner and name.name in Numerals._fields:
        written = numerals(analysed.outcome.contrasts[name.owner], [*marks, *analysed.marks[name.owner]])
        return minus(getattr(written, name.name))
    return minus(f"{value:,.0f}" if value.is_integer() and abs(value) < 1e15 else digits([value], marks)[0])
