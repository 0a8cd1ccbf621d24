"""The columns that were not named. A guess is made only where there is no second reading."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.tables.names import find_column, names_an_id, plain
from antehoc.inputs.tables.records import LAST
from antehoc.inputs.tables.values import holds_grades, mostly_values
from antehoc.metrics.metric import Reads
from antehoc.pairing.refusals import OWN_RUNS
from antehoc.pairing.unpaired import names_a_run

_ARMS = re.compile(r"arm|(model|system|method)(_name|_id)?|variant|condition|treatment|sheet")
_BASELINES = re.compile(r"base(line)?|control|old|before|reference|original")
_REPEATS = re.compile(r"seed|fold|run|trial|rep(eat|etition|licate)?")
_STEPS = re.compile(r"(.*_)?(step|epoch|iter(ation)?|timestep|frame|episode)s?")
_COUNTERS = re.compile(r"epoch|step|column_1|unnamed:_0|index_level_\d+|#|no|nr|row|position")
_ANSWERS = re.compile(
    r"(.*_)?(label|target|gold|answer|pred|prediction|predicted|output|response|completion)"
)
_PREDICTED = ("prediction", "pred", "predicted", "y_pred", "predicted_label", "pred_label", "predicted_class")
_TRUE = (
    *("label", "reference", "target", "gold", "truth", "true", "y", "y_true", "actual", "expected"),
    *("ground_truth", "true_label", "gold_label", "true_class", "y_test", "labels"),
)
_ALSO_SYSTEMS = ("reference", "y")
_SCORED = (
    "score",
    "y_score",
    "probability",
    "prob",
    "proba",
    "y_prob",
    "p",
    "confidence",
    "logit",
    *_PREDICTED,
)
# For each kind of metric, what its predictions and its references are called.
USUAL_NAMES: dict[Reads, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "classes": ((*_PREDICTED, "output"), _TRUE),
    "scores": (_SCORED, _TRUE),
    "texts": (
        (
            "hypothesis",
            "hyp",
            "translation",
            "mt",
            "output",
            "response",
            "completion",
            "text",
            *_PREDICTED[:3],
        ),
        ("reference", "references", "ref", "refs", "target", "gold", "truth", "ground_truth"),
    ),
    "rankings": (
        ("ranking", "retrieved", "ranked", "run", *_PREDICTED[:3]),
        ("relevant", "qrels", "gold", "reference"),
    ),
    "samples": ((), ()),
    "rates": (("rate",), ("weight",)),
    "anything": (_SCORED, _TRUE),
}
_EXAMPLES: dict[Reads, str] = {
    "classes": "--metric accuracy or --metric macro_f1",
    "texts": "--metric bleu or --metric wer",
    "rankings": "--metric ndcg@10",
}
SUCCESSES = (
    "successes",
    "n_successes",
    "num_successes",
    "n_correct",
    "num_correct",
    "passes",
    "n_passed",
    "c",
)
TRIALS = ("trials", "n_trials", "num_trials", "attempts", "n_attempts", "n_samples", "num_samples", "n")


def arm_columns(rows: pl.DataFrame) -> list[str]:
    """The columns that could name the systems."""
    return [c.name for c in rows if _ARMS.fullmatch(plain(c.name)) and c.n_unique() > 1]


def guess_arm(rows: pl.DataFrame, place: str) -> str:
    """The column that names the systems in one long table."""
    found = arm_columns(rows)
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"{place}: there is nothing to compare this with; give a second file, or name the column that holds "
        f"the systems with --arm ({listed(found or rows.columns, most=12)}), "
        "or, if each has a column, the baseline's with --baseline"
    )


def called_baselines(arms: Sequence[str]) -> list[str]:
    """The systems whose names say that they are a baseline."""
    return [arm for arm in arms if _BASELINES.fullmatch(plain(arm))]


def score_columns(rows: pl.DataFrame, taken: Collection[str]) -> list[str]:
    """The columns that could hold scores. Grades and a stray word count, or another would be chosen."""
    taken = [find_column(name, rows.columns) or name for name in taken]
    return [
        column.name
        for column in rows
        if column.name not in taken
        and not names_an_id(column.name)
        and not column.name.endswith(LAST)
        and not any(kind.fullmatch(plain(column.name)) for kind in (_REPEATS, _COUNTERS, _ANSWERS))
        and (plain(column.name) not in _TRUE or plain(column.name) in _ALSO_SYSTEMS)
        and column.count()
        and (column.dtype != pl.String or mostly_values(column) or holds_grades(column))
    ]


def counts_rows(name: str) -> bool:
    """Whether this is the name of a column that only numbers the rows, as pandas' index does."""
    return _COUNTERS.fullmatch(plain(name)) is not None


def may_tell_items_apart(column: pl.Series) -> bool:
    """Whether a column could be an id, or show that several rows are of one item or one run."""
    if plain(column.name) in _TRUE:
        return False
    if _could_be_id(column) or _STEPS.fullmatch(plain(column.name)):
        return True
    return column.dtype.is_integer() and 2 < column.n_unique() < len(column)


def count_columns(columns: Sequence[str]) -> tuple[str, str] | None:
    """The columns of each item's successes and trials, if there is one of each."""
    successes, trials = ([name for name in columns if plain(name) in usual] for usual in (SUCCESSES, TRIALS))
    return (successes[0], trials[0]) if len(successes) == len(trials) == 1 else None


