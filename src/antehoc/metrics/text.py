"""Metrics of generated text. sacreBLEU and RapidFuzz count each segment; the counts are combined here."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc.errors import InputError
from antehoc.metrics.calls import SIGNATURE
from antehoc.metrics.metric import Metric
from antehoc.stats.arrays import Floats
from antehoc.stats.measures import of_sums

if TYPE_CHECKING:
    from polars import Series

_SACREBLEU = ("text", "sacrebleu")
_BLEU_COUNTS = (
    "length",
    "reference_length",
    *(f"{x}_{n}" for x in ("matches", "ngrams") for n in (1, 2, 3, 4)),
)
_CHRF_COUNTS = tuple(f"{x}_{n}" for n in range(1, 7) for x in ("ngrams", "reference_ngrams", "matches"))
_CHRF_BETA = 2
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def _sacrebleu(
    name: str, kept: tuple[str, ...], hypothesis: "Series", *references: "Series", **settings: Any
) -> dict[str, Any]:
    """Each segment's statistics. A reference is split once, for all the systems that answer it."""
    import sacrebleu

    scorer = getattr(sacrebleu, name)(**settings)
    answering: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (text, *cells) in enumerate(zip(hypothesis, *references, strict=True)):
        meant = _alternatives(cells)
        answering[meant][_in_form_of(meant, text)].append(row)
    counts = np.empty((len(hypothesis), len(kept)))
    for texts, answers in answering.items():
        [split] = scorer._cache_references([[text] for text in texts])
        for text, rows in answers.items():
            counts[rows] = scorer._compute_segment_statistics(scorer._preprocess_segment(text), split)
    numbers = set(map(len, answering))
    scorer.num_refs = numbers.pop() if len(numbers) == 1 else -1
    return dict(zip(kept, counts.T, strict=True)) | {SIGNATURE: scorer.get_signature().format()}


def _alternatives(cells: list[Any]) -> tuple[str, ...]:
    """A row's references, from columns of texts or of lists. A blank one counts only if it is alone."""
    texts = (text for cell in cells for text in ([cell] if isinstance(cell, str) else cell))
    return tuple(filter(None, texts)) or ("",)


def _in_form_of(references: Sequence[str], text: str) -> str:
    """The text with its accents stored as the references store theirs: "é" as one character, or as two."""
    for form in ("NFC", "NFD"):
        if all(unicodedata.is_normalized(form, reference) for reference in references):
            return unicodedata.normalize(form, text)
    return text


def _bleu(length: Floats, reference_length: Floats, *counts: Floats) -> Floats:
    """Papineni et al. (2002), with sacreBLEU's default smoothing of orders that have no match."""
    matches, ngrams = np.array(counts[:4]), np.array(counts[4:])
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=0))
    brevity = np.minimum(0, 1 - reference_length / length)
    score = 100 * np.exp(brevity + np.log(smoothed / ngrams).mean(axis=0))
    return np.where(matches.any(axis=0) & ngrams.all(axis=0), score, 0.0)


def _chrf(*counts: Floats) -> Floats:
    """Popović (2015): the F-score of precision and recall, each averaged over the orders that occur."""
    ngrams, reference_ngrams, matches = (np.array(counts[at::3]) for at in range(3))
    occurs = (ngrams > 0) & (reference_ngrams > 0)
    precision, recall = (
        np.where(occurs, matches / total, 0).sum(axis=0) / occurs.sum(axis=0)
        for total in (ngrams, reference_ngrams)
    )
    score = 100 * (1 + _CHRF_BETA**2) * precision * recall / (_CHRF_BETA**2 * precision + recall)
    return np.where(matches.any(axis=0), score, 0.0)


def _edits(split: Callable[[str], Any], hypothesis: "Series", *references: "Series") -> dict[str, Any]:
    from rapidfuzz.distance import Levenshtein

    if len(references) > 1 or references[0].dtype.is_nested():
        raise InputError("an error rate has one reference for each segment")
    counts = np.empty((len(hypothesis), 2))
    for row, (text, reference) in enumerate(zip(hypothesis, references[0], strict=True)):
        said, meant = split(_in_form_of([reference], text)), split(reference)
        counts[row] = Levenshtein.distance(said, meant), len(meant)
    return {"edits": counts[:, 0], "length": counts[:, 1]}


def _words(text: str) -> list[str]:
    """As jiwer splits them."""
    return list(filter(None, re.sub(r"\s\s+", " ", text).strip().split(" ")))


def _require_spaces(instead: str, _: "Series", reference: "Series", *others: "Series") -> None:
    """In Chinese or Thai a whole clause would be one word, and hardly any would match."""
    texts = reference.head(1000).explode() if reference.dtype.is_nested() else reference.head(1000)
    unspaced, words = (texts.str.count_matches(pattern).sum() for pattern in (_UNSPACED, r"\S+"))
    if unspaced > 4 * words:
        raise InputError(f'"{reference.name}" has no spaces between its words; use {instead}')


def _bleu_with(tokenize: str, check: Callable[..., None] | None = None) -> Metric:
    count = partial(_sacrebleu, "BLEU", _BLEU_COUNTS, tokenize=tokenize)
    return Metric(count, "texts", "higher", _BLEU_COUNTS, of_sums(_bleu), (0, 100), check, extra=_SACREBLEU)


def _error_rate(split: Callable[[str], Any], check: Callable[..., None] | None = None) -> Metric:
    return Metric(
        partial(_edits, split),
        "texts",
        "lower",
        ("edits", "length"),
        of_sums(np.divide),
        check=check,
        extra=("text", "rapidfuzz"),
    )


BLEU = _bleu_with("13a", partial(_require_spaces, "bleu_zh for Chinese, bleu_char or chrf"))
BLEU_ZH = _bleu_with("zh")
BLEU_CHAR = _bleu_with("char")
CHRF = Metric(
    partial(_sacrebleu, "CHRF", _CHRF_COUNTS),
    "texts",
    "higher",
    _CHRF_COUNTS,
    of_sums(_chrf),
    (0, 100),
    extra=_SACREBLEU,
)
WER = _error_rate(_words, partial(_require_spaces, "cer"))
CER = _error_rate(str.strip)
