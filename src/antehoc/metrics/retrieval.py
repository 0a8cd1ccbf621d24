"""Metrics of a ranking for each query, by trec_eval.

A ranking is a list of documents, best first, or a mapping from documents to scores. The relevant
documents are a list, or a mapping from documents to grades. In a cell of text, either is JSON.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from math import isfinite
from typing import TYPE_CHECKING, Any

from antehoc.errors import InputError
from antehoc.metrics.metric import Metric

if TYPE_CHECKING:
    from polars import Series

_HIGHEST_GRADE = 1000  # trec_eval keeps an entry for every grade up to the highest


def _count(whole: str, cut: str | None, ranking: "Series", relevant: "Series", k: int | None = None) -> Any:
    """`whole` and `cut` are trec_eval's names for the measure, without and with a cut-off."""
    from pytrec_eval import RelevanceEvaluator

    measure = whole if k is None or cut is None else f"{cut}_{k}"
    values = []
    for scores, grades in zip(_rankings(ranking), _judgements(relevant), strict=True):
        if k is not None and cut is None:
            scores = dict(sorted(scores.items(), key=lambda each: each[::-1], reverse=True)[:k])
        if scores and any(grade > 0 for grade in grades.values()):
            values.append(RelevanceEvaluator({"": grades}, [measure]).evaluate({"": scores})[""][measure])
        else:
            values.append(0.0)
    return [round(value, 12) for value in values]  # the last digit of a logarithm differs between machines


def _rankings(column: "Series") -> Iterator[dict[str, float]]:
    for documents in _documents(column, lambda place: -place):
        yield {name: float(score) for name, score in documents.items()}


def _judgements(column: "Series") -> Iterator[dict[str, int]]:
    for documents in _documents(column, lambda _: 1):
        if odd := [grade for grade in documents.values() if grade % 1 or abs(grade) > _HIGHEST_GRADE]:
            raise InputError(
                f'"{column.name}" has the grade {odd[0]:g}; grades are whole, up to {_HIGHEST_GRADE:,}'
            )
        yield {name: int(grade) for name, grade in documents.items()}


def _documents(column: "Series", at_place: Callable[[int], float]) -> Iterator[dict[str, float]]:
    """Each cell's documents with their numbers. In a list, the number goes by a document's first place."""
    for cell in column.to_list():
        found = _parsed(cell) if isinstance(cell, str) else cell
        if isinstance(found, list) and all(isinstance(name, str | int) for name in found):
            yield {str(name): at_place(place) for place, name in reversed(list(enumerate(found)))}
        elif isinstance(found, dict) and all(
            isinstance(x, int | float) and isfinite(x) for x in found.values()
        ):
            yield found
        else:
            raise InputError(
                f'"{column.name}" must hold a list of documents in each row, such as ["d7", "d2"], '
                f'or a number for each, as in {{"d7": 2}}; it has {cell!s:.40}'
            )


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return None


def _measure(whole: str, cut: str | None) -> Metric:
    count = partial(_count, whole, cut)
    return Metric(count, "rankings", "higher", bounds=(0, 1), extra=("retrieval", "pytrec_eval"))


NDCG = _measure("ndcg", "ndcg_cut")
MAP = _measure("map", "map_cut")
MRR = _measure("recip_rank", None)
RECALL = _measure("set_recall", "recall")
PRECISION = _measure("set_P", "P")
