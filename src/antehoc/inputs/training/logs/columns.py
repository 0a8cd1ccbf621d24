"""One series out of one run's table: which rows hold it, at which steps, and what a blank means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from antehoc.inputs.training.series import Points
from antehoc.stats.arrays import Floats

WANDB_ROW = "_step"  # it counts the calls to `wandb.log`, and never goes back

_TURNS_BLANK = (
    "it turns blank where a value was due, which counts as NaN because pandas saves NaN so, and R as NA; "
    "if it was only measured no further, save it without those rows"
)
_SAMPLED = "W&B's `history()` samples its rows and may miss a NaN; `scan_history()` gives them all"
_RECENT_GAPS = 5
_SAMPLED_ROWS = 500


@dataclass(frozen=True)
class Layout:
    """Where each column lies. Of several clocks, the first that a series has throughout is used."""

    index: Mapping[str, int]
    steps: Sequence[int]
    epochs: Sequence[int]
    is_text: np.ndarray


@dataclass(frozen=True, eq=False)
class Columns:
    layout: Layout
    values: Floats  # (columns, rows); NaN where there is no number
    filled: np.ndarray  # (columns, rows)
    hides_nan: bool
    """A blank may stand for NaN, as it does in what pandas saves."""

    def points(self, metric: str) -> Points:
        """A blank is no value, unless the series ends in blanks where one was due."""
        column = self.layout.index[metric]
        rows = self.filled[column].nonzero()[0]
        steps = self._positions(rows)
        notes: tuple[str, ...] = (_SAMPLED,) if self._is_sampled() else ()
        if (
            self.hides_nan
            and 1 < len(rows) < self.filled.shape[1]
            and (due := self._missed(rows, steps)) is not None
        ):
            rows, notes = np.sort(np.append(rows, due)), (*notes, _TURNS_BLANK)
            steps = self._positions(rows)
        return Points(self.values[column].take(rows), steps, rows.astype(np.float64), notes)

    def _is_sampled(self) -> bool:
        column = self.layout.index.get(WANDB_ROW)
        if column is None or self.values.shape[1] < _SAMPLED_ROWS // 2:
            return False
        return len(np.unique(np.diff(self.values[column]))) > 3

    def _missed(self, logged: np.ndarray, steps: Floats | None) -> int | None:
        """The row after a series' last value at which another was due, by the longest of its recent gaps."""
        is_newest_first = steps is not None and (steps[1:] < steps[:-1]).all()
        beside = np.logical_or.reduce(self.filled[:, logged], axis=1)
        of_others = self.filled[~beside & ~self.layout.is_text].any(axis=0)
        if not is_newest_first and of_others[logged[-1] + 1 :].all():
            return None
        rows = self._rows_like(logged, beside, of_others)[:: -1 if is_newest_first else 1]
        held = np.flatnonzero(np.isin(rows, logged))
        gaps = np.diff(held)
        if self._is_sampled() and gaps.max() > 1:  # the gaps of a sample follow no schedule
            return None
        for row in rows[held[-1] + gaps[-_RECENT_GAPS:].max() :]:
            # A closing row may repeat the last step.
            at = self._positions(np.append(rows[held], row))
            if at is None or at[-1] != at[-2]:
                return int(row)
        return None

    def _rows_like(self, logged: np.ndarray, beside: np.ndarray, of_others: np.ndarray) -> np.ndarray:
        """The rows that could hold a series: not those of a test, or of training steps.

        `beside` marks the columns that it shares a row with, and `of_others` the rows with other numbers.
        """
        clocks = [clock for clock in (*self.layout.steps, *self.layout.epochs) if beside[clock]]
        new_step = (np.abs(np.diff(self.values[clocks], prepend=np.nan)) > 0).any(axis=0)
        # A word such as "diverged" does not make a new step another kind of row.
        foreign = of_others | (self.filled[~beside & self.layout.is_text].any(axis=0) & ~new_step)
        dated = self.filled[clocks].any(axis=0) if clocks else True
        return np.union1d(np.flatnonzero(~foreign & dated), logged)

    def _positions(self, rows: np.ndarray) -> Floats | None:
        """Where each point lies in the run, or None if only the order of the rows can tell."""
        layout = self.layout
        (clock, steps), (_, epochs) = self._clock(layout.steps, rows), self._clock(layout.epochs, rows)
        if epochs is None:
            return steps
        if steps is None or (clock == layout.index.get(WANDB_ROW) and (epochs[1:] < epochs[:-1]).any()):
            return _within_epochs(epochs)
        if ((steps[1:] <= steps[:-1]) & (epochs[1:] > epochs[:-1])).any():  # it starts afresh in each epoch
            _, ranks = np.unique(np.column_stack([epochs, steps]), axis=0, return_inverse=True)
            return ranks.ravel().astype(np.float64)
        return steps

    def _clock(self, columns: Sequence[int], rows: np.ndarray) -> tuple[int, Floats | None]:
        for column in columns:
            if np.isfinite(ticks := self.values[column].take(rows)).all():
                return column, ticks
        return -1, None


def _within_epochs(epochs: Floats) -> Floats:
    """Several evaluations in each epoch are spread over it, so as not to look like a resumed run.

    >>> _within_epochs(np.array([0.0, 0, 1, 1, 2])).tolist()
    [0.0, 0.5, 1.0, 1.5, 2.0]
    """
    changes = epochs[1:] != epochs[:-1]
    if len(epochs) <= 1.5 * (np.count_nonzero(changes) + 1):
        return epochs
    starts = np.flatnonzero(np.append(True, changes))
    sizes = np.diff(starts, append=len(epochs))
    length = np.diff(np.unique(epochs)).min(initial=1)
    return epochs + (np.arange(len(epochs)) - starts.repeat(sizes)) / sizes.max() * length
