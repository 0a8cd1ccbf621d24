"""From a prepared table to its comparison, on all items and slice by slice."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from antehoc.comparison.deciding import contrast_name, in_terms_of_options
from antehoc.comparison.loading import Loaded
from antehoc.comparison.release import Finding
from antehoc.comparison.result import Comparison, Difference
from antehoc.errors import InputError
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.verdict.decision import decide
from antehoc.verdict.outcome import Outcome


def judge(loaded: Loaded, analysis: Analysis, metrics: int = 1) -> Comparison:
    """Each candidate against the baseline, as one of so many `metrics` whose intervals hold together.

    A baseline that leads may have been chosen for that, out of all the pairs. The level then allows for all.
    """
    found = _decided(loaded, _sharing(analysis, metrics), loaded.rows)
    if (count := len(loaded.arms)) < 3 or not _leads(found):
        return found
    found = _decided(loaded, _sharing(analysis, metrics * count / 2), loaded.rows)
    note = (
        f'"{loaded.arms[0]}" leads the {count:,} systems on {loaded.metric}, so the intervals allow for its '
        "having been picked as the leader. To put them all in order, use `antehoc rank`."
    )
    return replace(found, notes=(*found.notes, note))


def judge_slices(
    loaded: Loaded, analysis: Analysis, parts: Mapping[str, pl.DataFrame], slices: int
) -> Iterator[Finding]:
    """The same on each part, as one of so many `slices` whose intervals hold together."""
    analysis = _sharing(analysis, slices)
    for name, rows in parts.items():
        try:
            found = _decided(loaded, analysis, rows)
        except InputError as error:  # the whole table was paired, so this slice has too little left
            found = _comparison(loaded, analysis, {}, decide(analysis, {}, absent={LONE_TABLE: error.cause}))
        yield from (Finding(name, each, found) for each in found)


def _leads(found: Comparison) -> bool:
    """Whether the baseline has the best score; or, if nothing says which way is better, either extreme."""
    gaps = [each.value for each in found if each.value is not None]
    leads = {"higher": max(gaps, default=1) <= 0, "lower": min(gaps, default=-1) >= 0}
    return leads[found.rules.better] if found.rules.better else any(leads.values())


def _sharing(analysis: Analysis, ways: float) -> Analysis:
    """The analysis, with its chance of error shared so many ways (Bonferroni)."""
    if ways <= 1:
        return analysis
    level = {"level": 1 - (1 - analysis.inference.level) / ways}
    contrasts = {name: each.model_copy(update=level) for name, each in analysis.contrast.items()}
    return analysis.model_copy(update={"contrast": contrasts})


def _decided(loaded: Loaded, analysis: Analysis, rows: pl.DataFrame) -> Comparison:
    with in_terms_of_options(loaded.place):
        return _comparison(loaded, analysis, {LONE_TABLE: rows}, decide(analysis, {LONE_TABLE: rows}))


def _as_aggregated(difference: Difference, loaded: Loaded) -> Difference:
    """Give each system the figure that was compared. A baseline beats itself half the time."""
    if loaded.scoring.aggregate not in ("iqm", "prob_higher") or not difference.estimate.aggregates:
        return difference
    candidate, baseline, *_ = (*difference.estimate.aggregates.values(), 0.5)
    return replace(difference, baseline_mean=baseline, candidate_mean=candidate)


def _comparison(
    loaded: Loaded, analysis: Analysis, tables: dict[str, pl.DataFrame], outcome: Outcome
) -> Comparison:
    baseline, *candidates = loaded.arms
    contrasts = tuple(
        _as_aggregated(Difference.of(loaded.metric, baseline, arm, estimate, outcome.verdicts[arm]), loaded)
        for arm in candidates
        for estimate in [outcome.contrasts[contrast_name(baseline, arm)]]
    )
    notes = (*loaded.notes, *filter(None, [loaded.baseline_note]))
    return Comparison(
        loaded.metric,
        contrasts,
        notes,
        analysis,
        tables,
        outcome,
        doubts=tuple(loaded.doubts()),
        title=loaded.scoring.title,
        right_wrong=loaded.right_wrong,
    )
