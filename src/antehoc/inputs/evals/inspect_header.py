"""What the header of an Inspect log declares: the run's size, and each score's reducer, cluster and total."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from antehoc.inputs.evals.inspect_samples import Json, as_number, by_column, score_column

MEAN = "mean"
_AVERAGES = ("accuracy", "mean")
_SPREADS = ("stderr", "bootstrap_stderr", "bootstrap_std", "std", "var")


@dataclass
class Reported:
    """What Inspect reports for one column of scores."""

    cluster: str | None = None
    totals: dict[str, list[float]] = field(default_factory=dict)
    """By reducer: the accuracy or mean if there is one, and else every figure that is not a spread."""


def planned_samples(header: Json) -> int | None:
    """Items × epochs, after any `--limit` or `--sample-id`."""
    if total := (header.get("results") or {}).get("total_samples"):
        return int(total)
    items = (header["eval"].get("dataset") or {}).get("sample_ids") or ()
    return len(items) * (_config(header).get("epochs") or 1) or None


def early_stopping(header: Json) -> Json | None:
    """The account of antehoc's own stopping rule. Any other rule leaves an unfinished run."""
    account = (header.get("results") or {}).get("early_stopping") or {}
    return {"early_stops": [], **account} if account.get("manager") == "antehoc" else None


def reducers(header: Json) -> list[str]:
    """The first gives the score that Inspect shows."""
    return list(_config(header).get("epochs_reducer") or [MEAN])


def reported(header: Json) -> dict[str, Reported]:
    # A run that did not finish has no results, but it names its scorers' metrics from the start.
    found = {
        score_column(scorer["name"]): Reported(_cluster(scorer["metrics"], "options"))
        for scorer in header["eval"].get("scorers") or ()
        if isinstance(scorer.get("metrics"), list)
    }
    for score in (header.get("results") or {}).get("scores") or ():
        scorer = score.get("scorer", score["name"])
        column = found.setdefault(
            score_column(scorer, None if score["name"] == scorer else score["name"]), Reported()
        )
        metrics = (score.get("metrics") or {}).values()
        column.cluster = _cluster(metrics, "params") or column.cluster
        averages = [metric for metric in metrics if _kind(metric) in _AVERAGES]
        figures = averages or [metric for metric in metrics if _kind(metric) not in _SPREADS]
        values = [value for figure in figures if isinstance(value := as_number(figure["value"]), float)]
        column.totals.setdefault(score.get("reducer") or MEAN, values)
    return found


def reduced_scores(reductions: list[Json]) -> dict[tuple[str, str], dict[str, float]]:
    """Inspect's own score for each item, by column and reducer. So a user's reducer is exact too."""
    found: dict[tuple[str, str], dict[str, float]] = {}
    for reduction in reductions:
        for item, column, score in _reduced(reduction):
            found.setdefault((column, reduction.get("reducer") or MEAN), {})[item] = score
    return found


def _reduced(reduction: Json) -> Iterator[tuple[str, str, float]]:
    for sample in reduction["samples"]:
        for column, value in by_column(reduction["scorer"], sample["value"]):
            if isinstance(score := as_number(value), float):
                yield str(sample["sample_id"]), column, score


def _cluster(metrics: Iterable[Json], arguments: str) -> str | None:
    keys = ((metric.get(arguments) or {}).get("cluster") for metric in metrics)
    return next((f"metadata.{key}" for key in keys if isinstance(key, str)), None)


def _config(header: Json) -> Json:
    return header["eval"].get("config") or {}


def _kind(metric: Json) -> str:
    return str(metric.get("group") or metric["name"]).rpartition("/")[2]
