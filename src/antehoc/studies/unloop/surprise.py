"""How unlikely a larger model finds an answer's text, where it does not repeat itself."""

from collections.abc import Sequence

import torch

from antehoc.studies.language.cases import Case, batch_tokens, batches, target_logits
from antehoc.studies.language.loops import repeats
from antehoc.studies.language.model import LanguageModel, context_of

_GRAM = 4


def _case(model: LanguageModel, message: str, answer: str) -> Case:
    prompt = model.prompt(message, thinking=False, ending="")
    tokens = model.encode(answer)[: max(0, context_of(model.network) - len(prompt))]
    new = sorted(set(range(len(tokens))) - set(repeats(tokens, _GRAM)))
    return Case(prompt + tokens, tuple(len(prompt) + place for place in new))


@torch.no_grad()
def surprises(model: LanguageModel, message: str, answers: Sequence[str]) -> list[float | None]:
    """For each answer to `message`, the negative log-likelihood in nats a token; None if it is empty.

    Tokens that complete a 4-gram seen earlier in the answer are left out. Every model finds a loop very
    likely, so if they were scored, looping would win.
    """
    cases = [_case(model, message, answer) for answer in answers]
    distinct = [case for case in dict.fromkeys(cases) if case.targets]
    nats: dict[Case, float] = {}
    for batch in batches(model, distinct, 2 * batch_tokens(model)):
        each = torch.nn.functional.cross_entropy(
            target_logits(model, batch).float(), batch.labels, reduction="none"
        )
        nats.update(
            zip((distinct[place] for place in batch.places), batch.sum_by_case(each).tolist(), strict=True)
        )
    return [nats[case] / len(case.targets) if case.targets else None for case in cases]
