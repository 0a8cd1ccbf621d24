"""What stages hand to one another, and the model and cases that they build from it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from safetensors.torch import load_file, save_file
from torch import Tensor

from antehoc import Context
from antehoc.studies.dual_edit.arms import Arm
from antehoc.studies.dual_edit.cases import CasePair, case_pair
from antehoc.studies.dual_edit.effects import LoopMeter
from antehoc.studies.dual_edit.estimation import Sums, halves
from antehoc.studies.dual_edit.geometry import Geometry, Resources
from antehoc.studies.dual_edit.stages.drawing import Drawn
from antehoc.studies.dual_edit.stages.settings import Settings
from antehoc.studies.language.cases import Case
from antehoc.studies.language.edits import Edit, RankOne
from antehoc.studies.language.model import LanguageModel, load_model
from antehoc.studies.language.problems import Problem

Rows = Iterator[dict[str, Any]]


class Workspace:
    """One cell's view of the study. Each part is loaded when it is first used."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.settings = Settings.read(context.params)

    @cached_property
    def model(self) -> LanguageModel:
        return load_model(self.settings.model, self.settings.model_revision, self.settings.device)

    def save_set(self, name: str, members: Sequence[Drawn]) -> None:
        folder = self.context.sealing(name) if name == "evaluation" else self.context.out
        (folder / f"{name}.json").write_text(json.dumps([asdict(member) for member in members]))

    def members(self, name: str) -> list[Drawn]:
        folder = self.context.opened(name) if name == "evaluation" else self.context.folder("sets")
        saved = json.loads((folder / f"{name}.json").read_bytes())
        used = saved[: self.settings.estimation_problems] if name == "estimation" else saved
        return [Drawn(member["id"], Problem(**member["problem"])) for member in used]

    def pairs(self, name: str) -> list[CasePair]:
        return [case_pair(self.model, member.problem, self.settings.cases) for member in self.members(name)]

    def estimation_halves(self, kind: Literal["productive", "loop"]) -> tuple[list[Case], list[Case]]:
        return halves([getattr(pair, kind) for pair in self.pairs("estimation")], self.settings.seed)

    def save(self, name: str, tensors: Mapping[str, Tensor]) -> None:
        owned = {key: tensor.cpu().contiguous().clone() for key, tensor in tensors.items()}
        save_file(owned, _tensor_file(self.context.out, name))

    def load(self, stage: str, name: str) -> dict[str, Tensor]:
        return load_file(_tensor_file(self.context.folder(stage), name))

    @cached_property
    def switch(self) -> RankOne:
        saved = self.load("decompose", "switch")
        return RankOne(tuple(saved["layers"].tolist()), saved["write"], saved["read"])

    def saved_edit(self) -> Edit:
        return {int(layer): change for layer, change in self.load("decompose", "difference").items()}

    def arms(self, group: str = "main") -> dict[str, Arm]:
        return {name: Arm(direction) for name, direction in sorted(self.load("estimate", group).items())}

    def save_sums(self, half: int, sums: Sums) -> None:
        tensors = {"b": sums.b, "trace": sums.b.new_tensor(sums.trace), "approximation": sums.approximation}
        self.save(f"half{half}", {key: tensor for key, tensor in tensors.items() if tensor is not None})

    def sums(self, half: int) -> Sums:
        saved = self.load("estimate", f"half{half}")
        return Sums(saved["b"], float(saved["trace"]), saved.get("approximation"))

    def gains(self, point: str, names: Iterable[str]) -> dict[str, float]:
        """The gain at a point of each of these arms that has one there."""
        found = {name: self.context.facts.get(f"gain_{name}_at_{point}") for name in names}
        return {name: gain for name, gain in found.items() if gain is not None}

    def resources(self, share: float = 1) -> Resources:
        kernels = self.context.facts.get("kernels", "installed")
        return Resources(kernels, keep_bytes=int(self.settings.keep_memory * share))

    def geometry(self, cases: Sequence[Case], share: float = 0) -> Geometry:
        """`share` is its part of the memory for what is kept between passes."""
        return Geometry(self.model, self.switch, cases, self.resources(share), self._count_linearised)

    def meter(self) -> LoopMeter:
        loops = [pair.loop for pair in self.pairs("matching")]
        return LoopMeter(self.model, loops, min(self.switch.layers), self.resources())

    def facts(self, **values: bool | float | str | None) -> None:
        for name, value in values.items():
            self.context.fact(name, value)

    def _count_linearised(self, tokens: int) -> None:
        self.context.count("linearised_tokens", tokens)


def _tensor_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"
