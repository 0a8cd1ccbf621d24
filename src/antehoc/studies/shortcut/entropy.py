"""How much a model's sampled answers disagree, in wording and in meaning.

Semantic entropy is that of Kuhn, Gal and Farquhar (arXiv:2302.09664). It measures agreement, so a model
that is consistently wrong scores as well as one that is consistently right.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from antehoc import InputError
from antehoc.studies.shortcut.columns import categories, checked_weights
from antehoc.studies.shortcut.entailment import Judge, ask


def string_entropy(answers: Sequence[str], *, weights: ArrayLike | None = None) -> float:
    """Entropy in nats over answers exactly as they are written.

    >>> round(string_entropy(["Paris", "It is Paris."]), 4)
    0.6931
    """
    return semantic_entropy(_first_occurrences(answers), weights=weights)


def semantic_entropy(meanings: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Entropy in nats over meanings: a name or number for each answer, as from `group_by_meaning`.

    >>> semantic_entropy(["paris", "paris"])
    0.0
    """
    _, codes = np.unique(categories(meanings, "meanings"), return_inverse=True)
    mass = np.bincount(codes, checked_weights(weights, len(codes)))
    mass = mass[mass > 0]
    return float(mass @ (np.log(mass.sum()) - np.log(mass)) / mass.sum())


def group_by_meaning(answers: Sequence[str], judge: Judge, *, question: str = "") -> list[int]:
    """Number each answer's meaning. It joins the first group whose founder it entails and is entailed by.

    The question is put before each answer, since "Paris" alone states nothing. The judge is called at most
    twice per meaning, on a batch, and never on repeats of an answer.
    """
    firsts = _first_occurrences(answers)
    texts = [f"{question} {answer}".strip() for answer in answers]
    meaning: dict[int, int] = {}
    waiting = sorted(set(firsts))
    groups = 0
    while waiting:
        founder, *members = waiting
        members = _entailing(judge, {n: (texts[founder], texts[n]) for n in members})
        members = _entailing(judge, {n: (texts[n], texts[founder]) for n in members})
        meaning |= dict.fromkeys([founder, *members], groups)
        waiting = [n for n in waiting if n not in meaning]
        groups += 1
    return [meaning[first] for first in firsts]


def _entailing(judge: Judge, pairs: dict[int, tuple[str, str]]) -> list[int]:
    relations = ask(judge, list(pairs.values()))
    return [n for n, relation in zip(pairs, relations, strict=True) if relation == "entailment"]


def _first_occurrences(answers: Sequence[str]) -> list[int]:
    if isinstance(answers, str) or not len(answers) or not all(isinstance(answer, str) for answer in answers):
        raise InputError("answers must be a list of one or more strings")
    first: dict[str, int] = {}
    return [first.setdefault(answer, n) for n, answer in enumerate(answers)]
