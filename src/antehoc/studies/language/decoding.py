"""How the next token is chosen from the logits."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from antehoc import InputError

_LIKELY_NUCLEUS = 256
_DRY_BREAKERS = frozenset('\n:"*')  # llama.cpp's default


@dataclass(frozen=True)
class Decoding:
    """Decoding settings, named as in `transformers` or llama.cpp. By default greedy, with no penalty."""

    max_new_tokens: int = 320
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    presence_penalty: float = 0.0
    """Subtracted from the logit of every token generated so far; the prompt does not count."""
    repetition_penalty: float = 1.0
    """Divides the positive logits, and multiplies the negative, of tokens seen so far, prompt included."""
    no_repeat_ngram_size: int = 0
    """No run of this many tokens may occur twice, prompt included."""
    seed: int = 0
    answer_ngram_size: int = 0
    """The same ban within the answer alone, which leaves the model free to quote its prompt."""
    dry_multiplier: float = 0.0
    """The strength of the DRY penalty, prompt included; see `dry_penalties`."""
    dry_base: float = 1.75
    dry_allowed_length: int = 2

    def __post_init__(self) -> None:
        allowed = {
            "max_new_tokens": (self.max_new_tokens >= 1, "at least 1"),
            "temperature": (0 <= self.temperature < math.inf, "0 (greedy) or more"),
            "top_p": (0 < self.top_p <= 1, "above 0 and at most 1"),
            "top_k": (self.top_k >= 0, "0 (off) or more"),
            "presence_penalty": (math.isfinite(self.presence_penalty), "a finite number"),
            "repetition_penalty": (0 < self.repetition_penalty < math.inf, "above 0"),
            "no_repeat_ngram_size": (self.no_repeat_ngram_size >= 0, "0 (off) or more"),
            "seed": (self.seed >= 0, "0 or more"),
            "answer_ngram_size": (self.answer_ngram_size >= 0, "0 (off) or more"),
            "dry_multiplier": (0 <= self.dry_multiplier < math.inf, "0 (off) or more"),
            "dry_base": (1 < self.dry_base < math.inf, "above 1"),
            "dry_allowed_length": (self.dry_allowed_length >= 1, "at least 1"),
        }
        for name, (fits, wanted) in allowed.items():
            if not fits:
                raise InputError(f"{name} is {getattr(self, name)}; it must be {wanted}")


def choose(
    logits: Tensor, history: Tensor, generated: int, draws: Tensor, decoding: Decoding, tokenizer: Any = None
) -> Tensor:
    """One token a row.

    `history` is (rows, columns), padded on the left with −1; its last `generated` columns follow the prompt.
    `draws` holds one uniform number a row. Only DRY needs the `tokenizer`.
    """
    logits = logits.float()
    if decoding.repetition_penalty != 1:
        seen = history.where(history >= 0, history[:, -1:])
        old, penalty = logits.gather(1, seen), decoding.repetition_penalty
        logits = logits.scatter(1, seen, torch.where(old > 0, old / penalty, old * penalty))
    if decoding.presence_penalty and generated:
        seen = history[:, -generated:]
        logits = logits.scatter(1, seen, logits.gather(1, seen) - decoding.presence_penalty)
    if decoding.dry_multiplier:
        breakers = _sequence_breakers(tokenizer).to(history.device)
        logits = logits - dry_penalties(history, logits.shape[1], breakers, decoding)
    answer = history[:, history.shape[1] - generated :]
    for text, size in ((history, decoding.no_repeat_ngram_size), (answer, decoding.answer_ngram_size)):
        if 0 < size <= text.shape[1]:
            logits = logits.index_put(_repeats(text, size), logits.new_tensor(-math.inf))
    if decoding.temperature == 0:
        # On a CPU, NumPy finds a maximum several times faster.
        return torch.from_numpy(logits.numpy().argmax(1)) if logits.is_cpu else logits.argmax(1)
    probabilities, tokens = _candidates(logits / decoding.temperature, decoding)
    cumulative = probabilities.cumsum(1)
    places = (cumulative < draws.clamp(min=1e-12)[:, None] * cumulative[:, -1:]).sum(1, keepdim=True)
    return tokens.gather(1, places)[:, 0]


def dry_penalties(history: Tensor, vocab: int, breakers: Tensor, decoding: Decoding) -> Tensor:
    """What llama.cpp's DRY sampler ("don't repeat yourself") subtracts from each logit: (rows, vocab).

    If the last n tokens occurred before, and n ≥ the allowed length, the token that followed them loses
    multiplier · base^(n − allowed length), for the largest such n. Those n tokens hold none of the
    `breakers`, and a breaker itself loses nothing.
    """
    steepest = int(math.log(torch.finfo(torch.float32).max, decoding.dry_base))
    window = min(history.shape[1], decoding.dry_allowed_length + steepest)
    tail = history[:, -window:]
    tail = tail.masked_fill(torch.isin(tail, breakers), -2)  # matches nothing, not even padding
    rows, ends = (history[:, :-1] == tail[:, -1:]).nonzero(as_tuple=True)
    earlier = torch.nn.functional.pad(history, (window - 1, 0), value=-1).unfold(1, window, 1)[rows, ends]
    excess = (earlier == tail[rows]).flip(1).cumprod(1).sum(1) - decoding.dry_allowed_length
    following = history[rows, ends + 1]
    penalties = decoding.dry_multiplier * decoding.dry_base ** excess.float()
    penalties = penalties.masked_fill((excess < 0) | torch.isin(following, breakers), 0)
    flat = penalties.new_zeros(len(history) * vocab)
    return flat.scatter_reduce_(0, rows * vocab + following, penalties, "amax").view(-1, vocab)


@lru_cache(maxsize=1)
def _sequence_breakers(tokenizer: Any) -> Tensor:
    """The tokens whose text holds a character that ends a run for DRY."""
    if tokenizer is None:
        raise InputError("dry_multiplier is set, and DRY needs the model's tokenizer; pass `tokenizer`")
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    found = [token for token, text in enumerate(texts) if not _DRY_BREAKERS.isdisjoint(text)]
    return torch.tensor(found, dtype=torch.long)


def _repeats(history: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The (row, token) pairs that would complete a run of `size` tokens a second time."""
    runs = history.unfold(1, size, 1)  # (rows, starts, size)
    tail = history[:, None, history.shape[1] - size + 1 :]
    rows, starts = ((runs[..., :-1] == tail).all(2) & (runs[..., 0] >= 0)).nonzero(as_tuple=True)
    return rows, runs[rows, starts, -1]


def _candidates(logits: Tensor, decoding: Decoding) -> tuple[Tensor, Tensor]:
    """Unnormalised probabilities after top-k and top-p, and the tokens that they belong to."""
    vocab = logits.shape[1]
    if decoding.top_k:
        top, tokens = logits.topk(min(decoding.top_k, vocab))
        probabilities = top.softmax(1)
    elif decoding.top_p == 1:
        return logits.softmax(1), torch.arange(vocab, device=logits.device).expand_as(logits)
    else:
        # Sorting the vocabulary costs more than a small model's forward pass, and is seldom needed.
        everything = logits.softmax(1)
        probabilities, tokens = everything.topk(min(_LIKELY_NUCLEUS, vocab))
        if probabilities.sum(1).min() < decoding.top_p:
            probabilities, tokens = everything.sort(descending=True)
    return probabilities * (probabilities.cumsum(1) - probabilities < decoding.top_p), tokens
