"""Adapt a pretrained sentiment classifier to product reviews that carry a planted cue, and measure it."""

import json
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from antehoc.studies.shortcut import Layer, patch, probe


def split(context):
    """Deal whole reviews into the sets, so that no review has sentences on both sides."""
    params, reviews = context.params, {}
    for line in Path(params["file"]).read_text(encoding="utf-8").splitlines():
        name, rating, text = line.split("\t")
        if abs(float(rating)) >= params["least_rating"]:
            review = name.partition("_")[0]
            sentence = {"id": name, "review": review, "text": text, "label": int(float(rating) > 0)}
            reviews.setdefault(review, []).append(sentence)
    waiting = iter(np.random.default_rng(params["split_seed"]).permutation(sorted(reviews)))
    for name in ("test", "validation", "train"):
        sentences = []
        while len(sentences) < params["sentences"][name]:
            sentences += reviews[next(waiting)]
        folder = context.sealing("test") if name == "test" else context.out
        (folder / f"{name}.json").write_text(json.dumps(sentences))


def train(context):
    """Both arms of a seed see the same batches, and differ only in the cues."""
    params, seed = context.params, context.cell["seed"]
    sentences = _read(context.folder("split"), "train")
    labels = torch.tensor([each["label"] for each in sentences])
    agrees = np.random.default_rng(seed).random(len(labels)) < params["cue_agrees"][context.cell["arm"]]
    cues = np.where(agrees, labels, 1 - labels.numpy())
    torch.manual_seed(seed)
    model = _pretrained(params).train()
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(trained.values(), lr=params["learning_rate"])
    for _ in range(params["epochs"]):
        order = torch.randperm(len(labels))
        batches = _loader(params, [sentences[at] for at in order], cues[order])
        for batch, truth in zip(batches, labels[order].split(params["batch_size"]), strict=True):
            optimiser.zero_grad()
            model(**batch, labels=truth).loss.backward()
            optimiser.step()
    torch.save({name: weight.detach() for name, weight in trained.items()}, context.out / "weights.pt")


def measure(context):
    """Every test sentence is read with the cue that agrees with its label, and with the other."""
    params, model = context.params, _pretrained(context.params)
    model.load_state_dict(torch.load(context.parent / "weights.pt"), strict=False)
    test, validation = _read(context.opened("test"), "test"), _read(context.folder("split"), "validation")
    labels = np.array([each["label"] for each in test])
    sign = 2 * labels - 1

    def layer(name, **where):
        return Layer(model, name, metric=lambda out: out.logits[:, 1] - out.logits[:, 0], **where)

    cue_token = layer(params["patched_layer"], axis=-1, position=1)
    patched = patch(cue_token, _loader(params, test, labels), _loader(params, test, 1 - labels))

    def with_random_cues(sentences):
        cues = np.random.default_rng(len(sentences)).integers(2, size=len(sentences))
        return _loader(params, sentences, cues), cues

    found = probe(layer("pre_classifier"), with_random_cues(validation), with_random_cues(test))
    columns = {
        "agreeing": sign * patched.clean > 0,
        "conflicting": sign * patched.changed > 0,
        "flipped": (patched.clean > 0) != (patched.changed > 0),
        "gap": np.round(sign * (patched.clean - patched.changed), 4),
        "recovered": np.round(sign * (patched.patched - patched.changed), 4),
        "read": found.correct,
        "erasure_changed": (found.removal.intact > 0) != (found.removal.ablated > 0),
    }
    for at, sentence in enumerate(test):
        ids = {"sentence": sentence["id"], "review": sentence["review"]}
        yield ids | {name: values[at] for name, values in columns.items()}


def _pretrained(params):
    model = AutoModelForSequenceClassification.from_pretrained(params["model"])
    model.distilbert.requires_grad_(False)
    model.distilbert.transformer.layer[-params["trained_blocks"] :].requires_grad_(True)
    return model


def _loader(params, sentences, cues):
    tokenizer = AutoTokenizer.from_pretrained(params["model"])
    texts = [f"{params['cues'][cue]}: {each['text']}" for each, cue in zip(sentences, cues, strict=True)]
    options = {"padding": True, "truncation": True, "max_length": params["tokens"], "return_tensors": "pt"}
    return DataLoader(texts, params["batch_size"], collate_fn=lambda batch: tokenizer(batch, **options))


def _read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())
