"""How each system is scored: by the mean of a column, or by a metric of its predictions and references."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from antehoc.comparison.answers import IF_SCORES, are_classes, no_such_metric, require_scores, sounds_computed
from antehoc.comparison.guessing import SUCCESSES, TRIALS, USUAL_NAMES, count_columns, score_columns
from antehoc.comparison.options import Options, metric_name
from antehoc.comparison.references import REFERENCE, is_column, outside_references
from antehoc.comparison.selection import choose_metric
from antehoc.comparison.table import LongTable, unused
from antehoc.errors import InputError, listed, suggest
from antehoc.expression.parser import literal, quote
from antehoc.inputs.tables.names import find_column, plain
from antehoc.metrics import METRICS, Metric, find
from antehoc.metrics.function import from_function
from antehoc.metrics.labels import as_labels

_OF_ALL_CLASSES = ("accuracy", "balanced_accuracy", "macro_f1", "mcc")
_PROBABILITIES = ("probability", "prob", "proba", "y_prob", "y_score")


@dataclass(frozen=True)
class Scoring:
    name: str
    """What the score is called: a column, or a metric."""
    aggregate: str
    columns: tuple[str, ...]
    """The aggregate's arguments, in a system's own rows."""
    metric: Metric | None = None
    references: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further arguments, from other files, by the arm that each will be."""
    positive: str | None = None
    functions: Mapping[str, Metric] = field(default_factory=dict)
    is_label: bool = False
    """The scores had no name but the one that the user gave them."""

    @property
    def title(self) -> str:
        """A column that is named like a metric of a corpus must not pass for that metric."""
        if self.aggregate == "weighted_mean":
            return f"{self.name}, weighted by {self.columns[1]}"
        name = plain(self.name)
        is_metric = name in METRICS.built_in and _of_corpus(name)
        if self.metric is None and (is_metric or (self.is_label and sounds_computed(self.name))):
            return f"mean of each item's {self.name}"
        return self.name

    def formula(self, arm: str) -> str:
        """One system's score, as a plan would write it."""
        terms = [f"{quote(arm)}.{quote(column)}" for column in self.columns]
        terms += [f"{quote(other)}.{REFERENCE}" for other in self.references]
        if self.positive is not None and self.metric:
            first = 0 if self.metric.reads == "classes" else 1
            terms[first:] = [f"{term} == {literal(self.positive)}" for term in terms[first:]]
        return f"{self.aggregate}({', '.join(terms)})"


def choose_scoring(table: LongTable, options: Options, where: str | None) -> Scoring:
    metric = _metric(table, options)
    if options.trials is not None and not (metric and metric.reads == "samples"):
        raise InputError("only pass@K and pass^K read it; name one with --metric", key="--trials")
    if metric is None:
        return _of_column(table, options, where)
    if options.weight is not None:
        raise InputError(f"{options.metric} weighs its items itself; give a column of rates", key="--weight")
    name = str(options.metric if options.function else metric_name(str(options.metric)))
    own = [table.column(str(each), "--reference") for each in options.references if is_column(each, table)]
    outside = outside_references(table, options, metric)
    if metric.reads == "samples":
        columns = _samples(table, options, [*own, *outside])
    else:
        if not own and not outside and _needs_reference(options):
            own = _usual(table, metric, "reference", [options.prediction or ""])
        columns = [_prediction(table, options, metric, own), *own]
    functions = {name: metric} if options.function else {}
    scoring = Scoring(name, name, tuple(columns), metric, outside, functions=functions)
    return scoring if options.positive is None else _with_positive(scoring, table, str(options.positive))


def has_positive_class(name: str) -> bool:
    return (
        bool((metric := find(name)) and metric.reads in ("classes", "scores")) and name not in _OF_ALL_CLASSES
    )


