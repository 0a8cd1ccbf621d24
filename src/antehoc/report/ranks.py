"""A ranking in words and cells. The terminal and written reports share these."""

from collections.abc import Iterator

from antehoc.errors import counted
from antehoc.plan.ranking import Ranking
from antehoc.report.numerals import digits, percent
from antehoc.verdict.outcome import Outcome
from antehoc.verdict.ranks import Place, Ranks


def ranking_title(name: str, ranking: Ranking, outcome: Outcome) -> str:
    units = counted(outcome.rankings[name].n, "unit")
    estimates = [outcome.contrasts[contrast] for contrast in ranking.scores(name).values()]
    if dropped := max(each.dropped for each in estimates):
        units += f" ({dropped:,} more were dropped)"
    elif any(each.missing for each in estimates):
        units += ", with missing scores filled in"
    subject = ranking.about or " ".join(ranking.value.split())
    where = f" where {ranking.where}" if ranking.where and not ranking.about else ""
    return f"{name}: {subject}{where}, on {units}; {ranking.better} is better"


def columns(ranks: Ranks, top: str = "best") -> dict[str, list[str]]:
    """Each heading with its cells, but for the systems' names. `top` is the word for the first rank."""
    systems = ranks.systems
    figures = [number for each in systems for number in (each.value, each.low, each.high)]
    numbers = digits(figures, like=figures[::3])
    ends = zip(systems, numbers[1::3], numbers[2::3], strict=True)
    answer = "could be" if sum(each.could_be_best for each in systems) > 1 else "yes"
    found = {
        "Rank": [str(each.rank) for each in systems],
        "Range": [rank_range(each) for each in systems],
        top.capitalize() + "?": [answer if each.could_be_best else "" for each in systems],
        "Score": numbers[::3],
        f"{percent(ranks.level)} interval": [
            "none" if each.low is None else f"{low} to {high}" for each, low, high in ends
        ],
    }
    if any(each.cost is not None for each in systems):
        found["Cost"] = digits(each.cost for each in systems)
        found["Frontier"] = ["yes" if each.on_frontier else "" for each in systems]
    return found


def rank_range(place: Place) -> str:
    return str(place.rank) if place.rank_low == place.rank_high else f"{place.rank_low}–{place.rank_high}"


def reading(ranks: Ranks, top: str = "best") -> str:
    """What can be said of the first rank."""
    if ranks.cause:
        return f"No pair can be tested, as {ranks.cause}."
    leaders = [each.name for each in ranks.systems if each.could_be_best]
    if len(leaders) == 1:
        return f"{leaders[0]} is the {top}."
    count = "Either of two systems" if len(leaders) == 2 else f"Any of {len(leaders):,} systems"
    return f"{count} could be the {top}."


def method_sentences(ranks: Ranks) -> Iterator[str]:
    if ranks.cause is None:
        yield (
            f"Told apart: {ranks.separated:,} of {counted(ranks.pairs, 'pair')} ({ranks.test}, Holm). "
            f"All the ranges hold together at {percent(ranks.level)}."
        )
    if any(each.on_frontier for each in ranks.systems):
        yield "On the frontier: no other system is shown to be both better and cheaper."
