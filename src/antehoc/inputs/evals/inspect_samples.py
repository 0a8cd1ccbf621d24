"""One Inspect sample as a row: which question it is, what it cost, and its scores."""

import math
from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import Any

from antehoc.inputs.ids import digest
from antehoc.inputs.source import EPOCH, MODEL, TASK
from antehoc.plan.table import QUESTION_HASH

Json = dict[str, Any]

# As `inspect_ai.scorer.value_to_float`, except that what it cannot read is no score rather than 0.
GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_OWN_COLUMNS = (MODEL, TASK, "id", EPOCH, QUESTION_HASH, "total_time", "total_tokens")
_CUT_SHORT = "...\n(content truncated)"  # how a summary ends a text of over 5,120 characters


def sample_row(sample: Json) -> Json:
    usage = (sample.get("model_usage") or {}).values()
    metadata = (sample.get("metadata") or {}).items()
    return {
        "id": sample["id"],
        EPOCH: int(sample["epoch"]),
        QUESTION_HASH: question_hash(sample),
        "total_time": sample.get("total_time"),
        "total_tokens": sum(used.get("total_tokens", 0) for used in usage) if usage else None,
        "metadata": {key: value for key, value in metadata if not isinstance(value, dict | list)},
    }


def sample_scores(sample: Json) -> Json:
    """The values that the scorers gave, by column. An invalidated sample has none."""
    if sample.get("invalidation"):
        return {}
    scores = sample.get("scores") or ({"score": sample["score"]} if sample.get("score") else {})
    return dict(each for scorer, score in scores.items() for each in by_column(scorer, score.get("value")))


def by_column(scorer: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        yield from ((score_column(scorer, key), part) for key, part in value.items())
    else:
        yield score_column(scorer), value


def score_column(scorer: str, key: str | None = None) -> str:
    if key is not None:
        return f"{scorer}.{key}"
    return f"{scorer}.score" if scorer in _OWN_COLUMNS else scorer


def as_number(value: Any) -> float | str | None:
    """A score as a number; None if there is none (NaN is Inspect's "unscored"); text if it is neither."""
    if value is None:
        return None
    text = str(value)
    try:
        number = GRADES.get(text, _WORDS.get(text.lower()))
        number = float(text) if number is None else number
    except ValueError:
        return text[:40]
    return None if math.isnan(number) else number


def question_hash(sample: Json) -> str | None:
    """Of the text, the choices and the target. Shuffling the choices does not make another question."""
    texts, choices, targets = _input_texts(sample), sample.get("choices") or [], _targets(sample)
    if not texts:
        return None
    lettered = dict(zip(ascii_uppercase, choices, strict=False))
    return digest([texts, sorted(choices), sorted(lettered.get(target, target) for target in targets)])


def is_cut_short(summary: Json) -> bool:
    return any(text.endswith(_CUT_SHORT) for text in (*_input_texts(summary), *_targets(summary)))


def _input_texts(sample: Json) -> list[str]:
    """System prompts are a way of asking, not the question. Media are named as a summary names them."""
    given = sample.get("input") or []
    contents = [given] if isinstance(given, str) else [m["content"] for m in given if m["role"] != "system"]
    parts = [part for content in contents for part in ([content] if isinstance(content, str) else content)]
    return [p if isinstance(p, str) else p.get("text", f"({p['type'].capitalize()})") for p in parts]


def _targets(sample: Json) -> list[str]:
    target = sample.get("target") or []
    return [str(each) for each in (target if isinstance(target, list) else [target])]
