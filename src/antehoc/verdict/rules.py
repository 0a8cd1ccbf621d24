"""Reading a plan's rules against estimates and facts."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from antehoc.errors import suggest
from antehoc.expression.condition import Undefined, Value, clauses, truth
from antehoc.expression.parser import parse
from antehoc.expression.tree import Name, Node
from antehoc.plan.analysis import Analysis
from antehoc.plan.section import Scalar
from antehoc.plan.verdict import INCONCLUSIVE, Verdict
from antehoc.verdict.outcome import Decision, Estimate, Outcome, Step

Facts = Mapping[str, Scalar | None]
UNDECIDED = (INCONCLUSIVE, "NOT_ESTABLISHED")


def judge(
    analysis: Analysis, contrasts: Mapping[str, Estimate], facts: Facts, only: Collection[str] | None = None
) -> dict[str, Decision]:
    """Every verdict, in the plan's order; or `only` some, which must include all that they read."""
    decided: dict[str, Decision] = {}
    for name in analysis.verdict_order():
        if only is None or name in only:
            decided[name] = decision_of(analysis.verdict[name], Known(contrasts, decided, facts))
    return {name: decided[name] for name in analysis.verdict if name in decided}


def holds(when: str, outcome: Outcome, facts: Facts) -> bool | None:
    """Whether a stage's condition holds, or None if it reaches an undefined value."""
    return Known(outcome.contrasts, outcome.verdicts, facts).holds(parse(when))


def fact(name: str, facts: Facts) -> Value:
    value = facts.get(name)
    if value is None and name in facts:
        raise Undefined(f'the fact "{name}" has no value, or its cells gave different ones')
    if value is None:
        hint = suggest(name, sorted(facts))
        near = f"; {hint}" if hint.endswith("?") else ""
        raise Undefined(f'the fact "{name}" was never reported{near}')
    if isinstance(value, bool | str):
        return value
    if not math.isfinite(value):
        raise Undefined(f'the fact "{name}" is {value}')
    return float(value)


@dataclass(frozen=True)
class Known:
    """What the names in a condition stand for."""

    contrasts: Mapping[str, Estimate]
    verdicts: Mapping[str, Decision]
    facts: Facts

    def holds(self, condition: Node) -> bool | None:
        try:
            return truth(condition, self.lookup)
        except Undefined:
            return None

    def lookup(self, name: Name) -> Value:
        if name.owner is not None:
            return self._figure(name.owner, name.name)
        if name.name in self.verdicts:
            decision = self.verdicts[name.name]
            if decision.cause is not None:
                raise Undefined(decision.cause)
            return decision.label
        if name.name in self.contrasts:  # only `defined` is given a contrast's bare name
            return self._figure(name.name, "value")
        return fact(name.name, self.facts)

    def _figure(self, contrast: str, figure: str) -> float:
        estimate = self.contrasts.get(contrast)
        if estimate is None or (estimate.cause is not None and not (figure == "n" and estimate.n)):
            raise Undefined(
                f"{contrast} is undefined: {estimate.cause if estimate else 'it was not computed'}"
            )
        if (value := getattr(estimate, figure)) is None:
            why = "no unit gained" if figure == "top_share" else "these units do not give it"
            raise Undefined(f"{contrast}.{figure} is undefined: {why}")
        return float(value)


def decision_of(verdict: Verdict, known: Known) -> Decision:
    """The label that one verdict's preconditions and rules give."""
    trace: list[Step] = []

    def check(when: str | None, label: str | None) -> bool:
        held = None
        try:
            held = when is None or truth(parse(when), known.lookup)
        finally:
            trace.append(Step(when, held, label))
        return held

    def inconclusive(reading: str, cause: str | None = None) -> Decision:
        return Decision(
            INCONCLUSIVE, reading, verdict.next.get(INCONCLUSIVE), cause=cause, trace=tuple(trace)
        )

    try:
        for requirement in verdict.requires:
            if not check(requirement.when, None):
                return inconclusive(requirement.otherwise)
        at, rule = next((at, rule) for at, rule in enumerate(verdict.rules) if check(rule.when, rule.label))
    except Undefined as cause:
        stop = "" if str(cause).endswith(("?", ".")) else "."
        return inconclusive(f"No verdict can be reached, as {cause}{stop}", str(cause))

    reading = rule.reading or verdict.readings.get(rule.label, "")
    if rule.explain:
        checks = clauses(parse(str(verdict.rules[at - 1].when)))
        failed = ", ".join(part.span.text for part in checks if known.holds(part) is False)
        reading = f"{reading} Checks that failed: {failed}.".lstrip()
    return Decision(
        rule.label, reading, rule.next or verdict.next.get(rule.label), rule.qualifier, None, tuple(trace)
    )
