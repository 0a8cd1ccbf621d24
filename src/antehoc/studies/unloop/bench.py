"""What a stage works with: its model, the arms, and the answers that it has already paid for."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from antehoc import Context
from antehoc.studies.language.generation import Completion, Decoding
from antehoc.studies.language.model import load_model
from antehoc.studies.unloop import files
from antehoc.studies.unloop.drills import drills
from antehoc.studies.unloop.method import scaled
from antehoc.studies.unloop.scoring import Arm, answer, copied
from antehoc.studies.unloop.texts import Prompt, drill_case

SEALED = ("test", "transfer")


class Bench:
    """What it generates is saved as it goes, so that a resumed cell does not repeat it."""

    def __init__(self, context: Context) -> None:
        self.context, params = context, context.params
        self.model = load_model(params["model"], params.get("revision"), params["device"], dtype="auto")
        self.base = Arm("base", {}, Decoding(**params["decoding"]))
        self.seed = self.base.decoding.seed

    def arm(self, method: str, setting: float) -> Arm:
        if method in ("edited", "euclidean"):
            edit = files.read_edit(self.context.folder("fit") / f"{method}.safetensors")
            return Arm(method, scaled(edit, setting).at(1), self.base.decoding)
        changes: dict[str, Any] = {method: setting if method == "repetition_penalty" else int(setting)}
        if method == "dry_allowed_length":
            changes["dry_multiplier"] = self.context.params["baseline_dry_multiplier"]
        return Arm(method, {}, replace(self.base.decoding, **changes))

    def prompts(self, split: str) -> list[Prompt]:
        folder = self.context.opened("test") if split in SEALED else self.context.folder("split")
        return files.read_prompts(folder / f"{split}.json")

    def training_answers(self) -> list[Completion]:
        return files.read_answers(self.context.folder("sample") / "train-base-answers.json")

    def answers(self, key: str, arm: Arm, prompts: Sequence[Prompt]) -> list[Completion]:
        path = self._once(f"{key}-{arm.name}-answers", partial(answer, self.model, arm, prompts))
        answers = files.read_answers(path)
        self.context.count("answer_tokens", sum(len(each.tokens) for each in answers))
        return answers

    def copies(self, key: str, arm: Arm, split: str, count: int) -> list[bool]:
        cases = [drill_case(self.model, drill) for drill in drills(count, self.seed, split)]
        path = self._once(f"{key}-{arm.name}-copies", partial(copied, self.model, arm, cases))
        return json.loads(path.read_bytes())

    def _once(self, name: str, compute: Callable[[], Sequence[object]]) -> Path:
        path = self.context.out / f"{name}.json"
        if not path.exists():
            files.write(path, compute())
        return path
