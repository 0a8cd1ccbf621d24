"""Whether an arm would write each drill's text, found without generating it token by token.

The text is fed whole, as a draft, and the arm's decoding is asked at each place what it would choose. So
one pass of the model serves every arm that has the same weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from antehoc import track
from antehoc.studies.language.cases import Case, Resumable, batch_tokens, batches, target_logits
from antehoc.studies.language.decoding import choose
from antehoc.studies.language.edits import applied
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop.drills import Drill
from antehoc.studies.unloop.scoring import Arm

_CUE = 2


def drill_case(model: LanguageModel, drill: Drill) -> Case:
    """At least two tokens of the answer are written for the model, so that a preamble is no failure."""
    text = model.encode(drill.text)
    given = max(_CUE, len(model.encode(drill.text[: drill.given])))
    return Case.continuing(model.prompt(drill.message, thinking=False) + text[:given], text[given:])


@dataclass(frozen=True)
class _Attempt:
    model: LanguageModel
    arm: Arm
    start: int
    """Where the answer starts. What was written for the model is part of it, for a ban as for the model."""
    wanted: str
    """The prompt and the whole answer, as text."""
    random: np.random.Generator

    def passes(self, draft: Case, logits: Tensor) -> bool:
        """Compared as text: an arm that spells it in other tokens goes on from those, with a new draft."""
        tokenizer = self.model.tokenizer
        while True:
            tokens = self._written(draft, logits)
            text, before = tokenizer.decode(list(tokens)), tokenizer.decode(list(tokens[:-1]))
            if text.startswith(self.wanted):
                return True
            rest = self.model.encode(self.wanted[len(text) :])
            if not (self.wanted.startswith(text) and len(text) > len(before) and rest):
                return False
            draft = Case.continuing(tokens, rest)
            with applied(self.model, self.arm.edit):
                logits = target_logits(self.model, batches(self.model, [draft])[0])

    def _written(self, draft: Case, logits: Tensor) -> tuple[int, ...]:
        """The draft up to the first token at which the arm chooses another, and that choice."""
        history = torch.tensor([draft.tokens], device=logits.device)
        for place, row in zip(draft.targets, logits[:, None], strict=True):
            draws = torch.tensor([self.random.random()], device=logits.device)
            generated, decoding = place - self.start, self.arm.decoding
            token = int(choose(row, history[:, :place], generated, draws, decoding, self.model.tokenizer))
            if token != draft.tokens[place]:
                return (*draft.tokens[:place], token)
        return draft.tokens


@torch.no_grad()
def passed(model: LanguageModel, arms: Sequence[Arm], drills: Sequence[Drill]) -> list[list[bool]]:
    """For each arm, whether it writes each drill's text exactly."""
    cases = [drill_case(model, drill) for drill in drills]
    lowest = min((layer for arm in arms for layer in arm.edit), default=0)
    results = [[False] * len(drills) for _ in arms]
    for batch in track(batches(model, cases, 2 * batch_tokens(model)), "drilling"):
        run = Resumable(model, batch, lowest)
        plain = None if all(arm.edit for arm in arms) else run.logits().float()
        for arm, found in zip(arms, results, strict=True):
            with applied(model, arm.edit):
                logits = run.logits().float() if arm.edit or plain is None else plain
            for place, own in zip(batch.places, logits.split(batch.rows.bincount().tolist()), strict=True):
                case = cases[place]
                start = len(case.tokens) - len(model.encode(drills[place].text))
                random = np.random.default_rng([arm.decoding.seed, place])
                attempt = _Attempt(model, arm, start, model.tokenizer.decode(list(case.tokens)), random)
                found[place] = attempt.passes(case, own)
    return results
