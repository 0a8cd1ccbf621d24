"""`each`: one block that stands for many, written out as ordinary contrasts, rankings and verdicts."""

import math
from collections.abc import Mapping
from itertools import product
from typing import TypeVar

from antehoc.expression.parser import literal, parse, quote
from antehoc.expression.tree import names
from antehoc.plan.command import spell
from antehoc.plan.contrast import Contrast
from antehoc.plan.faults import blaming
from antehoc.plan.ranking import Ranking
from antehoc.plan.section import PlanError, Scalar
from antehoc.plan.verdict import Verdict

Block = TypeVar("Block", Contrast, Ranking)
Named = TypeVar("Named", Contrast, Ranking, Verdict)
Point = Mapping[str, Scalar]

_MOST_COPIES = 10_000


def write_out(
    contrasts: dict[str, Contrast], rankings: dict[str, Ranking], verdicts: dict[str, Verdict]
) -> None:
    """Replace each repeated block with its copies, and likewise each verdict that reads one."""
    points = {name: _points("contrast", name, block) for name, block in contrasts.items() if block.each}
    copies: dict[str, dict[str, Verdict]] = {}
    for name, verdict in verdicts.items() if points else ():
        with blaming("verdict", name):
            if read := [block for block in _read_by(verdict) if block in points]:
                copies[name] = _verdicts(name, verdict, {block: points[block] for block in read})
    _replace("verdict", verdicts, copies)
    _repeat("contrast", contrasts)
    _repeat("ranking", rankings)


def copy_name(name: str, point: Point) -> str:
    """What a block's copy is called.

    >>> copy_name("gain", {"arm": "no_dropout", "dataset": "cifar"})
    'gain[no_dropout, cifar]'
    """
    return f"{name}[{', '.join(map(spell, point.values()))}]"


def _points(kind: str, name: str, block: Contrast | Ranking) -> list[Point]:
    if (count := math.prod(map(len, block.each.values()))) > _MOST_COPIES:
        raise PlanError((kind, name, "each"), f"makes {count:,} copies; the limit is {_MOST_COPIES:,}")
    for key, values in block.each.items():
        if len(set(map(spell, values))) < len(values):
            raise PlanError((kind, name, "each", key), "a value is listed twice")
    return [dict(zip(block.each, row, strict=True)) for row in product(*block.each.values())]


def _repeat(kind: str, blocks: dict[str, Block]) -> None:
    copies = {}
    for name, block in blocks.items():
        if block.each:
            points = _points(kind, name, block)
            with blaming(kind, name):
                copies[name] = {copy_name(name, point): _filled(block, point) for point in points}
    _replace(kind, blocks, copies)


def _replace(kind: str, blocks: dict[str, Named], copies: Mapping[str, Mapping[str, Named]]) -> None:
    """Put the copies in their block's place."""
    written = [pair for name, block in blocks.items() for pair in copies.get(name, {name: block}).items()]
    blocks.clear()
    for name, block in written:
        if blocks.setdefault(name, block) is not block:
            raise PlanError((kind, name), "`each` makes another of this name; rename one")


def _filled(block: Block, point: Point) -> Block:
    formulas: dict[str, str] = {key: text for key in ("value", "cost") if (text := getattr(block, key, None))}
    texts = {key: text for key in ("table", "about") if (text := getattr(block, key))}
    tests = [f"({block.where})"] if block.where else []
    for key, value in point.items():
        slot = f"{{{key}}}"
        if slot in (block.where or ""):
            raise PlanError(("where",), f"leave {slot} out; a key of `each` that is a column picks its rows")
        if not any(slot in text for text in (*formulas.values(), block.table or "")):
            tests.append(f"{quote(key)} == {literal(value)}")
        written = quote(value) if isinstance(value, str) else literal(value)
        formulas = {name: text.replace(slot, written) for name, text in formulas.items()}
        texts = {name: text.replace(slot, spell(value)) for name, text in texts.items()}
    where = block.where if len(tests) == bool(block.where) else " and ".join(tests)
    return block.model_copy(update={**formulas, **texts, "where": where, "each": {}})


def _read_by(verdict: Verdict) -> list[str]:
    read = (name for when in verdict.conditions().values() for name in names(parse(when)))
    return list(dict.fromkeys(filter(None, [verdict.on, *(name.owner or name.name for name in read)])))


def _verdicts(name: str, verdict: Verdict, read: Mapping[str, list[Point]]) -> dict[str, Verdict]:
    (first, points), *others = read.items()
    if unlike := next((block for block, theirs in others if theirs != points), None):
        raise PlanError((), f'it reads "{first}" and "{unlike}", so give those two the same `each`')
    return {
        copy_name(name, point): _reading(verdict, {block: copy_name(block, point) for block in read})
        for point in points
    }


def _reading(verdict: Verdict, copies: Mapping[str, str]) -> Verdict:
    """The verdict, with these copies in the place of their blocks."""

    def renamed(when: str | None) -> str | None:
        for name in sorted(names(parse(when)), key=lambda each: -each.span.start) if when else ():
            if when and (block := name.owner or name.name) in copies:
                span = name.owner_span if name.owner else name.span
                when = when[: span.start] + quote(copies[block]) + when[span.end :]
        return when

    parts = {
        key: tuple(part.model_copy(update={"when": renamed(part.when)}) for part in getattr(verdict, key))
        for key in ("requires", "rules")
    }
    return verdict.model_copy(update={**parts, "on": copies.get(verdict.on or "", verdict.on)})
