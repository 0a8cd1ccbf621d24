"""Check claims against sources, and keep "the sources do not say" apart from "the sources say otherwise"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from antehoc import InputError
from antehoc.studies.shortcut.entailment import Judge, Relation, ask

Status = Literal["supported", "contradicted", "disputed", "unknown"]


@dataclass(frozen=True)
class Claim:
    statement: Any
    supporting: tuple[str, ...]
    """Names of the sources that bear it out, sorted, so that their order cannot change a citation."""
    contradicting: tuple[str, ...]

    @property
    def status(self) -> Status:
        if self.supporting:
            return "disputed" if self.contradicting else "supported"
        return "contradicted" if self.contradicting else "unknown"

    @property
    def sources(self) -> tuple[str, ...]:
        return self.supporting + self.contradicting


def look_up(pairs: Sequence[tuple[Any, Any]]) -> list[Relation]:
    """The judge for sources that map attributes to values, and claims that are (attribute, value)."""
    return [_looked_up(source, claim) for source, claim in pairs]


def check_claims(claims: Iterable[Any], sources: Mapping[str, Any], judge: Judge = look_up) -> list[Claim]:
    """Judge every claim against every named source. For sentences and passages, pass an `Entailment`.

    >>> floor, lift = check_claims([("floor", 3), ("lift", True)], {"notice": {"floor": 2}})
    >>> floor.status, floor.sources, lift.status
    ('contradicted', ('notice',), 'unknown')
    """
    if isinstance(claims, str | Mapping) or not isinstance(sources, Mapping):
        raise InputError("give a list of claims, and a mapping from each source's name to its content")
    claims, names = list(claims), sorted(sources)
    relations = iter(ask(judge, [(sources[name], claim) for claim in claims for name in names]))
    checked = []
    for claim in claims:
        said = {name: next(relations) for name in names}
        supporting = tuple(name for name in names if said[name] == "entailment")
        contradicting = tuple(name for name in names if said[name] == "contradiction")
        checked.append(Claim(claim, supporting, contradicting))
    return checked


def _looked_up(source: Any, claim: Any) -> Relation:
    if not isinstance(source, Mapping) or not isinstance(claim, tuple | list) or len(claim) != 2:
        raise InputError(
            "without a judge, a claim is (attribute, value) and a source is {attribute: value}; "
            "for text, pass judge=Entailment.load()"
        )
    attribute, value = claim
    if (known := source.get(attribute)) is None or known != known:  # a blank cell arrives as NaN
        return "neutral"
    if isinstance(known, str) != isinstance(value, str):
        raise InputError(
            f'"{attribute}" is {value!r} in a claim and {known!r} in a source; write both as text or neither'
        )
    return "entailment" if known == value else "contradiction"
