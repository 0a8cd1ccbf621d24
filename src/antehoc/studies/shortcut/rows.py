"""The rows that both shortcut studies record. Each comes with the name of its table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from antehoc import Context
from antehoc.studies.shortcut.columns import Flags, Floats, as_array
from antehoc.studies.shortcut.population import predict, sigmoid
from antehoc.studies.shortcut.predictions import group_accuracy, log_loss
from antehoc.studies.shortcut.risk import risk_coverage

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]


def by_example(table: str, columns: Mapping[str, Any]) -> Rows:
    for values in zip(*(as_array(column).tolist() for column in columns.values()), strict=True):
        yield table, dict(zip(columns, values, strict=True))


def scored(
    logits: Floats, labels: Floats, agrees: Flags, weights: Floats, flips: float, thresholds: Iterable[float]
) -> Rows:
    """A model's scores in one environment. A group is a label, and whether the cue `agrees` with it."""
    correct = predict(logits) == labels
    accuracy = group_accuracy(correct, labels, agrees, weights=weights)
    scores = {
        "accuracy": accuracy.overall,
        "worst_group": accuracy.worst,
        "flip_rate": flips,
        "log_loss": log_loss(labels, logits=logits, weights=weights),
    }
    yield "scores", scores
    curve = risk_coverage(correct, sigmoid(np.abs(logits)), weights=weights)
    for threshold in thresholds:
        yield "selective", {"threshold": threshold, **curve.at(threshold)._asdict()}


def labelled(rows: Iterable[tuple[str, Row]], **columns: object) -> Rows:
    return ((table, columns | row) for table, row in rows)


def write_tables(context: Context, rows: Iterable[tuple[str, Row]]) -> None:
    tables: dict[str, list[Row]] = defaultdict(list)
    for table, row in rows:
        tables[table].append(row)
    for table, gathered in tables.items():
        context.write(table, gathered)
