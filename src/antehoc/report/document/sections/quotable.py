"""Every number and table under a key, for a paper to ask for. `docs/report.md` lists the keys.

A finding is given as a `Span`, and is then printed with the document's caveats.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING

from antehoc.errors import counted
from antehoc.plan.budget import duration
from antehoc.plan.selection import Select
from antehoc.report import choices
from antehoc.report.contrast import ROBUSTNESS_WORDS, ends, margin_of
from antehoc.report.document.blocks import Quotable, Quote, Span, Table
from antehoc.report.document.sections import grids
from antehoc.report.document.sections.outputs import plain
from antehoc.report.document.sections.paper import contrasts_table
from antehoc.report.document.sections.ranks import ranked
from antehoc.report.document.sections.verdicts import Analysed
from antehoc.report.numerals import as_planned, digits, minus, numerals, percent
from antehoc.report.ranks import rank_range, reading
from antehoc.report.wording import (
    EXPLORATORY,
    dropped_sentence,
    first_few,
    full_label,
    sentence,
    why_post_hoc,
)
from antehoc.verdict.course import Course
from antehoc.verdict.outcome import Decision, Estimate
from antehoc.verdict.ranks import Ranks

if TYPE_CHECKING:
    from antehoc.audit import Audit

_MOST_SWAYED = 4


def study(audit: "Audit", analysed: Analysed) -> Quotable:
    state = f"The study is {'not run yet' if audit.state == 'frozen' else audit.state}."
    missing = sum(len(stage.missing) for stage in audit.stages)
    rules = {stage.name: stage.select for stage in audit.plan.stages if stage.select} if audit.plan else {}
    unequal = [rule.why_unequal for rule in rules.values() if rule.why_unequal]
    leaks = [rule.why_tested_rows for rule in rules.values() if rule.why_tested_rows]
    caveats = {
        "post hoc": audit.post_hoc and f"Post hoc: {why_post_hoc(audit)}.",
        "in doubt": audit.doubts and f"In doubt: {' '.join(map(sentence, audit.doubts))}",
        "not frozen in advance": audit.results_existed and "Results existed before the plan was frozen.",
        "study stopped": audit.state == "stopped" and f"The study stopped early: {sentence(audit.reason)}",
        "unfinished": audit.state not in ("decided", "stopped") and state,
        "seals not intact": not audit.seals_intact and "The seals are not intact.",
        "cells missing": missing and f"Counted as missing after failures: {counted(missing, 'cell')}.",
        "tuning unequal": " ".join(f"The tuning may be unequal: {sentence(why)}" for why in unequal),
        "tuned on tested rows": " ".join(
            f"Tuning may have read tested rows: {sentence(why)}" for why in leaks
        ),
    }
    held = {tag: str(text) for tag, text in caveats.items() if text}
    quotes = chain(_record(audit), _outcome(analysed), _course(audit.course), _tuning(audit, rules))
    return Quotable(quotes, held | _caveats(analysed, audit.course))


def comparison(analysed: Analysed, course: Course | None) -> Quotable:
    quotes = chain(_outcome(analysed), _course(course))
    return Quotable(quotes, {"exploratory": EXPLORATORY} | _caveats(analysed, course))


def leaderboard(metric: str, ranks: Ranks, slices: Mapping[str, Ranks], top: str) -> Quotable:
    def quotes() -> Iterator[Quote]:
        yield from ranking(metric, ranks, top)
        for name, each in slices.items():
            yield from ranking(f"{metric}[{name}]", each, top)
        if slices:
            yield "table.slices", grids.ranking_grid({"(all)": ranks, **slices}, top)

    return Quotable(quotes(), exploratory())


def exploratory(estimates: Iterable[Estimate] = (), verdicts: Mapping[str, Decision] = {}) -> dict[str, str]:
    return {"exploratory": EXPLORATORY} | _gaps(estimates, verdicts)


def _caveats(analysed: Analysed, course: Course | None) -> dict[str, str]:
    found = _gaps(analysed.outcome.contrasts.values(), analysed.outcome.verdicts)
    if course and course.stopped in ("decided", "futile"):
        found["stopped early"] = course.summary()
    return found


def _gaps(estimates: Iterable[Estimate], verdicts: Mapping[str, Decision]) -> dict[str, str]:
    gapped, found = [each for each in estimates if each.missing], {}
    if dropped := {each.dropped for each in gapped if each.dropped}:
        count = f"{'Up to ' * (len(dropped) > 1)}{counted(max(dropped), 'unit')} dropped for missing scores."
        swayed = [
            f"{name}: " * (len(verdicts) > 1) + str(dropped_sentence(each))
            for name, each in verdicts.items()
            if each.worst_filling
        ]
        found["units dropped"] = " ".join([count, *first_few(swayed, _MOST_SWAYED, "such verdict")])
    if any(not each.dropped for each in gapped):
        found["scores filled in"] = "Missing scores were filled in."
    return found


def _record(audit: "Audit") -> Iterator[Quote]:
    yield "study.digest", str(audit.digest)[:12]
    yield "study.head", str(audit.head)[:12]
    yield "study.frozen", str(audit.frozen_at)[:10]
    yield "study.trust", audit.trust
    yield "study.amendments", f"{len(audit.amendments):,}"
    yield "study.time", duration(audit.spent)
    for stage in audit.stages:
        numbers = {"cells": stage.complete, "attempts": stage.attempts, "failed": stage.failed}
        yield from ((f"stage.{stage.name}.{name}", f"{count:,}") for name, count in numbers.items())
        yield from (
            (f"stage.{stage.name}.{name}", duration(stage.usage[name])) for name in ("wall", "cpu", "gpu")
        )
        yield from ((f"counter.{stage.name}.{name}", plain(count)) for name, count in stage.counters.items())
    yield from ((f"fact.{name}", plain(value)) for name, value in audit.facts.items())
    if audit.plan:
        yield from ((f"param.{name}", plain(value)) for name, value in audit.plan.params.items())


def _tuning(audit: "Audit", rules: Mapping[str, Select]) -> Iterator[Quote]:
    for stage, made in audit.selections.items():
        yield f"tuning.{stage}", " ".join(map(sentence, choices.rule_sentences(rules[stage], made)))
        yield (
            f"table.{stage}",
            Table(["", *map(choices.heading, made)], choices.side_by_side(rules[stage], made)),
        )
        for choice in made:
            key = ".".join(["tuning", stage, *map(str, choice.by.values())])
            yield f"{key}.trials", f"{len(choice.trials):,}"
            if chosen := choice.chosen:
                yield f"{key}.score", minus(choices.score(chosen))
                yield from ((f"{key}.{name}", plain(value)) for name, value in chosen.values.items())


def _course(course: Course | None) -> Iterator[Quote]:
    if course and course.looks:
        yield "looks", f"{len(course.looks):,}"
        yield "looks.used", f"{course.count:,}"
        yield "looks.planned", f"{course.planned[-1]:,}"
        yield "looks.saved", f"{course.percent_saved}%"
        yield "looks.summary", course.summary()


def _outcome(analysed: Analysed) -> Iterator[Quote]:
    outcome, placed = analysed.outcome, analysed.analysis.ranked()
    for name, decision in outcome.verdicts.items():
        yield from verdict(f"verdict.{name}", decision)
        if margin := margin_of(analysed.analysis.verdict[name]):
            yield f"verdict.{name}.margin", " to ".join(minus(as_planned(end)) for end in margin)
    if names := [name for name in outcome.contrasts if name not in placed]:
        for name in names:
            yield from estimate(name, outcome.contrasts[name], analysed.marks[name])
        yield "table.contrasts", contrasts_table(analysed, names)
    yield from grids.contrast_grids(analysed)
    for name, ranks in outcome.rankings.items():
        yield from ranking(name, ranks)
    for block, copies in grids.families(outcome.rankings).items():
        yield (
            f"table.{block}",
            grids.ranking_grid({at: outcome.rankings[name] for at, name in copies.items()}),
        )


def verdict(key: str, decision: Decision) -> Iterator[Quote]:
    yield key, Span(full_label(decision), "plain")
    yield f"{key}.reading", Span(decision.reading, "plain")


def estimate(key: str, found: Estimate, marks: Iterable[float]) -> Iterator[Quote]:
    """A number that does not exist has no key, so that a paper which asks for it does not compile."""
    yield f"{key}.n", f"{found.n:,}"
    yield f"{key}.dropped", f"{found.dropped:,}"
    if found.value is None:
        return
    value, low, high = map(minus, numerals(found, marks))
    yield key, value
    if ends(found):
        yield from _interval(key, low, high)
        yield f"{key}.level", percent(found.level)
        yield f"{key}.full", f"{value} ({percent(found.level)} interval {low} to {high})"
    yield from _numbers(f"{key}.mean", found.means)
    for text, number in found.aggregates.items():
        yield from _numbers(key, {text: number})
    for name in ROBUSTNESS_WORDS:
        yield from _numbers(key, {name: getattr(found, name)})
    for column, effects in found.effects.items():
        yield from _numbers(f"{key}.{column}", effects)
    if judge := found.judge:
        yield f"{key}.judge.labelled", f"{judge.labelled:,}"
        for names in (["value", "low", "high"], ["agreement"], ["correlation"], ["worth"]):
            yield from _numbers(f"{key}.judge", {name: getattr(judge, name) for name in names})


def ranking(name: str, ranks: Ranks, top: str = "best") -> Iterator[Quote]:
    key = f"ranking.{name}"
    yield key, Span(reading(ranks, top), "plain")
    counts = {"n": ranks.n, "systems": len(ranks.systems), "pairs": ranks.pairs, "separated": ranks.separated}
    yield from ((f"{key}.{part}", f"{count:,}") for part, count in counts.items())
    yield from ((f"table.{name}", block) for block in ranked(name, ranks, top) if isinstance(block, Table))
    values = [place.value for place in ranks.systems]
    figures = [number for place in ranks.systems for number in (place.value, place.low, place.high)]
    written = list(map(minus, digits(figures, like=values)))
    costs = digits(place.cost for place in ranks.systems)
    for at, place in enumerate(ranks.systems):
        own, (value, low, high) = f"{key}.{place.name}", written[3 * at : 3 * at + 3]
        yield from [(own, value)] if place.value is not None else []
        yield from _interval(own, low, high) if place.low is not None else []
        yield from [(f"{own}.rank", str(place.rank)), (f"{own}.range", rank_range(place))]
        yield from [(f"{own}.cost", minus(costs[at]))] if place.cost is not None else []


def _interval(key: str, low: str, high: str) -> list[Quote]:
    return [(f"{key}.low", low), (f"{key}.high", high), (f"{key}.interval", f"{low} to {high}")]


def _numbers(key: str, numbers: Mapping[str, float | None]) -> Iterator[Quote]:
    for (name, number), text in zip(numbers.items(), digits(numbers.values()), strict=True):
        if number is not None:
            yield f"{key}.{name}", minus(text)