def as_predictions(table: LongTable, scoring: Scoring) -> tuple[LongTable, Scoring]:
    """Bare lists and a wide table's columns went by the metric's name, which is not what they hold."""
    if not scoring.metric or scoring.columns[0] != table.only_score:
        return table, scoring
    name = unused("prediction", table.rows.columns)
    rows = table.rows.rename({scoring.columns[0]: name})
    return table.with_rows(rows), replace(scoring, columns=(name, *scoring.columns[1:]))


def _of_corpus(name: str) -> bool:
    return bool((metric := find(name)) and metric.combine)


def _metric(table: LongTable, options: Options) -> Metric | None:
    """None if the score is a column. A column keeps its name, unless there is something to score against."""
    if options.function:
        return from_function(options.function)
    asked = options.prediction is not None or bool(options.references) or options.positive is not None
    if options.metric is None:
        if asked:
            raise InputError(f"say what to compute: {listed(METRICS, most=40)}", key="--metric")
        return None
    unusable = any(source.log and options.metric in source.log.unusable for source in table.sources)
    is_score = unusable or "," in options.metric or find_column(options.metric, table.rows.columns)
    if is_score and not asked and not table.metric:
        return None
    metric = find(metric_name(options.metric))
    if metric is None and asked and is_score and not table.only_score:
        raise InputError(
            f'"{options.metric}" is a column of scores already; leave out --prediction, --reference and '
            "--positive, or name a metric to compute",
            key="--metric",
        )
    if metric is None and asked:
        raise InputError(no_such_metric(options.metric), key="--metric")
    if metric is None or asked or not table.metric:
        return metric
    # In a table with a column for each system, the metric's name may only be what those scores are called.
    references = [] if metric.reads == "samples" else _named(table, USUAL_NAMES[metric.reads][1])
    if references and metric.reads == "classes" and not are_classes(table, options.metric, references[0]):
        raise InputError(
            f"{table.place}: the systems' columns could hold classes or each item's score. Add --reference "
            f"{references[0]} if they are classes. {IF_SCORES}"
        )
    return metric if references else None


def _of_column(table: LongTable, options: Options, where: str | None) -> Scoring:
    column = choose_metric(table, options, where)
    require_scores(table, column, options.metric)
    _require_equal_trials(table, column)
    if options.weight is None:
        return Scoring(column, "mean", (column,), is_label=column == table.only_score)
    return Scoring(column, "weighted_mean", (column, table.column(options.weight, "--weight")))


def _require_equal_trials(table: LongTable, column: str) -> None:
    """A count of successes favours the system that had more tries."""
    successes, trials = count_columns(table.rows.columns) or (None, "")
    if column == successes and table.rows[trials].dtype.is_numeric():
        tries = table.rows.group_by(table.arm).agg(pl.col(trials).mean().round(9))[trials]
        if tries.n_unique() > 1:
            raise InputError(
                f'the systems differ in "{trials}", so their "{column}" cannot be compared; '
                "for the share of trials that succeed, say pass@1",
                key="--metric",
            )


