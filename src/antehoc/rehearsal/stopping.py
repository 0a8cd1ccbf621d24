"""A simulated study of a plan with a sequential stage: look by look, until it would stop."""

from collections.abc import Collection, Mapping, Sequence
from math import ceil
from typing import Self

from antehoc import stats
from antehoc.expression.tree import Node
from antehoc.plan.analysis import Analysis
from antehoc.plan.plan import Plan
from antehoc.plan.sequential import Stopping
from antehoc.verdict.looks import Monitor
from antehoc.verdict.outcome import Outcome
from antehoc.verdict.rules import Facts
from antehoc.verdict.sample import Sample
from antehoc.verdict.schedule import FIRST_SEED, Order, Schedule


class Stopper:
    """`over` is the unit column that is taken in turn, by its place in `unit`; None for batches of items."""

    def __init__(
        self, analysis: Analysis, stopping: Stopping, verdicts: Collection[str], over: int | None
    ) -> None:
        self._analysis, self._stopping, self._verdicts, self.over = analysis, stopping, verdicts, over
        self._monitors: dict[int, Monitor] = {}

    @classmethod
    def of(
        cls, analysis: Analysis, contrast: str, verdicts: Collection[str], stopping: Stopping | None
    ) -> Self | None:
        """None unless the rehearsed `contrast` is on a table that grows. `verdicts` are those simulated."""
        if stopping:
            return cls(analysis, stopping, verdicts, None)
        span, name = analysis.span if isinstance(analysis, Plan) else None, analysis.table_name(contrast)
        if span is None or name not in span.tables or name not in span.reads:
            return None
        table = analysis.results[name]
        over = table.unit.index(table.rename.get(span.axis, span.axis)) if span.settings.over else None
        return cls(analysis, span.settings, [each for each in span.verdicts if each in verdicts], over)

    def study(
        self,
        batches: Sequence[Mapping[str, Node]],
        samples: Sequence[Sample],
        facts: Facts,
        robust: Collection[str],
        resampling: stats.Resampling,
    ) -> tuple[Outcome, float]:
        """The outcome at the stop, and the share of the units that it took."""
        orders = [self._order(sample.design) for sample in samples]
        monitor = self._monitor(orders[0])
        for number, count in enumerate(monitor.schedule.counts, 1):
            share = count / monitor.schedule.blocks
            rows = (order.first(ceil(share * order.blocks - 1e-9)) for order in orders)
            seen = zip(batches, map(Sample.at, samples, rows), strict=True)
            if (look := monitor.look(number, seen, facts, robust=robust, resampling=resampling)).stopped:
                break
        return look.outcome, share

    def _order(self, design: stats.Design) -> Order:
        if self.over is None:
            return Order.of(design, seed=0)
        # Simulated seeds are in a random order already, and every stratum has them all.
        blocking = design.blocking
        if self.over == 1 and blocking.seed is not None:
            return Order(blocking.seed)
        return Order(blocking.block - blocking.starts[blocking.stratum])

    def _monitor(self, order: Order) -> Monitor:
        if (blocks := order.blocks) not in self._monitors:
            stopping, is_items = self._stopping, self.over is None
            if isinstance(stopping.looks, tuple):  # `power` also tries fewer units than were planned
                stopping = stopping.model_copy(
                    update={"looks": (*(n for n in stopping.looks if n < blocks),)}
                )
            schedule = Schedule.of(
                blocks, stopping, first=None if is_items else FIRST_SEED, least=order.least
            )
            self._monitors[blocks] = Monitor(
                self._analysis, schedule, None, self._verdicts, order if is_items else None
            )
        return self._monitors[blocks]
