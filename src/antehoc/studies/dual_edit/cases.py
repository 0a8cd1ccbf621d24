"""The two cases that a worked problem gives: its solution going on, and the same text stuck in a loop."""

from dataclasses import dataclass

from antehoc import InputError
from antehoc.studies.language.cases import Case
from antehoc.studies.language.model import LanguageModel, context_of
from antehoc.studies.language.problems import INSTRUCTION, Problem


@dataclass(frozen=True)
class CaseShape:
    prefix: int = 128
    """The most tokens of the solution that come before the targets."""
    targets: int = 16
    """How many tokens are predicted, which is also the length of the block that loops."""
    repeats: int = 6
    """Copies of the block before the one that is predicted."""


@dataclass(frozen=True)
class CasePair:
    productive: Case
    loop: Case


def gives_cases(model: LanguageModel, problem: Problem, shape: CaseShape) -> bool:
    """Whether the solution is long enough for its targets, and the loop fits the model's context."""
    is_long_enough = len(model.encode(problem.solution)) > shape.targets
    return is_long_enough and len(case_pair(model, problem, shape).loop.tokens) <= context_of(model.network)


def case_pair(model: LanguageModel, problem: Problem, shape: CaseShape) -> CasePair:
    solution = model.encode(problem.solution)
    if len(solution) <= shape.targets:
        raise InputError(
            f"a solution of {shape.targets} tokens or fewer gives no case: {problem.text[:60]!r}"
        )
    cut = min(shape.prefix, len(solution) - shape.targets)
    context = model.prompt(problem.text + INSTRUCTION) + solution[:cut]
    block = context[-shape.targets :]
    return CasePair(
        productive=Case.continuing(context, solution[cut : cut + shape.targets]),
        loop=Case.continuing(context + block * shape.repeats, block),
    )
