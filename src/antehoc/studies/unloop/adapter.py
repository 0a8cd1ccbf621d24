"""The edit as a PEFT LoRA adapter of rank one."""

import json
from pathlib import Path

from safetensors.torch import save_file
from transformers.pytorch_utils import Conv1D

from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.model import LanguageModel


def save_adapter(model: LanguageModel, edit: RankOne, folder: Path) -> None:
    """Write an adapter that `PeftModel.from_pretrained` loads, and that adds `edit.at(1)` to the weights."""
    names = {module: name for name, module in model.network.named_modules()}
    targets = [names[model.projection(layer)] for layer in edit.layers]
    tensors = {}
    for target, write, read in zip(targets, edit.write, edit.read, strict=True):
        tensors[f"base_model.model.{target}.lora_A.weight"] = read[None].clone()
        tensors[f"base_model.model.{target}.lora_B.weight"] = -write[:, None]
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": None if Path(model.source).is_dir() else model.source,
        "revision": model.revision,
        "target_modules": targets,
        "r": 1,
        "lora_alpha": 1,
        "fan_in_fan_out": isinstance(model.projection(edit.layers[0]), Conv1D),
        "inference_mode": True,
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "adapter_model.safetensors", metadata={"format": "pt"})
    (folder / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
