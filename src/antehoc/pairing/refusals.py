"""Why rows could not be paired. `problem` is free of plan words, so that a command can give its own fix."""

from collections.abc import Sequence

from antehoc.errors import InputError, listed


class PairingError(InputError):
    def __init__(self, key: str, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}", key=key)
        self.problem = problem


class MissingUnitsError(PairingError):
    """Some arm lacks a unit or its score. `shared` units are complete in all."""

    def __init__(self, key: str, problem: str, shared: int) -> None:
        fix = (
            f'Set missing = "drop" to keep the {shared:,} complete units, or missing = 0 to score gaps as 0.'
        )
        super().__init__(key, problem, fix if shared else "No unit is complete; check the ids and columns.")
        self.shared = shared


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
        fix = f'If the ids are right all the same, set rename = {{ {column} = "unchecked_{column}" }}.'
        super().__init__(key, problem, fix)
        self.column = column
