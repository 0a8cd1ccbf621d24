"""What is measured of an arm: its answers, and how far it has moved on ordinary text."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from antehoc import track
from antehoc.studies.language.cases import Case, Resumable, batches, kl_divergence
from antehoc.studies.language.edits import Edit, applied
from antehoc.studies.language.generation import Completion, Decoding, generate
from antehoc.studies.language.grading import is_correct, last_boxed
from antehoc.studies.language.loops import find_loop, is_circling, repeated_share, repeats
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop.texts import RUN, Prompt


@dataclass(frozen=True)
class Arm:
    """One way to generate: the weights' edit, which may be empty, and the decoding settings."""

    name: str
    edit: Edit
    decoding: Decoding


@dataclass(frozen=True)
class Repetition:
    """How one answer repeats."""

    loops: bool
    """It ends in an exact loop."""
    circles: bool
    """It loops, or ends in a loop with small variations."""
    repeated: float
    """The share of its 4-grams that occurred before."""
    tokens: int
    fresh: int
    """Its tokens, less those that repeat a long run: what is lost if a model merely stops early."""
    finished: bool


def repetition(answer: Completion) -> Repetition:
    tokens = answer.tokens
    loops = find_loop(tokens) is not None
    fresh = len(tokens) - len(repeats(tokens, RUN))
    return Repetition(
        loops, loops or is_circling(tokens), repeated_share(tokens), len(tokens), fresh, answer.finished
    )


def is_right(text: str, finished: bool, gold: str) -> bool:
    r"""Graded by the last box. Small models seldom write one, so a finished answer's last line also counts.

    >>> is_right("2 + 2 = 4\nThe answer is 4.", True, "4"), is_right("2 + 2 = 4", False, "4")
    (True, False)
    >>> is_right("So \\boxed{5}, not 4", True, "4")
    False
    """
    from math_verify import parse, verify

    if last_boxed(text) is not None or not finished:
        return is_correct(text, gold)
    return bool(verify(parse(rf"\boxed{{{gold}}}"), parse(text.strip().rpartition("\n")[2])))


def answer(model: LanguageModel, arm: Arm, prompts: Sequence[Prompt]) -> list[Completion]:
    tokens = [prompt.tokens for prompt in prompts]
    with applied(model, arm.edit):
        return generate(
            model.network,
            tokens,
            arm.decoding,
            tokenizer=model.tokenizer,
            description=f"{arm.name}: answering",
        )


class Disturbance:
    """KL(base ‖ edited) on fixed cases, for any edit from block `start` up."""

    def __init__(self, model: LanguageModel, cases: Sequence[Case], start: int) -> None:
        self.model, self.cases = model, cases
        self._runs = [Resumable(model, batch, start) for batch in batches(model, cases)]

    @torch.no_grad()
    def by_case(self, edit: Edit) -> list[float]:
        """The sum over each case's targets, with the edit really applied and rounded."""
        sums: dict[int, float] = {}
        for run in track(self._runs, "measuring KL"):
            base = run.logits()
            with applied(self.model, edit):
                kl = kl_divergence(base, run.logits())
            sums.update(zip(run.batch.places, run.batch.sum_by_case(kl).tolist(), strict=True))
        return [sums[place] for place in range(len(self.cases))]

    def per_token(self, edit: Edit) -> float:
        return sum(self.by_case(edit)) / sum(len(case.targets) for case in self.cases)
