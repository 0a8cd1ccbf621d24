"""When the score that `--missing` puts in the gaps would flatter a candidate."""

from collections.abc import Iterator

import polars as pl

from antehoc.comparison.loading import Loaded
from antehoc.errors import counted
from antehoc.metrics.words import looks_like_cost
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.verdict.batches import Batch, gather
from antehoc.verdict.outcome import Outcome


def rewards_gaps(loaded: Loaded) -> bool:
    """Whether a gap counts for more than the average answer, by a score that was not given by name."""
    score = loaded.design.filling(loaded.metric)
    better = loaded.better or ("lower" if looks_like_cost(loaded.metric) else None)
    if score is None or better is None or loaded.options.owns_missing:
        return False
    if better == "lower" and score == 0:
        return True
    if loaded.scoring.metric:
        return False
    seen = loaded.rows[loaded.scoring.columns[0]].cast(pl.Float64, strict=False).fill_nan(None).mean()
    return isinstance(seen, float) and (score < seen if better == "lower" else score > seen)


def reward_sentence(loaded: Loaded, spelled: str = "--missing {}={}") -> str:
    """`spelled` is how one metric is given a score."""
    metric, score = loaded.metric, f"{loaded.design.filling(loaded.metric):g}"
    return (
        f"A gap in {metric} counts as {score}, which rewards it. Give a bad score, as "
        f"{spelled.format(metric, 'SCORE')}; or, if {score} is meant, {spelled.format(metric, score)}."
    )


def flattering(loaded: Loaded, analysis: Analysis, outcome: Outcome) -> Iterator[str]:
    """A blank score of the baseline is a failure of its own. An absent row may be one that it never ran."""
    baseline, *candidates = loaded.arms
    gapped = {arm for each in outcome.contrasts.values() for arm, count in each.missing.items() if count}
    if gapped.intersection(candidates) and rewards_gaps(loaded):
        yield reward_sentence(loaded)
    if baseline in gapped and loaded.design.filling(loaded.metric) is not None:
        batches = gather(analysis, {LONE_TABLE: loaded.rows}, {}, {})
        counts = (int(each.pairing.rowless(baseline).sum()) for each in batches if isinstance(each, Batch))
        if absent := max(counts, default=0):
            yield (
                f'The baseline "{baseline}" has no row for {counted(absent, "unit")}, and scoring those as '
                "failures could hide a regression. Run it on them, or use --common; if it did fail on them, "
                "give it rows with blank scores."
            )
