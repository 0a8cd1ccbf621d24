"""What an edit, really applied, does: to loops, and to productive text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from antehoc import track
from antehoc.studies.dual_edit.cases import CasePair
from antehoc.studies.dual_edit.geometry import Resources
from antehoc.studies.language.cases import Case, Resumable, batches, kl_divergence, log_probs, resumables
from antehoc.studies.language.edits import Edit, RankOne, applied
from antehoc.studies.language.gains import Match, match_gain
from antehoc.studies.language.model import LanguageModel


@dataclass(frozen=True)
class Search:
    points: int = 8
    span: float = 64
    """The grid runs from the reference gain over this to the reference gain times this."""
    tolerance: float = 0.01
    steps: int = 40


class LoopMeter:
    """Mean ΔR, edited minus base, where R is a loop case's summed target log-probability."""

    def __init__(
        self,
        model: LanguageModel,
        loops: Sequence[Case],
        first_layer: int,
        resources: Resources | None = None,
    ) -> None:
        resources = resources or Resources()
        self.evaluations = 0
        self.tokens = 0
        self._model, self._count = model, len(loops)
        grouped = batches(model, loops, resources.batch_tokens)
        self._runs = resumables(model, grouped, first_layer, resources.keep_bytes)
        self._base = self._mean()

    def effect(self, edit: Edit) -> float:
        with applied(self._model, edit):
            return self._mean() - self._base

    def match(self, edit: RankOne, target: float, around: float, search: Search) -> Match:
        """The gain at which this edit's effect is the target."""
        grid = np.geomspace(around / search.span, around * search.span, search.points).tolist()
        return match_gain(
            lambda gain: self.effect(edit.at(gain)), target, grid, search.tolerance, search.steps
        )

    def _mean(self) -> float:
        self.evaluations += 1
        self.tokens += sum(run.batch.inputs.numel() for run in self._runs)
        return sum(float(log_probs(run.logits(), run.batch.labels).sum()) for run in self._runs) / self._count


@dataclass(frozen=True)
class Score:
    """One edit on one problem."""

    kl: float
    """KL(base ‖ edited), averaged over the productive targets."""
    effect: float
    """ΔR on the loop case."""
    productive_change: float
    """The change in the productive targets' summed log-probability."""
    loop_kl: float
    """KL averaged over the loop targets, with the target token removed from both distributions."""


def score(
    model: LanguageModel, pairs: Sequence[CasePair], edits: Sequence[Edit], batch_tokens: int | None = None
) -> list[list[Score]]:
    """For each edit, its score on each problem."""
    kl, change = _compare(model, [pair.productive for pair in pairs], edits, batch_tokens, loops=False)
    loop_kl, effect = _compare(model, [pair.loop for pair in pairs], edits, batch_tokens, loops=True)
    table = torch.stack([kl, effect, change, loop_kl], dim=-1).tolist()
    return [[Score(*values) for values in by_problem] for by_problem in table]


def _compare(
    model: LanguageModel, cases: Sequence[Case], edits: Sequence[Edit], batch_tokens: int | None, loops: bool
) -> tuple[Tensor, Tensor]:
    """The mean KL and the change in summed log-probability, each (edits, cases)."""
    kl, change = torch.zeros(2, len(edits), len(cases), dtype=torch.float64)
    first_layer = min(min(edit) for edit in edits)
    for batch in track(
        batches(model, cases, batch_tokens), "scoring loops" if loops else "scoring solutions"
    ):
        run = Resumable(model, batch, first_layer, pruned=True)
        base, places = run.logits(), list(batch.places)
        targets = batch.sum_by_case(torch.ones_like(batch.labels))
        for number, edit in enumerate(edits):
            with applied(model, edit):
                edited = run.logits()
            divergence = kl_divergence(base, edited, without=batch.labels if loops else None)
            gained = log_probs(edited, batch.labels) - log_probs(base, batch.labels)
            kl[number, places] = (batch.sum_by_case(divergence) / targets).cpu()
            change[number, places] = batch.sum_by_case(gained).cpu()
    return kl, change