def _needs_reference(options: Options) -> bool:
    if options.function is None:
        return True
    try:
        parameters = list(inspect.signature(options.function).parameters.values())
    except (TypeError, ValueError):
        return False
    positional = [
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    return len(positional) > 1 and positional[1].default is inspect.Parameter.empty


def _prediction(table: LongTable, options: Options, metric: Metric, references: Sequence[str]) -> str:
    if options.prediction is not None:
        return table.column(options.prediction, "--prediction")
    if column := table.only_score:
        return column
    if metric.reads == "anything" and not _named(table, USUAL_NAMES["anything"][0]):
        return choose_metric(table, replace(options, metric=None), None)
    return _usual(table, metric, "prediction", references)[0]


def _usual(table: LongTable, metric: Metric, role: str, taken: Sequence[str]) -> list[str]:
    """The column with a usual name for this role. Texts may have several references, if they are numbered."""
    usual = USUAL_NAMES[metric.reads][role == "reference"]
    found = [name for name in _named(table, usual) if name not in taken]
    if metric.reads == "texts" and len(found) > 1:
        if role == "reference" and len({plain(name).rstrip("_0123456789") for name in found}) == 1:
            return found
        found = [name for name in found if name != "text"]  # beside another, it is the input
    if metric.reads == "scores" and role == "prediction" and len(found) > 1:
        found = _beside_classes(table, found)
    if len(found) == 1:
        return found
    columns = [name for name in table.rows.columns if name != table.arm]
    cause = (
        f"could be {listed(found)}"
        if found
        else f"is in no column of a usual name ({listed(columns, most=12)})"
    )
    raise InputError(f"{table.place}: the {role} {cause}; name it with --{role}")


def _beside_classes(table: LongTable, found: list[str]) -> list[str]:
    """Of a predicted class and a probability, the latter; unless it may be that of the predicted class."""
    scores = [name for name in found if table.rows[name].n_unique() > 2]
    if len(scores) == 1 and plain(scores[0]) in _PROBABILITIES and table.rows[scores[0]].dtype.is_float():
        return scores if (table.rows[scores[0]] < 0.5).any() else found
    return found


def _named(table: LongTable, usual: Sequence[str]) -> list[str]:
    others = (name for name in table.rows.columns if name not in (table.arm, table.metric))
    return [name for name in others if plain(name).rstrip("_0123456789") in usual]


def _samples(table: LongTable, options: Options, references: Sequence[str]) -> list[str]:
    """A column that says whether each sample passed; or a unit's successes, and its trials."""
    if references:
        raise InputError(f"{options.metric} reads results that are graded already", key="--reference")
    trials = [table.column(options.trials, "--trials")] if options.trials else _named(table, TRIALS)
    if options.prediction is not None:
        column = table.column(options.prediction, "--prediction")
        counts = options.trials or plain(column) in SUCCESSES or not _is_pass_fail(table.rows[column])
        return [column, *trials[:1]] if counts else [column]
    if len(trials) == 1 and len(successes := _named(table, SUCCESSES)) == 1:
        return [*successes, *trials]
    scored = [name for source in table.sources if source.log for name in source.log.metrics]
    candidates = score_columns(table.rows, [table.arm, *options.ids, *trials])
    candidates = [name for name in candidates if name in scored] or candidates
    candidates = [name for name in candidates if _is_pass_fail(table.rows[name])] or candidates
    if len(candidates) != 1:
        raise InputError(
            f"{table.place}: name the column that says whether a sample passed, with --prediction "
            f"({listed(candidates or table.rows.columns, most=12)})"
        )
    return [candidates[0], *trials] if options.trials else candidates


def _is_pass_fail(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and set(as_labels(column.drop_nulls().unique())) <= {"0", "1"}


def _with_positive(scoring: Scoring, table: LongTable, positive: str) -> Scoring:
    if not scoring.metric or scoring.metric.reads not in ("classes", "scores"):
        raise InputError(f"{scoring.name} has no positive class", key="--positive")
    truths = [*(rows[REFERENCE] for rows in scoring.references.values()), table.rows[scoring.columns[-1]]][0]
    classes = truths.drop_nulls().unique().sort()
    if not (as_labels(classes) == as_labels(pl.Series([positive]))).any():
        hint = suggest(positive, classes.cast(pl.String).head(1000))
        raise InputError(f'no reference is "{positive}"; {hint}', key="--positive")
    if scoring.name in _OF_ALL_CLASSES:
        if as_labels(classes).n_unique() > 2:
            fix = f'leave this out, or ask for f1, which is of "{positive}" alone'
            raise InputError(f"{scoring.name} covers every class; {fix}", key="--positive")
        return scoring
    # A system that spells its classes otherwise would never be positive.
    if scoring.metric.reads == "classes":
        predicted = as_labels(table.rows[scoring.columns[0]])
        known = table.rows[table.arm].filter(predicted.is_in(as_labels(classes).implode()))
        if lost := sorted(set(table.arms()) - set(known)):
            raise InputError(
                f"no prediction of {listed(lost)} is a class ({listed(classes)}); spell them alike"
            )
    return replace(scoring, positive=positive)
