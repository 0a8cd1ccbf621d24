"""From a prepared table to its comparison, on all items and slice by slice."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from antehoc.comparison.deciding import contrast_name, in_terms_of_options
from antehoc.comparison.gaps import flattering
from antehoc.comparison.loading import Loaded
from antehoc.comparison.options import Options
from antehoc.comparison.release import Finding
from antehoc.comparison.result import Comparison, Difference
from antehoc.errors import InputError
from antehoc.inputs.ids import as_text
from antehoc.pairing.refusals import MissingUnitsError
from antehoc.pairing.rowwise import is_blank
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.verdict.decision import decide
from antehoc.verdict.outcome import Outcome


def judge(
    loaded: Loaded, analysis: Analysis, metrics: int, reload: Callable[[Options], Loaded]
) -> Comparison:
    """Each candidate against the baseline, as one of so many `metrics` whose intervals hold together."""
    try:
        found = _allowing_for_a_leader(loaded, analysis, metrics, reload)
    except InputError as error:
        error.cause = f"on {loaded.metric}, {error.cause}" if metrics > 1 else error.cause
        raise
    flattered = tuple(flattering(loaded, analysis, found.outcome))
    return replace(found, notes=(*found.notes, *flattered), doubts=(*found.doubts, *flattered))


def _allowing_for_a_leader(
    loaded: Loaded, analysis: Analysis, metrics: int, reload: Callable[[Options], Loaded]
) -> Comparison:
    """A baseline that leads may have been chosen for that, out of all the pairs. The level allows for all."""
    found = _decided(loaded, _sharing(analysis, metrics), loaded.rows)
    count = len(loaded.arms) + len(loaded.rivals)
    if count < 3 or not _leads(found) or (loaded.rivals and not _leads_rivals(loaded, reload)):
        return found
    pairs = count * (count - 1) / 2
    found = _decided(loaded, _sharing(analysis, metrics * pairs / len(found.contrasts)), loaded.rows)
    note = (
        f'"{loaded.arms[0]}" leads the {count:,} systems on {loaded.metric}, so the intervals allow for its '
        "having been picked as the leader. To put them all in order, use `antehoc rank`."
    )
    return replace(found, notes=(*found.notes, note))


def judge_slices(
    loaded: Loaded, analysis: Analysis, by: str, parts: Mapping[str, pl.DataFrame], slices: int
) -> Iterator[Finding]:
    """The same on each part, as one of so many `slices` whose intervals hold together."""
    analysis = _sharing(analysis, slices)
    if loaded.column(by, "--by") == loaded.design.cluster:  # a claim about one cluster is about its items
        table = loaded.design.model_copy(update={"cluster": None})
        analysis = analysis.model_copy(update={"results": {LONE_TABLE: table}})
    for name, rows in parts.items():
        try:
            found = _decided(loaded, analysis, rows)
        except InputError as error:  # the whole table was paired, so this slice has too little left
            is_empty = isinstance(error.__context__, MissingUnitsError)
            cause = "no unit has a score from every system" if is_empty else error.cause
            found = _comparison(loaded, analysis, {}, decide(analysis, {}, absent={LONE_TABLE: cause}))
        scored = as_text(rows[str(loaded.design.arm)]).filter(~is_blank(rows[loaded.scoring.columns[0]]))
        was_scored = loaded.arms[0] in scored
        yield from (Finding(name, each, found, lost=was_scored and not each.n) for each in found)


def _leads_rivals(loaded: Loaded, reload: Callable[[Options], Loaded]) -> bool:
    """Whether the baseline also leads the systems that were not chosen, on the items that all have."""
    options = replace(
        loaded.options,
        baseline=loaded.arms[0],
        candidates=(*loaded.arms[1:], *loaded.rivals),
        common=loaded.options.missing is None,
    )
    try:
        everyone = reload(options)
        rough = everyone.analysis(loaded.verdict(None, non_inferior=False), {"resamples": 100})
        return _leads(_decided(everyone, rough, everyone.rows))
    except InputError:  # they cannot be put in one order, so nobody picked the first
        return False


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
