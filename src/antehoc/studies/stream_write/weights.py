"""Networks as `.npy` files: one named field for each setting and tensor, and nothing pickled."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from antehoc import InputError
from antehoc.studies.stream_write.carrier import Carrier
from antehoc.studies.stream_write.rendering import Renderer
from antehoc.studies.stream_write.scenes.frames import Array
from antehoc.studies.stream_write.surfaces.opacity import Opacity
from antehoc.studies.stream_write.writes import LearnedRule

Model = TypeVar("Model", bound=nn.Module)


def save_carrier(path: str | Path, carrier: Carrier) -> None:
    _save(path, carrier, {"grid": carrier.grid, **asdict(carrier.renderer)})


def load_carrier(path: str | Path) -> Carrier:
    """The carrier that was saved there, frozen."""
    stored = _read(path, "carrier", marker="grid")
    renderer = Renderer(int(stored["samples"]), bool(stored["divide_by_opacity"]))
    return _filled(Carrier(int(stored["grid"]), renderer), stored)


def save_rule(path: str | Path, rule: LearnedRule) -> None:
    _save(path, rule, {"scale": rule.scale, "max_norm": rule.max_norm})


def load_rule(path: str | Path) -> LearnedRule:
    """The write rule that was saved there, frozen."""
    stored = _read(path, "write rule", marker="max_norm")
    return _filled(LearnedRule(float(stored["scale"]), float(stored["max_norm"])), stored)


def save_opacity(path: str | Path, opacity: Opacity) -> None:
    _save(path, opacity, {"hidden": opacity.hidden})


def load_opacity(path: str | Path) -> Opacity:
    """The opacity network that was saved there, frozen."""
    stored = _read(path, "network of opacities", marker="hidden")
    return _filled(Opacity(int(stored["hidden"])), stored)


def _save(path: str | Path, model: nn.Module, settings: Mapping[str, float]) -> None:
    fields = {name: np.array(value, float) for name, value in settings.items()}
    fields |= {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    layout = [(name, array.dtype, array.shape) for name, array in fields.items()]
    with Path(path).open("wb") as file:
        np.save(file, np.array(tuple(fields.values()), layout))


def _read(path: str | Path, what: str, marker: str) -> Array:
    try:
        with Path(path).open("rb") as file:
            stored = np.lib.format.read_array(file)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: cannot read a {what} from it ({error})") from error
    if marker not in (stored.dtype.names or ()):
        raise InputError(f"{path}: this file does not hold a {what}")
    return stored


def _filled(model: Model, stored: Array) -> Model:
    model.load_state_dict({name: torch.tensor(np.array(stored[name])) for name in model.state_dict()})
    return model.requires_grad_(False)
