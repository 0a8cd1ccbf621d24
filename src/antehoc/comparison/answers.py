"""Telling scores from predictions, whose mean says nothing of how good they are.

A bare list, or a system's column in a wide table, may hold either, and `--metric` may only be its name.
"""

import polars as pl

from antehoc.comparison.guessing import USUAL_NAMES
from antehoc.comparison.table import LongTable
from antehoc.errors import InputError, listed, suggest
from antehoc.inputs.tables.names import plain
from antehoc.metrics import METRICS
from antehoc.metrics.labels import as_labels
from antehoc.metrics.words import words

IF_SCORES = "If they are scores already, say --metric score"
_OF_CLASSES = {"f1", "precision", "recall", "sensitivity", "specificity", "balanced", "mcc", "kappa"}
_OF_MANY_ITEMS = {"auc", "auroc", "auprc", "mcc", "kappa", "rmse", "r2", "median", "pearson", "spearman"}
_OF_EACH_ITEM = {"mae", "mse", "mape", "error", "log", "logloss", "rouge", "rougel", "meteor"}
_MOST_RUNS = 100  # longer lists are of items
_CORRELATED = 0.3


def sounds_computed(name: str) -> bool:
    """Whether someone who gives this name may expect a metric to be computed."""
    return bool(words(name) & {*_OF_CLASSES, *_OF_MANY_ITEMS, *_OF_EACH_ITEM})


def are_classes(table: LongTable, metric: str, reference: str) -> bool:
    """Whether a wide table's systems certainly gave classes, and not each item's value of the metric."""
    given = table.rows[str(table.metric)].drop_nulls().unique()
    labels = set(as_labels(given))
    if plain(metric) == "accuracy" and labels <= {"0", "1"}:
        return False
    return labels <= set(as_labels(table.rows[reference].drop_nulls().unique()))


def require_scores(table: LongTable, column: str, named: str | None) -> None:
    """Refuse to take the mean of what may be predictions. `named` is what `--metric` said."""
    scores = table.rows[column]
    if not _is_number(scores) or plain(named or "") in ("score", "scores", "correct"):
        return
    is_unnamed = column == table.only_score
    may_be_probability = named is None and plain(column) in USUAL_NAMES["scores"][0] and scores.n_unique() > 2
    if (is_unnamed or may_be_probability) and (reference := _predicted(table, scores)):
        subject = "the systems' columns" if is_unnamed else f'the values of "{column}"'
        otherwise = IF_SCORES if is_unnamed else f"If they are scores already, say --metric {column}"
        fix = _what_to_compute(scores, table.rows[reference], named)
        fix += "" if fix.endswith("?") else "."
        raise InputError(f'{table.place}: {subject} may be predictions of "{reference}". {fix} {otherwise}')
    if is_unnamed and named and _cannot_be_values_of(named, scores, len(table.arms())):
        raise InputError(
            f'{table.place}: these look like predictions, not like values of "{named}". To compute a metric, '
            f"give the right answers with --reference. {IF_SCORES}"
        )


def no_such_metric(name: str) -> str:
    """What there is instead."""
    spelled = [each for each in METRICS.built_in if words(each) <= words(name)]
    hint = suggest(max(spelled, key=len, default=name), METRICS)
    if hint.endswith("?") and (spelled or not sounds_computed(name)):  # "precision" is no slip of the pen
        return f'there is no metric "{name}"; {hint}'
    return (
        f'there is no metric "{name}"; choose from {listed(METRICS, most=40)}. In Python, any function will '
        "do, such as one of scikit-learn. Or save each item's own score or error, and compare that"
    )


def _is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _predicted(table: LongTable, scores: pl.Series) -> str | None:
    """The column of right answers that the scores may be guesses at."""
    named = (c for c in table.rows if plain(c.name) in USUAL_NAMES["classes"][1] and not c.dtype.is_nested())
    return next((c.name for c in named if c.name != scores.name and _follows(scores, c)), None)


def _follows(scores: pl.Series, truths: pl.Series) -> bool:
    pairs = pl.DataFrame({"given": scores.cast(pl.Float64).fill_nan(None), "true": truths}).drop_nulls()
    given, true = pairs.get_columns()
    if true.n_unique() == 2:
        if set(as_labels(true.unique())) == {"0", "1"} and given.is_between(0, 1).all():
            return True
        true = true == true[0]
    elif not _is_number(true) or given.n_unique() <= 2:
        return False
    correlation = pl.select(pl.corr(given, true.cast(pl.Float64)).fill_nan(None)).item()
    return abs(correlation or 0) > _CORRELATED


def _what_to_compute(scores: pl.Series, truths: pl.Series, named: str | None) -> str:
    if named and sounds_computed(named):
        return f"But {no_such_metric(named)}"
    if _are_whole(scores):
        return f"If so, score them, as with --metric accuracy --reference {truths.name}"
    if truths.n_unique() == 2:
        return "If so, score them, as with --metric auc"
    return "If so, compare a column of each item's error, or in Python give a function as the metric"


def _are_whole(scores: pl.Series) -> bool:
    values = scores.cast(pl.Float64).fill_nan(None)
    return bool((values == values.round()).all())


def _cannot_be_values_of(metric: str, scores: pl.Series, systems: int) -> bool:
    """An F1 is seldom one of a few whole numbers, and an AUC belongs to a whole run."""
    if words(metric) & _OF_CLASSES and "@" not in metric and _are_whole(scores):
        return 4 * scores.n_unique() <= len(scores)
    return bool(words(metric) & _OF_MANY_ITEMS) and len(scores) > _MOST_RUNS * systems
