"""What `compare` returns for several metrics or for slices: a comparison for each."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from antehoc.comparison.result import NO_TRUTH, Comparison, Difference, labels_among
from antehoc.errors import suggest
from antehoc.notebook import Reported

# If nothing says which way is better, a move either way may be a regression.
_REGRESSIONS = ("INFERIOR", "HIGHER", "LOWER")


@dataclass(frozen=True)
class Finding:
    """One candidate on one metric: on one slice, or on all items if `slice` is None."""

    slice: str | None
    difference: Difference
    comparison: Comparison
    """The one that `difference` belongs to."""
    lost: bool = False
    """The baseline has scores in this slice, but no unit is left to compare."""

    @property
    def regressed(self) -> bool:
        return self.difference.verdict in _REGRESSIONS

    @property
    def hidden_regressions(self) -> list[str]:
        """The verdicts that the dropped units could bring about, and that would be regressions."""
        return [label for label in self.difference.decision.worst_filling or () if label in _REGRESSIONS]

    @property
    def unchecked(self) -> bool:
        """Whether so much is missing that a regression would not show."""
        return not self.regressed and (self.lost or bool(self.hidden_regressions))

    def short_of(self, expected: Collection[str], place: str) -> str | None:
        """Why a slice fails: it is shown to be worse, or it is missing. Merely small ones pass."""
        name, verdict = self.difference.candidate, self.difference.verdict
        if self.lost:
            return f'"{name}" has nothing left to compare {place}; score it, or leave it out with --where'
        if self.regressed and verdict not in expected:
            return f'"{name}" is {verdict} {place}'
        if hidden := [label for label in self.hidden_regressions if label not in expected]:
            return f'the dropped units could make "{name}" {" or ".join(hidden)} {place}'
        return None

    def flips(self) -> dict[str, list[dict[str, str]]] | None:
        return self.comparison.flips(self.difference.candidate)

    def to_json(self) -> dict[str, Any]:
        return {"slice": self.slice, **self.difference.to_json(), "lost": self.lost, "flips": self.flips()}

    def __repr__(self) -> str:
        return f"{self.slice}: {self.difference!r}"


@dataclass(frozen=True, repr=False)
class ReleaseCheck(Reported):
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

    def __bool__(self) -> NoReturn:
        raise TypeError(NO_TRUTH)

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

    def unmet(self, expected: str | Collection[str]) -> list[str]:
        """As for a `Comparison`. A slice counts if it is worse or missing, not if it is too small."""
        expected = labels_among(expected, self.comparisons)
        places = ((each, f'on {each.difference.metric} in {self.by} "{each.slice}"') for each in self.slices)
        failed = [why for each, place in places if (why := each.short_of(expected, place))]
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
    """Regressions, then missing slices, then by the loss as a share of the baseline's score on all items."""
    sizes = {each.metric: abs(each.baseline_mean or 1) for each in comparisons}

    def badness(finding: Finding) -> tuple[bool, bool, float]:
        value, better = finding.difference.value or 0.0, finding.comparison.rules.better
        loss = abs(value) if better is None else value if better == "lower" else -value
        return finding.regressed, finding.unchecked, loss / sizes[finding.difference.metric]

    return tuple(sorted(slices, key=badness, reverse=True))
