"""Let the model answer problems, and grade what it writes."""

from collections.abc import Sequence
from dataclasses import dataclass

from antehoc.studies.language.generation import Completion, Decoding, generate
from antehoc.studies.language.grading import is_correct
from antehoc.studies.language.loops import find_loop
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.language.problems import INSTRUCTION, Problem


@dataclass(frozen=True)
class Answer:
    correct: bool
    tokens: int
    truncated: bool
    whitespace_truncated: bool
    """It hit the limit, and each of its last tokens decodes to blank."""
    looped: bool
    """It hit the limit while repeating a block of tokens exactly."""


def answer(
    model: LanguageModel, problems: Sequence[Problem], decoding: Decoding, blank_tail: int
) -> list[Answer]:
    """One answer to each problem. List a problem twice for two samples."""
    prompts = [model.prompt(problem.text + INSTRUCTION) for problem in problems]
    completions = generate(model.network, prompts, decoding)
    return [
        grade(model, one, problem, blank_tail) for one, problem in zip(completions, problems, strict=True)
    ]


def grade(model: LanguageModel, completion: Completion, problem: Problem, blank_tail: int) -> Answer:
    decode, tail = model.tokenizer.decode, completion.tokens[-blank_tail:]
    blank = len(tail) == blank_tail and not any(decode([token]).strip() for token in tail)
    return Answer(
        correct=is_correct(decode(list(completion.tokens)), problem.gold),
        tokens=len(completion.tokens),
        truncated=not completion.finished,
        whitespace_truncated=blank and not completion.finished,
        looped=not completion.finished and find_loop(completion.tokens) is not None,
    )
