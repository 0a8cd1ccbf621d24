"""Batched generation for any Hugging Face causal model, in which a finished row leaves its batch."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import takewhile
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from antehoc import InputError, track
from antehoc.studies.language.attention import RowCache, stepwise_attention
from antehoc.studies.language.decoding import Decoding, choose
from antehoc.studies.language.model import context_of
from antehoc.studies.language.packing import packed_weights

__all__ = ["Completion", "Decoding", "end_tokens", "generate"]

_MOST_ROWS = 192
_CPU_CACHE_BYTES = 3 << 29
# A CPU is fastest while the activations fit its cache; a GPU needs far more to be busy.
_PROMPT_TOKENS_AT_ONCE = {"cpu": 512, "cuda": 8192}


@dataclass(frozen=True)
class Completion:
    tokens: tuple[int, ...]
    """What was generated, without the prompt or the end token."""
    finished: bool
    """Whether the model ended it, rather than the token limit."""


def generate(
    model: PreTrainedModel,
    prompts: Sequence[Sequence[int]],
    decoding: Decoding,
    *,
    stop: Collection[int] | None = None,
    tokenizer: Any = None,
    description: str = "generating",
) -> list[Completion]:
    """Continue each prompt, in the model's own dtype and on its device.

    Each row has its own random stream, fixed by the seed and its place in `prompts`, so batching does not
    change what is drawn. `stop` defaults to the model's end tokens. Only DRY needs the `tokenizer`.
    """
    _check_lengths(model, prompts, decoding)
    ends = frozenset(end_tokens(model) if stop is None else stop)
    batches = [{row: prompts[row] for row in rows} for rows in _batches(model, prompts, decoding)]
    steps = (ended for batch in batches for ended in _continue(model, batch, decoding, ends, tokenizer))
    done: dict[int, Completion] = {}
    with torch.inference_mode(), stepwise_attention(model), packed_weights(model):
        for ended in track(steps, description, total=len(batches) * decoding.max_new_tokens):
            done |= ended
    return [done[row] for row in range(len(prompts))]


def end_tokens(model: PreTrainedModel) -> set[int]:
    """The tokens at which the model's own `generate` would stop."""
    ends = getattr(model.generation_config, "eos_token_id", None)
    return {ends} if isinstance(ends, int) else set(ends or ())


def _check_lengths(model: PreTrainedModel, prompts: Sequence[Sequence[int]], decoding: Decoding) -> None:
    context = context_of(model)
    for number, prompt in enumerate(prompts, start=1):
        if not prompt:
            raise InputError(f"prompt {number} is empty; give it at least one token")
        if len(prompt) + decoding.max_new_tokens > context:
            raise InputError(
                f"prompt {number} has {len(prompt):,} tokens, and with {decoding.max_new_tokens:,} new ones "
                f"it overruns the model's context of {context:,}; shorten it or generate fewer tokens"
            )


def _batches(
    model: PreTrainedModel, prompts: Sequence[Sequence[int]], decoding: Decoding
) -> Iterator[list[int]]:
    """Rows of like length, as many as the memory for keys and values allows."""
    room = _cache_tokens(model)
    batch: list[int] = []
    used = 0
    for row in sorted(range(len(prompts)), key=lambda row: len(prompts[row])):
        width = len(prompts[row]) + decoding.max_new_tokens
        padded = width * (len(batch) + 1)
        # A batch costs about as much as twenty more rows, so padding beyond that is better split off.
        if batch and (len(batch) == _MOST_ROWS or padded > room or padded - used > 20 * width):
            yield batch
            batch, used = [], 0
        batch.append(row)
        used += width
    if batch:
        yield batch