def guess_metric(candidates: Sequence[str], columns: Sequence[str], place: str) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if counts := count_columns(candidates):
        raise InputError(
            f"{place}: for the share of trials that succeed, from {listed(counts)}, add --metric pass@1; "
            f"or choose a column ({listed(candidates, most=12)})"
        )
    if candidates:
        raise InputError(
            f"{place}: the score could be {listed(candidates, most=12)}; choose one with --metric"
        )
    for reads, examples in _EXAMPLES.items():
        if all(any(plain(name) in usual for name in columns) for usual in USUAL_NAMES[reads]):
            raise InputError(
                f"{place}: these are predictions and right answers, not scores; say what to compute from "
                f"them, as in {examples}"
            )
    raise InputError(
        f"{place}: no column looks like a score ({listed(columns, most=12)}); "
        "add one that holds a number for each item, or name it with --metric"
    )


def guess_unit(
    rows: pl.DataFrame, arm: str, within: Sequence[str], taken: Collection[str], place: str
) -> str:
    """The column that tells items apart in each arm (and each group of `within`) and recurs across arms."""
    free = [column for column in rows if column.name not in taken and _could_be_id(column)]
    named = [column.name for column in free if names_an_id(column.name)]
    unique = [c.name for c in free if named == [c.name] or _identifies(rows, c.name, arm, within)]
    best = [name for name in unique if name in named] or unique
    rivals = [name for name in unique if best and name != best[0] and _pairs_otherwise(rows, name, best[0])]
    rivals += _hidden_rivals(rows, best[0], arm, within, [*taken, *unique]) if best else []
    if best and not rivals:
        return best[0]
    if choices := [*best[:1], *rivals] or named:
        raise InputError(
            f"{place}: {listed(choices)} could each identify an item, and they pair the rows differently; "
            "choose one with --unit"
        )
    if rows[arm].is_unique().all():
        raise InputError(
            f"{place}: there is one row for each system, and a total cannot say how far to trust it; "
            "give each system's score on each item"
        )
    columns = [name for name in rows.columns if name != arm and name not in taken]
    raise InputError(
        f"{place}: no column looks like an item's id. If each system's rows are the same items in the same "
        f"order, add --unit row. Or add an id, or name it with --unit"
        f"{f' ({listed(columns, most=12)})' * bool(columns)}. {OWN_RUNS}, add --unpaired"
    )


def guess_run(
    rows: pl.DataFrame, arm: str, within: Sequence[str], taken: Collection[str], file: str, place: str
) -> str | None:
    """The column that names each arm's own units; None if there are only rows.

    It is the coarsest that could, so that the items or steps of one run never count as many runs.
    """
    free = [column.name for column in rows if column.name not in taken and column.count()]
    runs = [name for name in free if name == file or names_a_run(name)]
    if found := runs or [name for name in free if names_an_id(name)]:
        return max(found, key=lambda name: (name != file, rows.n_unique([arm, name])))
    for name in (name for name in free if _STEPS.fullmatch(plain(name)) and rows[name].dtype.is_numeric()):
        if rows.select((pl.col(name).diff().over(arm, *within) > 0).all()).item():
            raise InputError(
                f'{place}: "{name}" rises from row to row, as along one run. Give a row for each run; '
                f"or, if these are such rows, add --unit {name}"
            )
    return None


def _hidden_rivals(
    rows: pl.DataFrame, chosen: str, arm: str, within: Sequence[str], taken: Collection[str]
) -> list[str]:
    """What may be the real id, if `chosen` numbers the samples of each item, or only the rows."""
    others = [column for column in rows if column.name not in (*taken, chosen)]
    repeats = [column.name for column in others if _REPEATS.fullmatch(plain(column.name))]
    named = [column.name for column in others if repeats and names_an_id(column.name)]
    if sampled := [name for name in named if _identifies(rows, name, arm, [*within, *repeats])]:
        return sampled
    whole = [c.name for c in others if c.dtype.is_integer() and not counts_rows(c.name)]
    if not whole or not rows[chosen].dtype.is_integer():
        return []
    is_count = rows.select((pl.col(chosen).diff().over(arm) == 1).all()).item()
    return [
        name
        for name in whole
        if is_count and _identifies(rows, name, arm, within) and _pairs_otherwise(rows, name, chosen)
    ]


def _could_be_id(column: pl.Series) -> bool:
    name = plain(column.name)
    if names_an_id(name) or _REPEATS.fullmatch(name):
        return column.count() > 0
    return column.dtype == pl.String and not _ANSWERS.fullmatch(name) and not mostly_values(column)


def _identifies(rows: pl.DataFrame, name: str, arm: str, within: Sequence[str]) -> bool:
    present = rows.select(arm, *within, name).drop_nulls(name)
    # A column of groups gives itself away in its first rows.
    if any(part.n_unique() < part.height for part in (present.head(10_000), present)):
        return False
    # A run's own ids (a uuid, a timestamp) are unique too, but never recur.
    in_each_arm = present.select(arm, name).n_unique()
    recurring = in_each_arm - present[name].n_unique()
    return recurring > (0 if names_an_id(name) else in_each_arm // 4)


def _pairs_otherwise(rows: pl.DataFrame, rival: str, chosen: str) -> bool:
    """Whether one value of `rival` goes with different values of `chosen`."""
    pairs = rows.select(rival, chosen).drop_nulls()
    return pairs.n_unique() > pairs[rival].n_unique()
