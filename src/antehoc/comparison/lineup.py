"""A baseline's units, lined up for a candidate that is scored on only as many as it takes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from antehoc import stats
from antehoc.comparison.deciding import build_analysis, contrast_name, in_terms_of_options
from antehoc.comparison.loading import Loaded
from antehoc.comparison.result import Comparison, Difference
from antehoc.errors import InputError, listed
from antehoc.inputs.ids import as_text
from antehoc.pairing.ids import examples
from antehoc.pairing.preparing import prepare
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.stats.arrays import Floats
from antehoc.stats.control import CORRECTED
from antehoc.verdict.batches import Batch, gather
from antehoc.verdict.growing import GrowingPair
from antehoc.verdict.margin import check_margins
from antehoc.verdict.outcome import Outcome


@dataclass(frozen=True)
class Lineup:
    """`units`, `design` and `scores` have a row for each unit that the baseline was scored on."""

    loaded: Loaded
    units: pl.DataFrame
    """One of the baseline's rows for each."""
    design: stats.Design
    scores: Floats

    @classmethod
    def of(cls, loaded: Loaded, only: Collection[str] | None = None) -> Self:
        """Of all the baseline's units, or of those with these ids, which it must have."""
        table, (baseline, candidate) = loaded.design, loaded.arms
        if len(table.unit) > 1:
            raise InputError("looks take one kind of unit at a time; name a single column", key="--unit")
        if loaded.scoring.aggregate != "mean":
            raise InputError(
                f"{loaded.metric} is no mean of the items' own scores, so it takes a plan to stop it early",
                key="--metric",
            )
        rows = loaded.rows.filter(pl.col(str(table.arm)) == baseline)
        if only is not None:
            ids = as_text(rows[table.unit[0]])
            if absent := sorted(set(only) - set(ids)):
                raise InputError(
                    f'{loaded.place}: "{baseline}" has no score for {len(absent):,} of the '
                    f"{len(only):,} items ({listed(absent, most=3)}); score it on all of them first"
                )
            rows = rows.filter(ids.is_in(list(only)))
        both = pl.concat([rows, rows.with_columns(pl.lit(candidate).alias(str(table.arm)))])
        with in_terms_of_options(loaded.place):
            batch = _paired(loaded.analysis({}, {}), both)
        index, kept = batch.pairing.index, batch.pairing.kept
        units = batch.pairing.rows[examples(index.pair_of_slot[index.slot_of_row])[kept]]
        return cls(loaded, units, batch.sample.design, next(iter(batch.sample.scores.values())))

    @property
    def ids(self) -> pl.Series:
        return self.units[self.loaded.design.unit[0]]

    def analysis(self, verdict: Mapping[str, Any], inference: Mapping[str, Any]) -> Analysis:
        """Of a table with one score for each unit and system."""
        table = self.loaded.design.model_dump() | {"average_over": (), "where": None, "totals": ()}
        return build_analysis(self.loaded.arms, self.loaded.scoring, table, verdict, inference)

    def comparison(self, analysis: Analysis, pair: GrowingPair) -> Comparison:
        """The latest look, once its scores have passed the checks that `compare` makes of any."""
        loaded, table, outcome = self.loaded, analysis.results[LONE_TABLE], pair.course.looks[-1].outcome
        counted, *scores = pair.counted()
        units = self.units[counted].select(table.id_columns)
        rows = pl.concat(
            units.with_columns(pl.lit(arm).alias(str(table.arm)), pl.Series(loaded.scoring.columns[0], own))
            for arm, own in zip(loaded.arms, scores, strict=True)
        )
        with in_terms_of_options(loaded.place):
            notes = prepare(rows, analysis).notes
            batch = _paired(analysis, rows)
            check_margins(analysis, batch.formulas, batch.sample)

        baseline, candidate = loaded.arms
        name = contrast_name(baseline, candidate)
        estimate = outcome.contrasts[name]
        is_corrected = estimate.construction == CORRECTED
        mean = pair.baseline_mean(is_corrected)
        estimate = replace(estimate, means={baseline: mean, candidate: mean + (estimate.value or 0.0)})
        notes = [pair.course.summary(), *[_CORRECTED] * is_corrected, *loaded.notes, *notes]
        return Comparison(
            loaded.metric,
            (Difference.of(loaded.metric, baseline, candidate, estimate, outcome.verdicts[candidate]),),
            tuple(dict.fromkeys(filter(None, [*notes, loaded.baseline_note]))),
            analysis,
            {LONE_TABLE: rows},
            Outcome({name: estimate}, outcome.verdicts),
            tuple(loaded.doubts()),
            loaded.scoring.title,
            loaded.right_wrong,
            course=pair.course,
        )


_CORRECTED = "The means are for all items: what was known of the rest corrects the candidate's."


def _paired(analysis: Analysis, rows: pl.DataFrame) -> Batch:
    [batch] = gather(analysis, {LONE_TABLE: rows}, {}, {})
    if not isinstance(batch, Batch):
        raise InputError(batch.cause, key=LONE_TABLE)
    return batch
