"""A baseline and a candidate on the same units, whose scores come in one at a time."""

from dataclasses import replace
from math import isnan

import numpy as np

from antehoc import stats
from antehoc.plan.analysis import Analysis
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.control import Controls
from antehoc.verdict.course import Course
from antehoc.verdict.looks import Monitor
from antehoc.verdict.margin import check_margins
from antehoc.verdict.sample import Sample, scores_in
from antehoc.verdict.schedule import Order, Schedule


class GrowingPair:
    """Takes each look as soon as all that comes before it in `order` has a score, and not before.

    The one contrast of `analysis` is the candidate's mean minus the baseline's. `baseline` and `history`
    have a score for each row of `design`, if they are known beforehand.
    """

    def __init__(
        self,
        analysis: Analysis,
        design: stats.Design,
        order: Order,
        schedule: Schedule,
        baseline: Floats | None = None,
        history: Floats | None = None,
    ) -> None:
        self.order, self.schedule, self._design = order, schedule, design
        [self._contrast] = analysis.contrast
        self._formulas = {self._contrast: analysis.formula(self._contrast)}
        self._scores = scores_in(self._formulas[self._contrast])
        self._monitor = Monitor(analysis, schedule, order=order)
        self._baseline = np.full(design.rows, np.nan) if baseline is None else baseline
        repeats = schedule.counts[-1] // schedule.blocks
        self._candidate = np.full((repeats, design.rows), np.nan)
        self._turn = order.place + schedule.blocks * np.arange(repeats)[:, None]  # (repeats, rows)
        self._controls = _controls(design, baseline, history)
        noun = "sample" if repeats > 1 else "item" if design.cluster is None else "cluster"
        self.course = Course(schedule.counts, noun)
        if baseline is not None:
            check_margins(analysis, self._formulas, self._sample(baseline))
        self._advance()

    def due(self) -> Codes:
        """The rows that the next look still waits for, in their order."""
        rows = np.nonzero(self._awaited())[1]
        return rows[np.argsort(self.order.place[rows], kind="stable")]

    def is_due(self, row: int, repeat: int = 0) -> bool:
        return self._turn.item(repeat, row) < self._count

    def has(self, row: int, repeat: int = 0) -> bool:
        return not isnan(self._candidate.item(repeat, row))

    def put(self, row: int, candidate: float, repeat: int = 0, baseline: float | None = None) -> None:
        """Take a finite score. The first for a row and repeat is the one that counts."""
        if self.has(row, repeat):
            return
        self._candidate[repeat, row] = candidate
        if baseline is not None:
            self._baseline[row] = baseline
        if self.is_due(row, repeat):
            self._waiting -= 1
            if not self._waiting:
                self._advance()

    def replay(self, candidate: Floats, baseline: Floats, only: int | None = None) -> None:
        """Take scores all at once, the candidate's as (repeats, rows). Stop at no look before `only`."""
        self._candidate, self._baseline = candidate, baseline
        self._advance(only)

    def charge(self, started: int) -> None:
        """Say how many samples were paid for, if some were under way at the stop."""
        late = max(0, started - int(np.count_nonzero(self._turn < self.course.count)))
        if late and self.course.stopped:
            self.course = replace(self.course, spent=started / self._turn.size, late=late)

    def counted(self, count: int | None = None) -> tuple[Codes, Floats, Floats]:
        """The rows of the latest look, and their scores: the baseline's, then the candidate's."""
        taken = self._turn < (count or self.course.count)
        rows = np.flatnonzero(taken[0])
        scores = np.mean(self._candidate[:, rows], axis=0, where=taken[:, rows])
        return rows, self._baseline[rows], scores

    def baseline_mean(self, corrected: bool) -> float:
        """On the latest look's units; or on all, which is what a corrected difference starts from."""
        rows = np.arange(self._design.rows) if corrected else self.counted()[0]
        weights = self._sample(self._baseline).at(rows).design.blocking.row_weights
        return float(np.average(self._baseline[rows], weights=weights))

    def _awaited(self) -> np.ndarray:
        return (self._turn < self._count) & np.isnan(self._candidate)

    def _advance(self, only: int | None = None) -> None:
        while not self.course.stopped:
            number = len(self.course.looks) + 1
            self._count = self.schedule.counts[number - 1]
            self._waiting = int(np.count_nonzero(self._awaited()))
            if self._waiting:
                return
            rows, baseline, candidate = self.counted(self._count)
            scores = dict(zip(self._scores, (candidate, baseline), strict=True))
            sample = replace(Sample(self._design, {}).at(rows), scores=scores)
            known = (self._controls, rows) if self._controls else None
            look = self._monitor.look(number, [(self._formulas, sample)], {}, known)
            course = self.course.then(replace(look, stopped=None) if only and number < only else look)
            self.course = replace(course, spent=float(np.mean(self._turn < self._count)))
        self._count = 0

    def _sample(self, scores: Floats) -> Sample:
        return Sample(self._design, dict.fromkeys(self._scores, scores))


def _controls(design: stats.Design, baseline: Floats | None, history: Floats | None) -> Controls | None:
    """Their product too: where the baseline is right, an item's difficulty says something else."""
    columns = [column - column.mean() for column in (baseline, history) if column is not None]
    if len(columns) == 2:
        columns.append(columns[0] * columns[1])
    return Controls.of(np.column_stack(columns), design) if columns else None
