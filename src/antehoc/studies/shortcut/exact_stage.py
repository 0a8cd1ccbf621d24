"""The one stage of the `shortcut` template: five demonstrations, each enumerated and none sampled."""

from collections.abc import Iterator, Mapping
from itertools import permutations, product
from typing import Any

import numpy as np

from antehoc import Context, InputError
from antehoc.studies.shortcut.claims import check_claims
from antehoc.studies.shortcut.columns import Floats
from antehoc.studies.shortcut.entropy import semantic_entropy, string_entropy
from antehoc.studies.shortcut.interventions import ablate, patch
from antehoc.studies.shortcut.layer import Layer
from antehoc.studies.shortcut.population import STATES, Fit, Population, fit_logistic, predict, sigmoid
from antehoc.studies.shortcut.predictions import flip_rate, group_accuracy, log_loss
from antehoc.studies.shortcut.probing import probe
from antehoc.studies.shortcut.rows import Row, Rows, by_example, labelled, scored, write_tables
from antehoc.studies.shortcut.superposition import reconstruction_error, spread_in_plane

Params = Mapping[str, Any]


def demonstrate(context: Context) -> None:
    params = context.params
    if "original" not in params["models"]:
        raise InputError(
            'params.models must include "original", the model on which the interventions are made'
        )
    fits = _train(context)
    write_tables(context, _evaluated(fits, params))
    hidden = _expand(fits["original"].coefficients)
    context.write("interventions", _interventions(hidden, params))
    context.write("probes", _probes(hidden))
    context.write("superposition", _superposition(params))
    context.write("entropy", _entropy(params))
    context.write("claims", _claims(params))


def _train(context: Context) -> dict[str, Fit]:
    params = context.params
    worlds, fits = {}, {}
    for model, training in params["models"].items():
        worlds[model] = Population(params["shape_agrees"], training["background_agrees"])
        fits[model] = fit_logistic(
            worlds[model], params["steps"], params["step_size"], sees_background=training["sees_background"]
        )

    def loss(model: str, step: int) -> float:
        world = worlds[model]
        return log_loss(world.labels, logits=world.cues @ fits[model].path[step], weights=world.weights)

    for step in [*range(0, params["steps"], params["log_every"]), params["steps"]]:
        context.log(step, **{f"{model}_loss": loss(model, step) for model in fits})
    context.write("fits", [{"model": model, **_fitted(fit)} for model, fit in fits.items()])
    return fits


def _fitted(fit: Fit) -> Row:
    names = ["shape_weight", "background_weight", "shape_gradient", "background_gradient"]
    return dict(zip(names, [*fit.coefficients.tolist(), *fit.gradient.tolist()], strict=True))


def _evaluated(fits: Mapping[str, Fit], params: Params) -> Rows:
    for (model, fit), (environment, rate) in product(fits.items(), params["environments"].items()):
        measured = _measured(fit.coefficients, Population(params["shape_agrees"], rate), params["thresholds"])
        yield from labelled(measured, model=model, environment=environment)


def _measured(coefficients: Floats, world: Population, thresholds: list[float]) -> Rows:
    """The rows of one model in one environment."""
    labels, weights, (shape, background) = world.labels, world.weights, world.cues.T
    logits = world.cues @ coefficients
    predicted, negated = predict(logits), predict(world.cues * [1, -1] @ coefficients)
    correct, agrees = predicted == labels, background == labels

    states = {
        "state": np.arange(len(labels)),
        "label": labels,
        "shape": shape,
        "background": background,
        "group": 2 * (labels == 1) + agrees,
        "weight": weights,
        "logit": logits,
        "prediction": predicted,
        "correct": correct,
        "confidence": sigmoid(np.abs(logits)),
        "flips": predicted != negated,
    }
    yield from by_example("states", states)

    accuracy = group_accuracy(correct, labels, agrees, weights=weights)
    for (label, agreeing), share in accuracy.shares.items():
        group = {"label": label, "background_agrees": agreeing, "share": share}
        yield "groups", {**group, "accuracy": accuracy.groups[label, agreeing]}
    flips = flip_rate(predicted, negated, weights=weights)
    yield from scored(logits, labels, agrees, weights, flips, thresholds)


def _expand(coefficients: Floats) -> Layer:
    """The regression rebuilt by hand, not learned: (shape, background, tag) → [s, b, b, t] → logit."""
    shape, background = coefficients
    model = {
        "hidden": lambda inputs: inputs[:, [0, 1, 1, 2]].astype(np.float64),
        "readout": lambda hidden: hidden @ [shape, background / 2, background / 2, 0],
    }
    return Layer(model, "hidden")


def _interventions(hidden: Layer, params: Params) -> Iterator[Row]:
    clean, changed = np.array([params["clean"]]), np.array([params["changed"]])
    source, target, natural = (hidden.activation(inputs) for inputs in (clean, changed, STATES))
    for units in params["unit_sets"]:
        patched = patch(hidden, clean, changed, units)
        state = np.where(hidden.mask(target, units)[0], source, target)
        yield {
            "units": "+".join(map(str, units)) or "none",
            "clean_logit": patched.clean.item(),
            "changed_logit": patched.changed.item(),
            "patched_logit": patched.patched.item(),
            "recovery": patched.recovery,
            "some_input_gives_it": bool((natural == state).all(axis=1).any()),
            "zeroed_logit": ablate(hidden, clean, units).ablated.item(),
        }


def _probes(hidden: Layer) -> Iterator[Row]:
    # Split by parity, the three inputs are uncorrelated within each half. Each half is held out once.
    halves = [STATES[STATES.prod(axis=1) == parity] for parity in (1, -1)]
    for column, feature in enumerate(["shape", "background", "tag"]):
        folds = [
            probe(hidden, (train, train[:, column]), (test, test[:, column]))
            for train, test in permutations(halves)
        ]
        yield {
            "feature": feature,
            "accuracy": float(np.mean([fold.accuracy for fold in folds])),
            "logit_movement": float(np.mean([fold.removal.movement for fold in folds])),
        }


def _superposition(params: Params) -> Iterator[Row]:
    features = params["features"]
    for p in params["feature_rates"]:
        yield {
            "p": p,
            "shared_error": reconstruction_error(spread_in_plane(features), p),
            "dropped_error": reconstruction_error(np.eye(features, 2), p),
        }


def _entropy(params: Params) -> Iterator[Row]:
    for case, pairs in params["answers"].items():
        answers, meanings = zip(*pairs, strict=True)
        yield {
            "case": case,
            "string_entropy": string_entropy(answers),
            "semantic_entropy": semantic_entropy(meanings),
            "share_right": meanings.count(params["right_meaning"]) / len(meanings),
        }


def _claims(params: Params) -> Iterator[Row]:
    for claim in check_claims(params["claims"], params["sources"]):
        yield {
            "claim": "{} = {}".format(*claim.statement),
            "status": claim.status,
            "source": ", ".join(claim.sources) or None,
            "supported": claim.status == "supported",
        }
