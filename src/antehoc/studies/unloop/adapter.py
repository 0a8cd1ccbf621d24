"""The edit as a PEFT LoRA adapter."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from safetensors.torch import save
from transformers.pytorch_utils import Conv1D

from antehoc.studies.language.edits import LowRank
from antehoc.studies.language.model import LanguageModel


def save_adapter(model: LanguageModel, edit: LowRank, folder: Path) -> None:
    """Write an adapter that `PeftModel.from_pretrained` loads, and that adds `edit.at(1)` to the weights."""
    targets, tensors = [], {}
    for names, write, read in zip(_targets(model, edit.layers), edit.write, edit.read, strict=True):
        targets += names
        for name in names:
            tensors[f"base_model.model.{name}.lora_A.weight"] = read.contiguous().clone()
            tensors[f"base_model.model.{name}.lora_B.weight"] = -write.T.contiguous()
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": None if Path(model.source).is_dir() else model.source,
        "revision": model.revision,
        "target_modules": targets,
        "r": edit.read.shape[1],
        "lora_alpha": edit.read.shape[1],
        "fan_in_fan_out": isinstance(model.projection(edit.layers[0]), Conv1D),
        "inference_mode": True,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "adapter_model.safetensors").write_bytes(save(tensors, metadata={"format": "pt"}))
    (folder / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


def _targets(model: LanguageModel, layers: Sequence[int]) -> list[list[str]]:
    """Each edited module's names. A multimodal checkpoint loads whole or as a text model, so it has two."""
    network, projections = model.network, [model.projection(layer) for layer in layers]
    names = [[name] for name in _names(network, projections)]
    config = transformers.AutoConfig.from_pretrained(model.source, revision=model.revision)
    whole_class = getattr(transformers, (config.architectures or [""])[0], None)
    if whole_class and type(config) is not type(network.config):
        with torch.device("meta"):
            whole = whole_class(config)
        (decoder,) = _names(whole, [whole.get_decoder()])
        for known, inner in zip(names, _names(network.get_decoder(), projections), strict=True):
            known.append(f"{decoder}.{inner}")
    return names


def _names(network: torch.nn.Module, modules: Sequence[torch.nn.Module]) -> list[str]:
    names = {module: name for name, module in network.named_modules()}
    return [names[module] for module in modules]
