"""What training lowers: three losses, each on a batch of teacher-forced cases.

A token's *odds* are its log-odds, log p − log(1 − p). Unlike p, they still have a gradient deep in a loop.
"""

from typing import Protocol

import torch
from torch import Tensor, nn

from antehoc.studies.language.cases import Batch

_STRETCH = 24
_SAFE_ODDS = 4.0
_LIKELIEST = 16


class Loss(Protocol):
    def __init__(self, batch: Batch, base: Tensor) -> None:
        """`base` holds the unedited model's logits at the batch's targets."""

    def __call__(self, logits: Tensor) -> Tensor: ...


def odds(logits: Tensor, labels: Tensor) -> Tensor:
    logits, places = logits.float(), labels[:, None]
    return logits.gather(1, places)[:, 0] - logits.scatter(1, places, -torch.inf).logsumexp(1)


class Looping:
    """One wrong token ends a loop, so each stretch of about 24 repeats is pushed only at its weakest.

    The mean over stretches of softplus(1 + m), where m = −log Σ exp(−odds) is a soft minimum. To push every
    token, as unlikelihood training does (Welleck et al., 2020), would also break words in the middle.
    """

    def __init__(self, batch: Batch, base: Tensor) -> None:
        self.labels, self.counts = batch.labels, batch.rows.bincount().tolist()

    def __call__(self, logits: Tensor) -> Tensor:
        weakest = [
            -(-stretch).logsumexp(0)
            for case in odds(logits, self.labels).split(self.counts)
            for stretch in case.tensor_split(max(1, round(len(case) / _STRETCH)))
        ]
        return nn.functional.softplus(1 + torch.stack(weakest)).mean()


class Forgetting:
    """How far the tokens of a drill fall below their old odds, or below safe odds if those are lower.

    The Huber loss, summed over a drill, as one wrong token fails it. Nothing is gained by raising a token,
    and those that the base model gets wrong are left out.
    """

    def __init__(self, batch: Batch, base: Tensor) -> None:
        before = odds(base, batch.labels)
        self.batch, self.floor = batch, before.clamp(max=_SAFE_ODDS).masked_fill(before < -0.5, -torch.inf)

    def __call__(self, logits: Tensor) -> Tensor:
        fall = (self.floor - odds(logits, self.batch.labels)).relu()
        return nn.functional.huber_loss(fall, torch.zeros_like(fall), reduction="sum") / len(
            self.batch.places
        )


class Drifting:
    """KL(base ‖ edited) a token. To save memory, all but the base's 16 likeliest tokens count as one."""

    def __init__(self, batch: Batch, base: Tensor) -> None:
        self.tokens = base.topk(_LIKELIEST).indices
        self.before = self._lumped(base)

    def __call__(self, logits: Tensor) -> Tensor:
        return nn.functional.kl_div(self._lumped(logits), self.before, log_target=True, reduction="batchmean")

    def _lumped(self, logits: Tensor) -> Tensor:
        likeliest = logits.float().log_softmax(1).gather(1, self.tokens)
        rest = (1 - likeliest.exp().sum(1, keepdim=True)).clamp(min=1e-5)
        return torch.cat([likeliest, rest.log()], dim=1)
