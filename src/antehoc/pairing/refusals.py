"""Why rows could not be paired. `problem` is free of plan words, so that a command can give its own fix."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from antehoc.errors import InputError, listed

OWN_RUNS = "If each system has runs of its own"


class PairingError(InputError):
    def __init__(self, key: str, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}", key=key)
        self.problem = problem


class MissingUnitsError(PairingError):
    """Some arm lacks a unit or its score. `shared` units are complete in all.

    `of_runs` says that the units may be training runs, which need not be paired.
    """

    def __init__(self, key: str, problem: str, shared: int, of_runs: bool = False) -> None:
        fix = (
            f'Set missing = "drop" to keep the {shared:,} complete units, or give gaps the worst score, '
            "such as missing = 0 for an accuracy."
        )
        fix = fix if shared else "No unit is complete; check the ids and columns."
        super().__init__(key, problem, f"{fix} {OWN_RUNS}, set paired = false." if of_runs else fix)
        self.shared, self.of_runs = shared, of_runs


class RepeatedRowsError(PairingError):
    """One unit has several rows in one arm. They differ in `columns`."""

    def __init__(self, key: str, problem: str, columns: Sequence[str]) -> None:
        fix = (
            f"They differ in {listed(columns)}: add that to unit, average_over or strata, or pick with where."
        )
        super().__init__(
            key, problem, fix if columns else "No column tells them apart. Is a file read twice?"
        )
        self.columns = list(columns)


class DifferentQuestionsError(PairingError):
    """Rows with one id disagree in `column`, which says what was asked."""

    def __init__(self, key: str, problem: str, column: str) -> None:
        fix = "If the ids do mean the same items, add trust_ids = true."
        super().__init__(key, problem, fix)
        self.column = column


class Setting(NamedTuple):
    """One way to settle a refusal: a key of `[results]`, and when to give it this value."""

    when: str
    key: str
    value: Any


TRUST = Setting("If the ids do mean the same items", "trust_ids", True)


class UnsettledError(PairingError):
    """The rows can be read in more than one way, and the user has to say which."""

    def __init__(self, problem: str, *settings: Setting, first: str = "") -> None:
        self.settings, self.first = settings, first
        super().__init__("", problem, self.fix(lambda key, value: f"{key} = {json.dumps(value)}"))

    def fix(self, spell: Callable[[str, Any], str]) -> str:
        """What to do, with each setting written by `spell`."""
        choices = (f"{each.when}, add {spell(each.key, each.value)}" for each in self.settings)
        return ". ".join(filter(None, (self.first, *choices)))


class TooFewSamplesError(UnsettledError):
    """pass@k needs k samples of each unit. `arms` counts the units that have fewer."""

    def __init__(self, problem: str, arms: dict[str, int], all_short: bool) -> None:
        dropping = [] if all_short else [Setting("To leave those units out", "missing", "drop")]
        super().__init__(problem, *dropping, first="Lower k, or draw more samples")
        self.arms = arms
