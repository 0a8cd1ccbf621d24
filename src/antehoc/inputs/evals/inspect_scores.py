"""An Inspect log's columns of scores: reduced as the log declares, and checked against its totals."""

from dataclasses import dataclass, field

import polars as pl

from antehoc.inputs.declared import Better, is_total, not_the_total, plain_mean
from antehoc.inputs.evals.inspect_header import MEAN, Reported, reduced_scores, reducers
from antehoc.inputs.evals.inspect_samples import Json


@dataclass
class ScoreColumns:
    """`match` is under the log's first reducer, and `match.max` under a further one."""

    document: Json
    items: list[str]
    """The item of each row."""
    checks_totals: bool
    columns: list[pl.Series] = field(default_factory=list)
    unusable: dict[str, str] = field(default_factory=dict)
    better: dict[str, Better] = field(default_factory=dict)
    cluster: dict[str, str] = field(default_factory=dict)
    reducer: dict[str, str] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.reduced = reduced_scores(self.document.get("reductions") or [])

    def add(self, scores: pl.Series, said: Reported, better: Better | None) -> None:
        first, *others = reducers(self.document)
        views = {scores.name: first} | {f"{scores.name}.{other}": other for other in others}
        for name, reducer in views.items():
            self._add_reduced(name, scores, reducer, said.totals.get(reducer, []))
        if first != MEAN or scores.name in self.unusable:
            views[name := plain_mean(scores.name)] = MEAN
            self.unusable.pop(name, None)
            self.columns = [*(column for column in self.columns if column.name != name), scores.alias(name)]
        self.reducer |= views
        self.better |= dict.fromkeys(views, better) if better else {}
        self.cluster |= dict.fromkeys(views, said.cluster) if said.cluster else {}

    def _add_reduced(self, name: str, scores: pl.Series, reducer: str, totals: list[float]) -> None:
        rows = pl.DataFrame({"item": self.items, "epoch": scores, "score": scores})
        if reducer != MEAN:
            if (reduced := self.reduced.get((scores.name, reducer))) is None:
                self.unusable[name] = (
                    f'the log reduces epochs by "{reducer}", but holds no such number for each item; '
                    f'to compare the mean over epochs, name "{plain_mean(scores.name)}"'
                )
                return
            rows = rows.with_columns(score=pl.Series(list(map(reduced.get, self.items)), dtype=pl.Float64))
        means = rows.group_by("item", maintain_order=True).agg(pl.col("score").mean())
        mean = means.select(pl.col("score").mean()).item()
        if totals and self.checks_totals and mean is not None:
            self.totals[name] = next((total for total in totals if is_total(total, mean)), totals[0])
            if not is_total(self.totals[name], mean):
                self.unusable[name] = not_the_total(scores.name, mean, totals[0])
                return
        # The best of two epochs is not the best of three, so an item that lacks one has no reduced score.
        whole = pl.lit(reducer == MEAN) | pl.col("epoch").is_not_null().all().over("item")
        self.columns.append(rows.select(pl.when(whole).then("score").alias(name)).to_series())
