"""The stages of the `shortcut-digits` template. Each imports PyTorch only if it needs it."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc import Context, InputError, require_extra
from antehoc.studies.shortcut.interventions import ablate, patch, patch_each
from antehoc.studies.shortcut.layer import Layer
from antehoc.studies.shortcut.population import predict
from antehoc.studies.shortcut.predictions import flip_rate, log_loss
from antehoc.studies.shortcut.probing import probe
from antehoc.studies.shortcut.rows import Rows, by_example, labelled, scored, write_tables

if TYPE_CHECKING:
    from torch import nn

    from antehoc.studies.shortcut.digits import Digits

Params = Mapping[str, Any]


def split(context: Context) -> None:
    """Deal the images into three sets, and seal the test set."""
    require_extra("shortcut", "torch", "sklearn")
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True)
    test, validation = context.params["test_images"], context.params["validation_images"]
    if min(test, validation, len(digits) - test - validation) < 1:
        raise InputError(
            f"test_images and validation_images must leave some of the {len(digits):,} to train on"
        )
    order = np.random.default_rng(context.params["split_seed"]).permutation(len(digits))
    paths = [context.sealing("test") / "test.npz", context.out / "validation.npz", context.out / "train.npz"]
    for path, ids in zip(paths, np.split(order, [test, test + validation]), strict=True):
        np.savez(path, ids=ids, ink=pixels[ids] / 16, digits=digits[ids])


def train(context: Context) -> None:
    """One network for each arm. They share initial weights and batches, and differ only in the tints."""
    import torch

    from antehoc.studies.shortcut.digits import network, train_epochs

    params, seed = context.params, context.cell["seed"]
    images, validation = (_load(context.folder("split") / name) for name in ("train.npz", "validation.npz"))
    losses: dict[int, dict[str, float]] = defaultdict(dict)
    for arm, agreement in params["tint_agrees"].items():
        torch.manual_seed(seed)
        model = network(params["width"])
        painted = images.paint(images.draw_tints(agreement, seed), params["tint_strength"])
        held_out = validation.paint(validation.draw_tints(agreement, seed), params["tint_strength"])
        for epoch in train_epochs(model, painted, images.labels, **params["training"]):
            losses[epoch][f"{arm}_val_loss"] = log_loss(validation.labels, logits=model(held_out))
        torch.save(model.state_dict(), context.out / f"{arm}.pt")
    for epoch, values in losses.items():
        context.log(epoch, **values)


def measure(context: Context) -> None:
    """Choose units and fit probes on the validation images, and score everything on the test images."""
    write_tables(context, _measured(context))


def _measured(context: Context) -> Rows:
    params = context.params
    validation = _load(context.folder("split") / "validation.npz")
    test = _load(context.opened("test") / "test.npz")
    for cell, folder in context.cells("train"):
        for arm in params["tint_agrees"]:
            layer = Layer(_restore(folder / f"{arm}.pt", params["width"]), params["layer"])
            measured = [*_predictions(layer, test, params), *_probes(layer, validation, test, params)]
            if arm == params["patched_arm"]:
                measured += _interventions(layer, validation, test, params, cell["seed"])
            yield from labelled(measured, arm=arm, seed=cell["seed"])


def _predictions(layer: Layer, test: "Digits", params: Params) -> Rows:
    """Each image is shown in the tint that agrees with its label, and in the one that conflicts."""
    logits = layer.read(test.in_both_tints(params["tint_strength"])[0]).scores
    labels, agrees = np.tile(test.labels.numpy(), 2), np.repeat([True, False], len(test.labels))
    predicted = predict(logits)
    correct = predicted == labels
    per_image = {"label": test.labels.int(), "agreeing": correct[agrees], "conflicting": correct[~agrees]}
    yield from by_example("predictions", {"image": test.ids, **per_image})

    flips = flip_rate(predicted[agrees], predicted[~agrees])
    for environment, rate in params["environments"].items():
        scores = scored(logits, labels, agrees, np.where(agrees, rate, 1 - rate), flips, params["thresholds"])
        yield from labelled(scores, environment=environment)


def _interventions(layer: Layer, validation: "Digits", test: "Digits", params: Params, seed: int) -> Rows:
    """Patch from the agreeing tint into the conflicting one. Changes of logit count towards the label."""
    ranking = patch_each(layer, *validation.paired(params["tint_strength"])).recovery
    chosen = np.argsort(-ranking)[: params["chosen_units"]]
    at_random = np.random.default_rng(seed).choice(len(ranking), len(chosen), replace=False)

    agreeing, conflicting = test.paired(params["tint_strength"])
    sign = test.labels.numpy()
    patched = patch(layer, agreeing, conflicting, chosen)
    moved = {
        "gap": patched.clean - patched.changed,
        "chosen": patched.patched - patched.changed,
        "random": patch(layer, agreeing, conflicting, at_random).patched - patched.changed,
        "zeroed_gap": ablate(layer, agreeing, chosen).ablated - ablate(layer, conflicting, chosen).ablated,
    }
    # Four decimals keep the record small, and are far below the sampling error.
    towards_label = {name: np.round(sign * change, 4) for name, change in moved.items()}
    yield from by_example("patching", {"image": test.ids, **towards_label})

    units = np.arange(len(ranking))
    recovery = {
        "validation_recovery": ranking,
        "test_recovery": patch_each(layer, agreeing, conflicting).recovery,
    }
    yield from by_example("units", {"unit": units, "chosen": np.isin(units, chosen), **recovery})


def _probes(layer: Layer, validation: "Digits", test: "Digits", params: Params) -> Rows:
    strength = params["tint_strength"]
    found = probe(layer, validation.in_both_tints(strength), test.in_both_tints(strength))
    changed = predict(found.removal.intact) != predict(found.removal.ablated)
    # (2 × images,) → the mean over each image's two tints
    read, changed = (values.reshape(2, -1).mean(axis=0) for values in (found.correct, changed))
    yield from by_example("probes", {"image": test.ids, "read": read, "changed": changed})


def _load(path: Path) -> "Digits":
    from antehoc.studies.shortcut.digits import Digits

    return Digits.load(path)


def _restore(path: Path, width: int) -> "nn.Module":
    import torch

    from antehoc.studies.shortcut.digits import network

    model = network(width)
    model.load_state_dict(torch.load(path, weights_only=True))
    return model
