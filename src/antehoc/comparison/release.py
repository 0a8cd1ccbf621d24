"""What `compare` returns for several metrics or for slices: a comparison for each."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from antehoc.comparison.result import Comparison, Difference
from antehoc.errors import suggest
from antehoc.notebook import Shown

# If nothing says which way is better, a move either way may be a regression.
_REGRESSIONS = ("INFERIOR", "HIGHER", "LOWER")


@dataclass(frozen=True)
class Finding:
    """One candidate on one metric: on one slice, or on all items if `slice` is None."""

    slice: str | None
    difference: Difference
    comparison: Comparison
    """The one that `difference` belongs to."""

    @property
    def regressed(self) -> bool:
        return self.difference.verdict in _REGRESSIONS

    def flips(self) -> dict[str, list[dict[str, str]]] | None:
        return self.comparison.flips(self.difference.candidate)

    def to_json(self) -> dict[str, Any]:
        return {"slice": self.slice, **self.difference.to_json(), "flips": self.flips()}

    def __repr__(self) -> str:
        return f"{self.slice}: {self.difference!r}"


@dataclass(frozen=True, repr=False)
class ReleaseCheck(Shown):
    """`check["safe"]` is the `Comparison` on one metric. `slices` come worst first."""

    comparisons: tuple[Comparison, ...]
    by: str | None = None
    slices: tuple[Finding, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def overall(self) -> list[Finding]:
        return [Finding(None, each, comparison) for comparison in self.comparisons for each in comparison]

    @property
    def contrasts(self) -> list[Difference]:
        return [each for comparison in self.comparisons for each in comparison]

    @property
    def regressions(self) -> list[Finding]:
        """The slices, and then the metrics, that are shown to be worse."""
        return [each for each in (*self.slices, *self.overall) if each.regressed]

    @property
    def notes(self) -> list[str]:
        return list(
            dict.fromkeys([*(note for each in self.comparisons for note in each.notes), *self.remarks])
        )

    @property
    def doubts(self) -> list[str]:
        return list(dict.fromkeys(doubt for each in self.comparisons for doubt in each.doubts))

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.contrasts)

    def __getitem__(self, metric: str) -> Comparison:
        by_name = {each.metric: each for each in self.comparisons}
        if metric not in by_name:
            raise KeyError(f'there is no metric "{metric}"; {suggest(str(metric), by_name)}')
        return by_name[metric]

    def __repr__(self) -> str:
        shown = [*self.contrasts, *(each for each in self.slices if each.regressed)]
        return "\n".join(["Release check (exploratory)", *map(repr, shown), *self.notes])

    def unmet(self, expected: Collection[str]) -> list[str]:
        """As for a `Comparison`. A slice counts only if it is shown to be worse, not if it is too small."""
        failed = [
            f'"{each.difference.candidate}" is {each.difference.verdict} on {each.difference.metric} '
            f'in {self.by} "{each.slice}"'
            for each in self.slices
            if each.regressed and each.difference.verdict not in expected
        ]
        reasons = ((each, each.decision.short_of(expected)) for each in self)
        failed += [f'on {each.metric}, "{each.candidate}" {why}' for each, why in reasons if why]
        return [*failed, *self.doubts]

    def to_json(self) -> dict[str, Any]:
        """A comparison's keys, which are null where the metrics differ in them, and then `metrics`."""
        documents = [each.to_json() for each in self.comparisons]
        shared = {
            key: value if all(other[key] == value for other in documents) else None
            for key, value in documents[0].items()
        }
        return shared | {
            "metrics": [{key: each[key] for key in ("metric", "better", "margin")} for each in documents],
            "contrasts": [contrast for each in documents for contrast in each["contrasts"]],
            "by": self.by,
            "slices": [each.to_json() for each in self.slices],
            "notes": self.notes,
            "doubts": self.doubts,
        }


def worst_first(slices: Iterable[Finding], comparisons: Sequence[Comparison]) -> tuple[Finding, ...]:
    """Regressions first, then by the loss as a share of the baseline's score on all items."""
    sizes = {each.metric: abs(each.baseline_mean or 1) for each in comparisons}

    def badness(finding: Finding) -> tuple[bool, float]:
        value, better = finding.difference.value or 0.0, finding.comparison.rules.better
        loss = abs(value) if better is None else value if better == "lower" else -value
        return finding.regressed, loss / sizes[finding.difference.metric]

    return tuple(sorted(slices, key=badness, reverse=True))
