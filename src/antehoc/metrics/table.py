"""The table of metrics. Other packages add to it under the entry point group `antehoc.metrics`."""

import re
from dataclasses import replace
from functools import cache, partial

from antehoc.errors import InputError
from antehoc.metrics.metric import Metric
from antehoc.registry import Registry

_BUILT_IN = {
    "accuracy": "classes:ACCURACY",
    "balanced_accuracy": "classes:BALANCED_ACCURACY",
    "f1": "classes:F1",
    "macro_f1": "classes:MACRO_F1",
    "mcc": "classes:MCC",
    "auc": "scores:AUC",
    "average_precision": "scores:AVERAGE_PRECISION",
    "brier": "scores:BRIER",
    "ece": "scores:ECE",
    "ece@K": "scores:ECE",
    "bleu": "text:BLEU",
    "bleu_zh": "text:BLEU_ZH",
    "bleu_char": "text:BLEU_CHAR",
    "chrf": "text:CHRF",
    "wer": "text:WER",
    "cer": "text:CER",
    "ndcg": "retrieval:NDCG",
    "ndcg@K": "retrieval:NDCG",
    "map": "retrieval:MAP",
    "map@K": "retrieval:MAP",
    "mrr": "retrieval:MRR",
    "mrr@K": "retrieval:MRR",
    "recall@K": "retrieval:RECALL",
    "precision@K": "retrieval:PRECISION",
    "pass@K": "samples:PASS_AT",
    "pass^K": "samples:PASS_ALL",
    "weighted_mean": "rates:WEIGHTED_MEAN",
}
METRICS: Registry[Metric] = Registry(
    "metric", {name: f"antehoc.metrics.{place}" for name, place in _BUILT_IN.items()}
)


@cache
def find(name: str) -> Metric | None:
    """The metric of this name, with any number in the place of K.

    >>> find("wer").better, find("pass@5").reads, find("loss")
    ('lower', 'samples', None)
    """
    numbered = re.fullmatch(r"(.+[@^])([0-9]{1,9})", name)
    entry = f"{numbered[1]}K" if numbered else name
    if entry not in METRICS:
        return None
    if not isinstance(metric := METRICS[entry], Metric):
        raise InputError(f'the metric "{entry}" is not an antehoc.Metric; mend or uninstall its package')
    if not entry.endswith(("@K", "^K")):
        return metric
    if not numbered or not (k := int(numbered[2])):
        raise InputError(f'"{name}" needs a number from 1 up, as in {entry[:-1]}5')
    return replace(metric, count=partial(metric.count, k=k), k=k)
