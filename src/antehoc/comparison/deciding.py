"""A comparison is a plan that nobody froze: the same analysis, read by the same function."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from antehoc.comparison.scoring import Scoring
from antehoc.comparison.table import FILE
from antehoc.errors import InputError, at_key, listed
from antehoc.pairing.refusals import (
    OWN_RUNS,
    TRUST,
    DifferentQuestionsError,
    MissingUnitsError,
    RepeatedRowsError,
    UnsettledError,
)
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.faults import validated
from antehoc.plan.table import QUESTION_HASH


def contrast_name(baseline: str, candidate: str) -> str:
    return f"{candidate} − {baseline}"


def build_analysis(
    arms: Sequence[str],
    scoring: Scoring,
    table: Mapping[str, Any],
    verdict: Mapping[str, Any] | None = None,
    inference: Mapping[str, Any] | None = None,
) -> Analysis:
    """A contrast, and any verdict, for each arm after the first, with intervals that hold together."""
    inference = inference or {}
    means = {arm: scoring.formula(arm) for arm in arms}
    names = {arm: contrast_name(arms[0], arm) for arm in arms[1:]}
    document = {
        "results": {LONE_TABLE: table},
        "contrast": {name: {"value": f"{means[arm]} - {means[arms[0]]}"} for arm, name in names.items()},
        "verdict": {arm: {**verdict, "on": name} for arm, name in names.items()} if verdict else {},
        "inference": inference,
        "family": "simultaneous",
    }
    return validated_as_options(document, scoring)


def validated_as_options(document: Mapping[str, Any], scoring: Scoring) -> Analysis:
    """The analysis that a command built, whose faults are those of its options."""
    known = (*document["results"][LONE_TABLE], *document["inference"], "margin")
    otherwise = "judge" if document["results"][LONE_TABLE].get("judge") else "metric"

    def as_option(key: str) -> str:
        option = next((part for part in reversed(re.findall(r"\w+", key)) if part in known), otherwise)
        return _option(option)

    with at_key(as_option):
        return validated(Analysis, document, context=scoring.functions)


@contextmanager
def in_terms_of_options(place: str) -> Iterator[None]:
    """Give the fix for a refusal as an option of `compare`, not as a key of a plan."""
    try:
        with at_key(partial(_as_place, place)):
            yield
    except MissingUnitsError as error:
        fix = (
            f"Add --common to compare the {error.shared:,} units that all systems share, "
            "or, if each gap is a failure, the worst score: --missing 0 for an accuracy"
        )
        nothing = "They share no scored unit; check their names, and that --unit names the column of ids"
        fixes = [*[f"{OWN_RUNS}, add --unpaired"] * error.of_runs, fix if error.shared else nothing]
        raise InputError(". ".join([error.problem, *fixes])) from None
    except RepeatedRowsError as error:
        raise InputError(f"{place}: {error.problem}. {_fix_for_repeats(error.columns)}") from None
    except DifferentQuestionsError as error:
        fix = "Was the data set shuffled or changed between the runs?"
        if error.column == QUESTION_HASH:
            fix += f" To pair by the question itself, add --unit {QUESTION_HASH}."
        raise InputError(f"{place}: {error.problem}. {fix} {TRUST.when}, add --trust-ids") from None
    except UnsettledError as error:
        raise InputError(f"{place}: {error.problem}. {error.fix(_as_option)}") from None


def _option(key: str) -> str:
    return "--unpaired" if key == "paired" else f"--{key.replace('_', '-')}"


def _as_option(key: str, value: Any) -> str:
    """A setting of `[results]` as it is typed on the command line.

    >>> _as_option("scale", [-1, 10]), _as_option("totals", []), _as_option("trust_ids", True)
    ('--scale=-1,10', '--totals none', '--trust-ids')
    """
    if (key, value) == ("missing", "drop"):
        return "--common"
    if isinstance(value, bool):
        return _option(key)
    text = (",".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
    return f"{_option(key)}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def _as_place(place: str, key: str) -> str:
    if key.startswith("verdict.") and key.endswith(".margin"):
        return "--margin"
    if key.rpartition(".")[2] in ("judge", "curve"):
        return _option(key.rpartition(".")[2])
    return place if key.startswith(("results", "contrast")) else key


def _fix_for_repeats(columns: Sequence[str]) -> str:
    if not columns:
        return "No column tells them apart; delete the copies"
    if FILE in columns:  # a filter on one system's file would leave the others with no rows
        return (
            f"They differ in {listed(columns)}. Move away any file that should not count, or add "
            f"--average-over {FILE} if all should. Where each system's files have the same names, add "
            f"--unit ID --unit {FILE} if they are training runs, or --strata {FILE} if they hold other items"
        )
    # A saved pandas index differs between any two rows, and explains nothing.
    column = min(columns, key=lambda name: name in ("column_1", "Unnamed: 0"))
    return (
        f"They differ in {listed(columns)}. Add --average-over {column} if they repeat one item, "
        f"--unit ID --unit {column} if each is a training run of its own, --strata {column} if they are "
        f"different items, or pick one with --where {column}=VALUE"
    )
