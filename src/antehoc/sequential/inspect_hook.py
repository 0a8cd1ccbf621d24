"""Early stopping for an Inspect task, through Inspect's `early_stopping` protocol."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from antehoc.comparison.lineup import Lineup
from antehoc.comparison.stopped import Account
from antehoc.errors import InputError, listed
from antehoc.inputs.evals.inspect_header import MEAN
from antehoc.inputs.evals.inspect_samples import as_number, by_column, question_hash
from antehoc.inputs.ids import as_text
from antehoc.plan.table import QUESTION_HASH
from antehoc.sequential.known import baseline_lineup, by_text, mean_history
from antehoc.sequential.setup import Setup, as_score
from antehoc.stats.arrays import Floats
from antehoc.verdict.schedule import Order

if TYPE_CHECKING:
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.log import EvalSpec
    from inspect_ai.scorer import SampleScore
    from inspect_ai.util import EarlyStop

MANAGER = "antehoc"  # by which the log's reader knows the account
_log = logging.getLogger(__name__)
# One task may run under several models at once, and Inspect does not say which a sample belongs to.
_run: ContextVar["_Run"] = ContextVar("run")


def stop_early(task: "Task", *, baseline: Any, history: Any = (), **options: Any) -> "Task":
    """A copy of an Inspect task that skips its remaining samples once the comparison is clear.

    `baseline`, `history` and the `options` are those of `Sequential`. Give the task's log to `compare`,
    after the baseline's, for the verdict.
    """
    from inspect_ai.dataset import MemoryDataset

    setup, dataset = Setup.of(**options), task.dataset
    if setup.reading.common or setup.reading.where:
        raise InputError("choose the samples in the task's data set, as its looks must take them all")
    # Inspect would number such samples by their place in the new order.
    samples = [
        sample.model_copy(update={"id": number}) if sample.id is None else sample
        for number, sample in enumerate(dataset, 1)
    ]
    hook = _Hook(setup, baseline, history, samples)
    ordered = sorted(samples, key=lambda sample: hook.places[str(sample.id)])
    stopping = copy(task)
    stopping.dataset = MemoryDataset(ordered, dataset.name, dataset.location, shuffled=True)
    stopping.early_stopping = hook
    return stopping


class _Hook:
    def __init__(self, setup: Setup, baseline: Any, history: Any, samples: Sequence["Sample"]) -> None:
        self._setup = setup
        self._lineup = lineup = baseline_lineup(baseline, setup.reading, by_text([s.id for s in samples]))
        if len(lineup.ids) > len(samples):
            raise InputError(
                "it holds several tasks with these ids; give the log of this one", key="baseline"
            )
        _check_questions(lineup, samples)
        ids, earlier = as_text(lineup.ids).to_list(), mean_history(history, lineup, setup.reading)
        setup.pair(lineup, setup.analysis(lineup), order := Order.of(lineup.design, setup.seed), None, None)
        self.places = dict(zip(ids, order.place.tolist(), strict=True))
        self._history = None if earlier is None else dict(zip(ids, earlier.tolist(), strict=True))

    async def start_task(self, task: "EvalSpec", samples: list["Sample"], epochs: int) -> str:
        """`samples` are those that are left after any `--limit`."""
        reducer = (task.config.epochs_reducer or [MEAN])[0]
        if epochs > 1 and reducer != MEAN:
            raise InputError(f'"{reducer}" needs every epoch of an item, so this task cannot stop early')
        if task.config.retry_on_error:
            _log.warning(
                "Inspect retries a sample after all the others, and no look can pass over it, so with "
                "retry_on_error one error may cost the whole saving."
            )
        lineup = Lineup.of(self._lineup.loaded, by_text([sample.id for sample in samples]))
        ids = as_text(lineup.ids).to_list()
        places = np.unique([self.places[each] for each in ids], return_inverse=True)[1]
        order = Order(places, Order.of(lineup.design, 0).least)
        history = None if self._history is None else np.array([self._history[each] for each in ids])
        _run.set(_Run(self._setup, lineup, order, history, epochs))
        return MANAGER

    async def schedule_sample(self, id: str | int, epoch: int) -> "EarlyStop | None":
        from inspect_ai.util import EarlyStop

        run = _run.get()
        if run.pair.course.stopped:
            return EarlyStop(id=id, epoch=epoch, reason=run.pair.course.stopped)
        run.started.add((id, epoch))
        # Inspect reports nothing of a sample that ends in error, but each runs in a task of its own.
        if own := _current_task():
            own.add_done_callback(lambda ended: None if ended.cancelled() else run.take(id, epoch, None))
        return None

    async def complete_sample(self, id: str | int, epoch: int, scores: Mapping[str, "SampleScore"]) -> None:
        values = {key: v for name, each in scores.items() for key, v in by_column(name, each.score.value)}
        run = _run.get()
        run.take(id, epoch, as_number(values.get(run.column(values))) if values else None)

    async def complete_task(self) -> dict[str, Any]:
        return _run.get().account()


class _Run:
    """The task under one model."""

    def __init__(
        self, setup: Setup, lineup: Lineup, order: Order, history: Floats | None, epochs: int
    ) -> None:
        self._setup, self._lineup, self._history = setup, lineup, history
        self._analysis = setup.analysis(lineup)
        self.pair = setup.pair(lineup, self._analysis, order, lineup.scores, history, epochs)
        self._rows = {each: row for row, each in enumerate(as_text(lineup.ids))}
        self._column: str | None = None
        self._warned = False
        self.started: set[tuple[str | int, int]] = set()

    def column(self, values: Mapping[str, Any]) -> str:
        """The score that the baseline was read for; or the only one, if the baseline's has no name."""
        wanted = self._lineup.loaded.metric
        if self._column is None:
            unnamed = wanted == "score" and len(values) == 1
            if wanted not in values and not unnamed:
                raise InputError(f'the task has no score "{wanted}", but {listed(values)}', key="metric")
            self._column = wanted if wanted in values else next(iter(values))
        return self._column

    def take(self, item: str | int, epoch: int, value: float | str | None) -> None:
        from inspect_ai.util import display_counter

        row, course = self._rows[str(item)], self.pair.course
        if course.stopped or self.pair.has(row, epoch - 1):
            return
        if (score := as_score(value, self._lineup)) is not None:
            self.pair.put(row, score, epoch - 1)
        elif not self._warned:
            self._warned = True
            _log.warning(
                f"Sample {item} has no score, and no look can pass over it, so the task may run to its end. "
                "To count such samples as 0, give stop_early missing=0."
            )
        if self.pair.course is not course:
            self.pair.charge(len(self.started))
            display_counter(MANAGER, self.pair.course.progress())

    def account(self) -> dict[str, Any]:
        course, table, setup = self.pair.course, self._lineup.loaded.design, self._setup
        options = {
            **{key: getattr(table, key) for key in ("cluster", "strata", "strata_weight")},
            **{key: getattr(setup, key) for key in ("margin", "non_inferior", "level")},
            **table.model_dump(mode="json", include={"missing_codes", "scale"}),
            "missing": None if isinstance(table.missing, str) else table.missing,
            "lower_is_better": setup.reading.lower_is_better,
            "metric": self._column,
        }
        return Account(
            ids=list(self._rows),
            places=self.pair.order.place.tolist(),
            history=None if self._history is None else self._history.tolist(),
            planned=list(course.planned),
            futility=setup.futility,
            stopped_at=len(course.looks) if course.stopped else None,
            options=options,
        ).model_dump(mode="json") | {"summary": course.summary()}


def _current_task() -> asyncio.Task[Any] | None:
    try:
        return asyncio.current_task()
    except RuntimeError:  # under Trio
        return None


def _check_questions(lineup: Lineup, samples: Sequence["Sample"]) -> None:
    """`compare` would refuse the log, but only once it was paid for."""
    if QUESTION_HASH not in lineup.units.columns or lineup.loaded.design.trust_ids:
        return
    asked = {str(sample.id): question_hash(sample.model_dump(mode="json")) for sample in samples}
    hashes = as_text(lineup.ids).replace_strict(asked, return_dtype=pl.String)
    if len(other := lineup.ids.filter(hashes != lineup.units[QUESTION_HASH])):
        raise InputError(
            f"it was asked other questions under {len(other):,} of these ids ({listed(other, most=3)}). "
            "If the ids do mean the same items, add trust_ids=True",
            key="baseline",
        )
