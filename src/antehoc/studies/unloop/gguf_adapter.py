"""The edit as a GGUF LoRA adapter, for llama.cpp's `--lora`."""

from pathlib import Path

from gguf import GGUFType, GGUFWriter, Keys

from antehoc.studies.language.edits import LowRank
from antehoc.studies.language.model import LanguageModel

ARCHITECTURES = {
    "gpt2": "gpt2",
    "llama": "llama",
    "mistral": "llama",
    "qwen2": "qwen2",
    "qwen3": "qwen3",
    "qwen3_5_text": "qwen35",
}
"""llama.cpp's name for each `model_type`. Its converter neither permutes nor scales their MLP outputs."""


def save_gguf(model: LanguageModel, edit: LowRank, path: Path) -> None:
    """Write an adapter that adds `edit.at(1)` to the original model, or nothing if its type is not known.

    llama.cpp adds (alpha ÷ rank) · B · A to a matrix, which it holds as (outputs, inputs) in every model.
    """
    if (architecture := ARCHITECTURES.get(model.network.config.model_type)) is None:
        return
    writes, reads = edit.write.float().cpu(), edit.read.float().cpu()
    writer = GGUFWriter(path, architecture)
    writer.add_type(GGUFType.ADAPTER)
    writer.add_string(Keys.Adapter.TYPE, "lora")
    writer.add_float32(Keys.Adapter.LORA_ALPHA, reads.shape[1])
    for layer, write, read in zip(edit.layers, writes, reads, strict=True):
        writer.add_tensor(f"blk.{layer}.ffn_down.weight.lora_a", read.numpy())
        writer.add_tensor(f"blk.{layer}.ffn_down.weight.lora_b", -write.T.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
