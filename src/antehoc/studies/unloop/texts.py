"""Prompts as tokens, and the teacher-forced cases that are cut from answers to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from antehoc.studies.language.cases import Case
from antehoc.studies.language.generation import Completion
from antehoc.studies.language.loops import echoes, repeats
from antehoc.studies.language.model import LanguageModel, context_of
from antehoc.studies.language.problems import INSTRUCTION, Problem

# A run this long seldom recurs by chance or by grammar, so the token that completes it again is a repeat.
RUN = 13
_ORDINARY = 96


@dataclass(frozen=True)
class Prompt:
    row: int
    """Its place in the file that it came from."""
    tokens: tuple[int, ...]
    solution: tuple[int, ...] = ()
    """The start of the reference solution, if there is one."""
    gold: str | None = None
    message: str = ""
    """The text that `tokens` wraps, for a model with another tokenizer."""


def instruction_for(problems: Sequence[Problem], given: str | None) -> str:
    """What follows each prompt. Answers are graded by their last box, so graded prompts ask for one."""
    if given is None:
        return INSTRUCTION if any(problem.gold for problem in problems) else ""
    return f"\n{given}" if given else ""


def encode(model: LanguageModel, row: int, problem: Problem, instruction: str) -> Prompt:
    """A base model continues the prompt as it was typed, or starts a new line after an instruction."""
    solution = model.encode(problem.solution)[:_ORDINARY]
    message = problem.text + instruction + ("\n" if instruction and not model.tokenizer.chat_template else "")
    return Prompt(row, model.prompt(message, ending=""), solution, problem.gold, message)


def loop_case(prompt: Prompt, answer: Completion, whole: bool = False) -> Case:
    """The repeats in an answer that circles: two periods of them, or if `whole` all to its end.

    They begin at the third period, since the second is no different from a copy that is wanted.
    """
    period, places = echoes(answer.tokens)
    first = min(places[0] + max(12, period), places[-1] - 31)
    end = len(answer.tokens) if whole else first + min(max(48, 2 * period), 96)
    targets = (len(prompt.tokens) + place for place in places if first <= place < end)
    return Case(prompt.tokens + answer.tokens, tuple(targets))


def planted_case(model: LanguageModel, prompt: Prompt, answer: Completion, draw: Random) -> Case | None:
    """A loop made by cutting an answer short and repeating its end: a few tokens, or a sentence or two.

    A model's own loops are few, and seldom of every period.
    """
    tokens = answer.tokens[: min([_ORDINARY, *repeats(answer.tokens, RUN)[:1]])]
    pieces = list(enumerate(model.tokenizer.batch_decode([[token] for token in tokens]), start=1))
    if draw.random() < 0.5:
        ends = [end for end, piece in pieces[12:] if any(map(str.isdigit, piece))] or range(13, len(tokens))
        spans = [(end - period, end) for end in ends for period in range(1, 7)]
    else:
        ends = [end for end, piece in pieces if "\n" in piece or piece.endswith(".")]
        spans = [(start, end) for start in ends for end in ends if 8 <= end - start <= 40]
    if not spans:
        return None
    start, end = draw.choice(spans)
    lead, scored = max(32, 2 * (end - start)), max(24, end - start)
    loop = tuple(islice(cycle(tokens[start:end]), lead + scored))
    case = Case.continuing(prompt.tokens + tokens[:start] + loop[:lead], loop[lead:])
    return case if len(case.tokens) <= context_of(model.network) else None


def own_case(prompt: Prompt, answer: Completion) -> Case | None:
    """The start of the model's own answer, short of the first run that it repeats."""
    end = min([_ORDINARY, *(place + 1 - RUN for place in repeats(answer.tokens, RUN)[:1])])
    return Case.continuing(prompt.tokens, answer.tokens[:end]) if answer.tokens else None


def ordinary_case(prompt: Prompt, answer: Completion) -> Case | None:
    """Text that the edit should leave alone: the reference solution, or failing that the model's own."""
    return Case.continuing(prompt.tokens, prompt.solution) if prompt.solution else own_case(prompt, answer)
