"""What the stages hand to one another. Nothing is pickled."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from antehoc.studies.language.edits import LowRank
from antehoc.studies.language.generation import Completion
from antehoc.studies.unloop.texts import Prompt


def write(path: Path, values: Sequence[object]) -> None:
    """The file appears whole or not at all, so that its presence can mean that the work is done."""
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(values, default=asdict), encoding="utf-8")
    draft.replace(path)


def read_prompts(path: Path) -> list[Prompt]:
    stored = json.loads(path.read_bytes())
    return [
        Prompt(**each | {"tokens": tuple(each["tokens"]), "solution": tuple(each["solution"])})
        for each in stored
    ]


def read_answers(path: Path) -> list[Completion]:
    return [Completion(tuple(each["tokens"]), each["finished"]) for each in json.loads(path.read_bytes())]


def write_edit(path: Path, edit: LowRank) -> None:
    write, read = edit.write.contiguous(), edit.read.contiguous()
    save_file({"layers": torch.tensor(edit.layers), "write": write, "read": read}, path)


def read_edit(path: Path) -> LowRank:
    stored = load_file(path)
    return LowRank(tuple(stored["layers"].tolist()), stored["write"], stored["read"])
