"""What a user decides about a run. All of it goes into the plan."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import torch

from antehoc import InputError
from antehoc.studies.language.decoding import Decoding
from antehoc.studies.language.loops import SHORTEST

SMALLEST_SET = 8


@dataclass(frozen=True)
class Settings:
    model: str
    """A Hub name or a checkpoint folder."""
    prompts: Path | None = None
    """A file of prompts, with any solutions and answers. By default, the built-in set."""
    test_prompts: Path | None = None
    """A file to draw the test split from, in place of `prompts`."""
    transfer: Path | None = None
    """A file of prompts of another kind, on which the edit is also tried. No verdict reads it."""
    instruction: str | None = None
    """Added to every prompt. By default, a request to box the answer if the file has answers."""
    decoding: Decoding = field(default_factory=Decoding)
    max_kl: float = 0.01
    """The most that the edit may move predictions on ordinary text, in nats a token."""
    margin: float = 0.03
    """The largest fall in either family of drills, or in accuracy, that counts as no harm."""
    train_size: int = 160
    validation_size: int = 64
    test_size: int = 300
    extra_size: int | None = None
    """Test prompts for each baseline, and prompts from `transfer`. By default, `test_size`."""
    max_prompt_tokens: int = 512
    """Longer prompts are passed over, and counted."""
    baselines: bool = False
    """Also tune and test n-gram bans, DRY and a repetition penalty."""
    device: str = "auto"
    disclosure: str = ""
    """What had been seen before the plan was frozen."""
    larger_model: str | None = None
    """A Hub name or a folder, under which the answers' likelihood is measured. No verdict reads it."""

    def __post_init__(self) -> None:
        if not 0 < self.max_kl < math.inf:
            raise InputError(f"max_kl is {self.max_kl}; it must be above 0, such as 0.01")
        if not 0 < self.margin < 1:
            raise InputError(f"margin is {self.margin}; it is a share between 0 and 1, so 3 points is 0.03")
        for name in ("train_size", "validation_size", "test_size", "extra_size", "max_prompt_tokens"):
            if (size := getattr(self, name)) is not None and size < SMALLEST_SET:
                raise InputError(f"{name} is {size}; it must be at least {SMALLEST_SET}")
        if (most := self.decoding.max_new_tokens) < SHORTEST:
            raise InputError(f"max_new_tokens is {most}; it must be at least {SHORTEST}, or loops go unseen")
        if self.device != "auto":
            try:
                torch.empty(0, device=self.device)
            except (RuntimeError, AssertionError, ImportError) as error:
                raise InputError(f'device "{self.device}" is not available here; try "auto"') from error