def _cache_tokens(model: PreTrainedModel) -> int:
    config = model.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    width = (getattr(config, "num_key_value_heads", None) or heads) * head_size
    per_token = 2 * config.num_hidden_layers * width * model.dtype.itemsize
    on_gpu = model.device.type == "cuda"
    return (torch.cuda.mem_get_info(model.device)[0] // 2 if on_gpu else _CPU_CACHE_BYTES) // per_token


def _common_start(prompts: Collection[Sequence[int]]) -> list[int]:
    """The tokens that all prompts open with, such as a chat template's, short of any prompt's last."""
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


class _Batch:
    """The rows still running, padded on the left so that they all grow in the same column."""

    def __init__(self, model: PreTrainedModel, prompts: dict[int, Sequence[int]], decoding: Decoding) -> None:
        self.model = model
        self.accepted = signature(model.forward).parameters
        self.cache = RowCache(model.config)
        self.cache_name = next(
            (name for name in ("cache", "cache_params") if name in self.accepted), "past_key_values"
        )
        self.rows = list(prompts)
        self.start = self.length = max(map(len, prompts.values()))
        tokens = torch.full((len(prompts), self.start + decoding.max_new_tokens), -1)
        for place, prompt in enumerate(prompts.values()):
            tokens[place, self.start - len(prompt) : self.start] = torch.tensor(prompt)
        self.tokens = tokens.to(model.device)  # (rows, columns), −1 where there is none
        draws = [
            np.random.default_rng([decoding.seed, row]).random(decoding.max_new_tokens) for row in prompts
        ]
        self.draws = torch.from_numpy(np.stack(draws)).float().to(model.device)
        self.read = 0
        opening = _common_start(prompts.values())
        if opening and self.cache.is_plain and "position_ids" in self.accepted:
            # The first columns hold only the opening, shifted by each row's padding, so it is read once.
            self._feed(self.tokens.new_tensor([opening]))
            self.cache.spread((self.tokens[:, : self.start] < 0).sum(1))

    def logits(self) -> Tensor:
        """The next token's: (rows, vocab)."""
        return self._feed(self.tokens[:, : self.length])

    def _feed(self, tokens: Tensor) -> Tensor:
        """Give the model the columns that it has not read, and return the last one's logits."""
        rows, length = tokens.shape
        stride = _PROMPT_TOKENS_AT_ONCE.get(self.model.device.type, 512) // rows
        if self.cache.recurs:
            stride = length  # not every recurrent layer can take up a prompt where it left off
        while self.read < length:
            end = min(length, self.read + stride)
            present = tokens[:, :end] >= 0
            last = slice(-1, None) if end == length else slice(0)
            optional = {
                "position_ids": (present.cumsum(1)[:, self.read :] - 1).clamp(min=0),
                # An index, since a slice would reach the head strided, and PyTorch then copies its weight.
                "logits_to_keep": torch.arange(end - self.read, device=present.device)[last],
            }
            output = self.model(
                input_ids=tokens[:, self.read : end].clamp(min=0),
                # A purely recurrent model masks its input, and not what it has cached.
                attention_mask=present[:, 0 if self.cache.attends else self.read :].long(),
                use_cache=True,
                **{self.cache_name: self.cache},
                **{name: value for name, value in optional.items() if name in self.accepted},
            )
            self.read = end
        return output.logits[:, -1]

    def append(self, tokens: Tensor) -> None:
        self.tokens[:, self.length] = tokens
        self.length += 1

    def generated(self, place: int) -> tuple[int, ...]:
        return tuple(self.tokens[place, self.start : self.length].tolist())

    def drop(self, places: Collection[int]) -> None:
        """Fill each vacated place with a row from the end, so that few rows have to move."""
        left = len(self.rows) - len(places)
        movers = (place for place in range(left, len(self.rows)) if place not in places)
        order = [next(movers) if place in places else place for place in range(left)]
        self.rows = [self.rows[place] for place in order]
        index = torch.tensor(order, dtype=torch.long, device=self.tokens.device)
        self.tokens, self.draws = self.tokens[index], self.draws[index]
        self.cache.reorder_cache(cast("torch.LongTensor", index))


def _continue(
    model: PreTrainedModel,
    prompts: dict[int, Sequence[int]],
    decoding: Decoding,
    ends: Collection[int],
    tokenizer: Any,
) -> Iterator[dict[int, Completion]]:
    """For each step, the rows that end at it."""
    batch = _Batch(model, prompts, decoding)
    for step in range(decoding.max_new_tokens):
        history = batch.tokens[:, : batch.length]
        chosen = choose(batch.logits(), history, step, batch.draws[:, step], decoding, tokenizer)
        ended = {place for place, token in enumerate(chosen.tolist()) if token in ends}
        yield {batch.rows[place]: Completion(batch.generated(place), finished=True) for place in ended}
        if len(ended) == len(batch.rows):
            return
        batch.append(chosen)
        if ended:
            batch.drop(ended)
    yield {row: Completion(batch.generated(place), finished=False) for place, row in enumerate(batch.rows)}
