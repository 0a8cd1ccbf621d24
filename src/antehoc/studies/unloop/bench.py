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
from antehoc.studies.unloop.drilling import passed
from antehoc.studies.unloop.drills import Drill
from antehoc.studies.unloop.scoring import Arm, answer
from antehoc.studies.unloop.texts import Prompt

SEALED = ("test", "transfer")
# These remedies are another one, at a setting that no drill holds back.
_STRICT = {"strict_ban": "answer_ngram_size", "strict_dry": "dry_allowed_length"}


class Bench:
    """What it generates is saved as it goes, so that a resumed cell does not repeat it."""

    def __init__(self, context: Context) -> None:
        self.context, params = context, context.params
        self.model = load_model(params["model"], params.get("revision"), params["device"], dtype="auto")
        self.base = Arm("base", {}, Decoding(**params["decoding"]))
        self.seed = self.base.decoding.seed

    def arm(self, method: str, setting: float) -> Arm:
        if method == "edited":
            edit = files.read_edit(self.context.folder("fit") / "edit.safetensors")
            return Arm(method, edit.at(setting), self.base.decoding)
        option = _STRICT.get(method, method)
        changes: dict[str, Any] = {option: setting if option == "repetition_penalty" else int(setting)}
        if option == "dry_allowed_length":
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

    def passed(self, key: str, arms: Sequence[Arm], drills: Sequence[Drill]) -> list[list[bool]]:
        return json.loads(self._once(f"{key}-passed", partial(passed, self.model, arms, drills)).read_bytes())

    def _once(self, name: str, compute: Callable[[], Sequence[object]]) -> Path:
        path = self.context.out / f"{name}.json"
        if not path.exists():
            files.write(path, compute())
        return path
