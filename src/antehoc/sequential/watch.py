"""`Sequential`: early stopping around any loop."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

from antehoc.comparison.result import Comparison
from antehoc.errors import InputError, RefusedError, listed
from antehoc.notebook import Shown
from antehoc.plan.sequential import FUTILITY, LOOKS
from antehoc.progress import track
from antehoc.sequential.known import (
    baseline_lineup,
    by_text,
    is_table,
    mean_history,
    own_items,
    unscored_lineup,
)
from antehoc.sequential.setup import Setup, as_score
from antehoc.verdict.course import Course, Stopped
from antehoc.verdict.schedule import Order

_NOT_GIVEN: Any = object()


class Sequential(Shown):
    """Hands out items to score, and stops when the comparison with the baseline is clear.

    >>> watch = Sequential(baseline={item: item % 2 for item in range(1000)})
    >>> for item in watch:
    ...     watch.add(item, item % 10 > 0)
    >>> watch.result.verdict, watch.used, watch.stopped
    ('SUPERIOR', 30, 'decided')

    Args:
        items: The ids to score, if not all of the baseline's. Without a baseline, their ids or a table
            of them, and `add` takes both systems' scores.
        baseline: Its scores on every item, in any form that `compare` takes for one system.
        history: Earlier systems' scores on the same items, likewise. They narrow the interval if they
            foretell which items are hard, and cannot bias it.
        margin: The largest difference that does not matter, or `(low, high)`.
        non_inferior: Ask only whether the candidate is worse by less than `margin`.
        level: The confidence level at which the intervals of all looks hold together.
        seed: The seed of the items' order.
        looks: The most looks to take; or after how many items, or clusters, each comes.
        futility: Give up once the chance of any verdict but INCONCLUSIVE is below this. 0 never does.
        options: Those of `compare` that say how scores are read and grouped: `metric`, `unit`, `where`,
            `average_over`, `cluster`, `strata`, `strata_weight`, `lower_is_better`, `missing` and the like.
    """

    def __init__(
        self,
        items: Any = None,
        *,
        baseline: Any = None,
        history: Any = (),
        margin: float | tuple[float, float] | None = None,
        non_inferior: bool = False,
        level: float = 0.95,
        seed: int = 0,
        looks: int | Sequence[int] = LOOKS,
        futility: float = FUTILITY,
        **options: Any,
    ) -> None:
        setup = Setup.of(
            margin=margin,
            non_inferior=non_inferior,
            level=level,
            seed=seed,
            looks=looks,
            futility=futility,
            **options,
        )
        self._scores_both, items = baseline is None, list(items) if isinstance(items, Iterator) else items
        if baseline is None and items is None:
            raise InputError("give the baseline's scores, as baseline=…, or the ids of the items to score")
        if baseline is None:
            lineup = unscored_lineup(items, setup.reading)
        elif is_table(items):
            raise InputError("beside a baseline, give only a list of the ids to score", key="items")
        else:
            lineup = baseline_lineup(baseline, setup.reading, None if items is None else by_text(items))
        self._lineup, self._analysis = lineup, setup.analysis(lineup)
        self._items = own_items(items, baseline, lineup)
        self._rows = {item: row for row, item in enumerate(self._items)}
        self._pair = setup.pair(
            lineup,
            self._analysis,
            Order.of(lineup.design, setup.seed),
            None if self._scores_both else lineup.scores,
            mean_history(history, lineup, setup.reading),
        )
        self.used = 0
        """How many items have been scored."""

    @property
    def stopped(self) -> Stopped | None:
        """Why it stopped: "decided", "futile" or "exhausted". None until then."""
        return self.course.stopped

    @property
    def course(self) -> Course:
        """Every look so far, with its interval."""
        return self._pair.course

    @cached_property
    def result(self) -> Comparison:
        """The comparison at the look that stopped it, as `compare` gives one."""
        if not self.stopped:
            raise RefusedError(f"there is no result before the stop, and {self._waiting()}")
        return self._lineup.comparison(self._analysis, self._pair)

    def batches(self) -> Iterator[list[Hashable]]:
        """The items that each look still needs. Score them in any order, but all, before the next."""
        while not self.stopped:
            looks = len(self.course.looks)
            yield [self._items[row] for row in self._pair.due().tolist()]
            if len(self.course.looks) == looks:
                raise RefusedError(
                    f"{self._waiting()}. Add every score before asking for more; to score several items at "
                    "once, loop over `batches()`"
                )

    def __iter__(self) -> Iterator[Any]:
        for batch in self.batches():
            for item in track(batch, f"Look {len(self.course.looks) + 1}"):
                if not self._pair.has(self._rows[item]):
                    yield item

    def add(self, item: Hashable, candidate: Any = _NOT_GIVEN, *, baseline: Any = _NOT_GIVEN) -> None:
        """Give the score of an item that was handed out. One that is refused changes nothing."""
        row = self._row(item)
        if candidate is _NOT_GIVEN or self._scores_both == (baseline is _NOT_GIVEN):
            form = "baseline=…, candidate=…" if self._scores_both else "score"
            known = "no baseline was" if self._scores_both else "the baseline's scores were"
            raise InputError(f"{known} given at the start, so write add(item, {form})")
        looks = len(self.course.looks)
        other = self._score(item, baseline) if self._scores_both else None
        self._pair.put(row, self._score(item, candidate), baseline=other)
        self.used += 1
        if len(self.course.looks) > looks and sys.stderr.isatty():
            print(self.course.progress(), file=sys.stderr)
        if self.stopped:
            _ = self.result  # scores that cannot be compared are refused here, and not on some later line

    def __repr__(self) -> str:
        return repr(self.result) if self.stopped else f"Sequential: {self.course.summary()}"

    def _row(self, item: Hashable) -> int:
        if self.stopped:
            raise RefusedError(f"no score counts after the stop. {self.course.summary()}")
        if (row := self._rows.get(item) if isinstance(item, Hashable) else None) is None:
            raise InputError(f"there is no item {item!r:.60}; ids look like {self._items[0]!r}")
        if self._pair.has(row):
            raise RefusedError(f"item {item!r} has a score already, and only its first can count")
        if not self._pair.is_due(row):
            raise RefusedError(
                f"item {item!r} is out of turn, as only a random order keeps the interval true; "
                + self._waiting()
            )
        return row

    def _score(self, item: Hashable, given: Any) -> float:
        try:
            score = as_score(given, self._lineup)
        except InputError as error:
            raise InputError(error.cause, key=f"item {item!r}") from None
        if score is None:
            raise InputError(
                "it has no score, and passing over it would flatter a system that fails on hard items. "
                "Score it again, or start with missing=0 to count each such item as 0",
                key=f"item {item!r}",
            )
        return score

    def _waiting(self) -> str:
        due = self._pair.due()
        shown = listed([self._items[row] for row in due.tolist()], most=3)
        return f"look {len(self.course.looks) + 1} still waits for {shown}"
