"""Prompts as tokens, and the teacher-forced cases that are cut from answers to them."""

from collections.abc import Sequence
from dataclasses import dataclass

from antehoc.studies.language.cases import Case
from antehoc.studies.language.generation import Completion
from antehoc.studies.language.loops import repeats
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.language.problems import INSTRUCTION, Problem
from antehoc.studies.unloop.drills import Drill

# A run this long seldom recurs by chance or by grammar, so the token that completes it again is a repeat.
RUN = 13
_ONSET = 64
_ORDINARY = 96
_CUE = 2


@dataclass(frozen=True)
class Prompt:
    row: int
    """Its place in the file that it came from."""
    tokens: tuple[int, ...]
    solution: tuple[int, ...] = ()
    """The start of the reference solution, if there is one."""
    gold: str | None = None


def instruction_for(problems: Sequence[Problem], given: str | None) -> str:
    """What follows each prompt. Answers are graded by their last box, so graded prompts ask for one."""
    if given is None:
        return INSTRUCTION if any(problem.gold for problem in problems) else ""
    return f"\n{given}" if given else ""


def encode(model: LanguageModel, row: int, problem: Problem, instruction: str) -> Prompt:
    solution = model.encode(problem.solution)[:_ORDINARY]
    return Prompt(row, model.prompt(problem.text + instruction), solution, problem.gold)


def onset_case(prompt: Prompt, answer: Completion) -> Case | None:
    """The first tokens at which an answer repeats itself. Later ones are too certain to give a gradient."""
    places = repeats(answer.tokens, RUN)[:_ONSET]
    start = len(prompt.tokens)
    return Case(prompt.tokens + answer.tokens, tuple(start + place for place in places)) if places else None


def own_case(prompt: Prompt, answer: Completion) -> Case | None:
    """The start of the model's own answer, short of the first run that it repeats."""
    end = min([_ORDINARY, *(place + 1 - RUN for place in repeats(answer.tokens, RUN)[:1])])
    return Case.continuing(prompt.tokens, answer.tokens[:end]) if answer.tokens else None


def ordinary_case(prompt: Prompt, answer: Completion) -> Case | None:
    """Text that the edit should leave alone: the reference solution, or failing that the model's own."""
    return Case.continuing(prompt.tokens, prompt.solution) if prompt.solution else own_case(prompt, answer)


def drill_case(model: LanguageModel, drill: Drill) -> Case:
    """The answer is begun for the model, so that a preamble is not scored as a failure to copy."""
    text = model.encode(drill.text)
    return Case.continuing(model.prompt(drill.message, thinking=False) + text[:_CUE], text[_CUE:])
