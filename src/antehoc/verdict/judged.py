"""A contrast of true scores that only some units have, corrected by a judge's scores of all units."""

from dataclasses import replace

import numpy as np

from antehoc import stats
from antehoc.errors import InputError, counted
from antehoc.expression.arithmetic import calculate
from antehoc.expression.formula import aggregates, without_arms
from antehoc.expression.tree import Node, names, rewrite
from antehoc.stats.arrays import Floats
from antehoc.stats.control import Controls, corrected
from antehoc.stats.labelled import Mask, chance_of_sample
from antehoc.verdict.outcome import Estimate, Judged
from antehoc.verdict.sample import Sample, scores_in

_RAREST = 0.001  # so many random samples are refused
_MOST_GRADES = 10


def judged_estimate(asked: Estimate, formula: Node, sample: Sample, resampling: stats.Resampling) -> Estimate:
    """The formula is a sum of means. Where the judge cannot help, the labels alone give the interval."""
    scores, judges = scores_in(formula), rewrite(formula, sample.judged.get)
    known = np.isfinite([sample.scores[score] for score in scores])
    has_labels = np.asarray(known.all(axis=0))
    rows, f = np.flatnonzero(has_labels), _by_row(judges, sample)
    if not len(rows):
        return replace(asked, n=sample.design.n, cause="no unit is labelled yet")
    columns = [sample.scores[sample.judged[score]] for score in scores if score in sample.judged]
    _require_random(has_labels, [f, np.abs(f - np.median(f)), *columns], sample.design)

    whole = sample if sample.design.equal_strata else replace(sample, design=_pooled(sample.design))
    labelled = whole.at(rows)
    request = stats.Request(labelled.statistic(formula), level=asked.level)
    [alone] = stats.intervals([request], labelled.design, resampling)
    [own] = stats.intervals([replace(request, statistic=sample.statistic(judges))], sample.design, resampling)
    found, beta = None, 0.0
    if alone.cause is None and own.value is not None and np.ptp(f):
        found = corrected(request, labelled.design, Controls.of(f[:, None], whole.design), rows)
        beta = float(found.slopes[0] / np.ptp(f)) if found else 0.0

    def mean(call: Node) -> float | None:
        judge = rewrite(call, sample.judged.get)
        values = labelled.value(call), whole.value(judge), labelled.value(judge)
        return None if None in values else float(np.dot(np.array(values), [1, beta, -beta]))

    parts = {call: mean(call) for call in aggregates(formula)}
    of_one_arm = {call: owners for call in parts if len(owners := {each.owner for each in names(call)}) == 1}
    pairs = np.array(
        [[labelled.scores[x] for x in (y, sample.judged[y])] for y in scores if y in sample.judged]
    )
    return replace(
        asked,
        **vars(replace(found.interval if found else alone, n=sample.design.n)),
        aggregates={call.span.text: value for call, value in parts.items()},
        means={arm: parts[call] for call, [arm] in reversed(of_one_arm.items()) if arm},
        judge=Judged(
            labelled=labelled.design.n,
            partly_labelled=int((known.any(axis=0) & ~has_labels).sum()),
            worth=found.worth if found else 1.0,
            value=own.value,
            low=own.low,
            high=own.high,
            agreement=_agreement(pairs[:, 0].ravel(), pairs[:, 1].ravel()),
            correlation=_correlation(pairs[:, 0].ravel(), pairs[:, 1].ravel()),
        ),
    )


def with_extreme_gaps(estimate: Estimate, formula: Node, sample: Sample) -> list[Estimate]:
    """The estimate if the dropped units had the lowest true value that a unit can have; then the highest."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return [estimate]
    scores, share = scores_in(formula), estimate.dropped / (estimate.dropped + estimate.n)
    ends = []
    for score in scores:
        alike = [sample.scores[each] for each in scores if without_arms(each) == without_arms(score)]
        ends.append([np.nanmin(alike), np.nanmax(alike)])
    corners = dict(zip(scores, map(np.ravel, np.meshgrid(*ends)), strict=True))
    values = _by_row(formula, replace(sample, scores=corners))
    figures = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
    moved = (
        {key: x + share * (float(end) - x) for key, x in figures.items()}
        for end in (min(values), max(values))
    )
    return [replace(estimate, value=each["value"], low=each["low"], high=each["high"]) for each in moved]


def _by_row(formula: Node, sample: Sample) -> Floats:
    return calculate(
        formula, {call: calculate(call.arguments[0], sample.scores) for call in aggregates(formula)}
    )


def _pooled(design: stats.Design) -> stats.Design:
    """Strata that count by size are one population, of which the labelled units are a sample."""
    cluster = None if design.cluster is None else design.blocking.block
    return design if design.stratum is None else replace(design, cluster=cluster, stratum=None)


def _require_random(labelled: Mask, columns: list[Floats], design: stats.Design) -> None:
    blocking, fix = design.blocking, "`antehoc draw` says which to label"
    counts = np.bincount(blocking.block, labelled)
    if split := int(((counts > 0) & (counts < blocking.block_rows)).sum()):
        raise InputError(f"only some units are labelled in {counted(split, 'cluster')}; {fix}", key="judge")
    if design.equal_strata and not np.bincount(blocking.stratum, labelled).all():
        raise InputError(f"strata count equally, but some have no labelled unit; {fix}", key="judge")
    finite = [column for column in columns if np.isfinite(column).all()]
    if chance_of_sample(counts > 0, finite, blocking) < _RAREST:
        raise InputError(
            f"the {labelled.sum():,} labelled units are not a random sample: in the judge's scores or "
            f"their strata, not 1 sample in {1 / _RAREST:,.0f} would differ so much from the rest. "
            f"{fix}; leave the others blank",
            key="judge",
        )


def _agreement(truth: Floats, judge: Floats) -> float | None:
    """Only grades on one scale can be equal."""
    grades, judges = np.unique(truth), np.unique(judge)
    alike = len(np.union1d(grades, judges)) <= min(_MOST_GRADES, 2 * len(np.intersect1d(grades, judges)))
    return float(np.mean(truth == judge)) if alike else None


def _correlation(truth: Floats, judge: Floats) -> float | None:
    return stats.point_value(stats.Statistic.of(stats.Corr(truth, judge)), stats.Design(len(truth)))
