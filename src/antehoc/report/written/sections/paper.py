"""A methods paragraph and a table, to paste into a paper."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table
from antehoc.report.interval import percent
from antehoc.report.outcome import filling_sentence, limits, missing_sentence
from antehoc.report.wording import counted
from antehoc.report.written import latex
from antehoc.report.written.document import Block, Group, Heading, Listing, Paragraph
from antehoc.report.written.figures.drawing import minus
from antehoc.report.written.sections.verdicts import Analysed, ends, sentence
from antehoc.verdict.outcome import Decision, Estimate

_METHODS = {"percentile": "percentile bootstrap", "bca": "BCa bootstrap"}
_PRESETS = {
    "equivalence": "a two-sided rule",
    "non_inferiority": "a non-inferiority rule",
    "robust_gain": "a rule that asks for a gain which most units share and no single unit carries",
}


def for_a_paper(analysed: Analysed, provenance: Sequence[str], caveat: str) -> Iterator[Block]:
    """`provenance` opens the paragraph. `caveat` goes into the table's caption, so that it travels too."""
    methods = " ".join([*provenance, *_designs(analysed), *_rules(analysed), *_results(analysed)])
    yield Heading("Methods")
    yield Paragraph(methods, "quote")
    yield Group("fold", [Listing(latex.wrapped(latex.escape(methods)), "latex")], "The paragraph as LaTeX")
    if analysed.outcome.contrasts:
        yield Heading("Table")
        yield Listing(_table(analysed, caveat), "latex")


def joined(words: Sequence[str]) -> str:
    """Words as a sentence lists them.

    >>> joined(["a"]), joined(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _claims(analysed: Analysed) -> list[str]:
    judged = (name for verdict in analysed.analysis.verdict for name in analysed.judged(verdict))
    return [name for name in dict.fromkeys(judged) if analysed.outcome.contrasts[name].value is not None]


def _designs(analysed: Analysed) -> Iterator[str]:
    """Contrasts that were estimated alike share their sentences."""
    analysis = analysed.analysis
    alike: dict[str, list[str]] = defaultdict(list)
    for name in _claims(analysed):
        estimate, table = analysed.outcome.contrasts[name], analysis.results[analysis.table_name(name)]
        how = [_sample(table, estimate), _gaps(table, estimate), _interval(analysed, estimate)]
        alike[" ".join(filter(None, how))].append(name)
    if alike:
        yield f"We defined {'; '.join(_definition(analysis, name) for name in _claims(analysed))}."
    for sentences, members in alike.items():
        subject = joined(members) if len(alike) > 1 else "these" if len(members) > 1 else "it"
        yield f"We computed {subject} {sentences}"
    if len(_claims(analysed)) > 1 and analysis.family == "simultaneous":
        level = percent(analysis.inference.level)
        yield f"The intervals were widened to hold together at {level} (Bonferroni)."
    elif sum(ends(analysed.outcome.contrasts[name]) is not None for name in _claims(analysed)) > 1:
        yield "The intervals were not adjusted for multiplicity."


def _definition(analysis: Analysis, name: str) -> str:
    contrast = analysis.contrast[name]
    filters = [
        where for where in (analysis.results[analysis.table_name(name)].where, contrast.where) if where
    ]
    where = " and ".join(f"({each})" if " or " in each else each for each in filters)
    return " ".join(f"{name} as {contrast.value}{where and f', where {where}'}".split())


def _gaps(table: Table, estimate: Estimate) -> str | None:
    counts = missing_sentence(estimate)
    return counts and f"{counts}{'' if isinstance(table.missing, str) else f' as {table.missing:g}'}."


def _sample(table: Table, estimate: Estimate) -> str:
    if table.exact:
        return "exactly, over an enumerated population."
    weights = "equally" if table.strata_weight == "equal" else "by size"
    details = [
        f"paired across {len(estimate.means)} arms" if len(estimate.means) > 1 else "",
        f"after averaging over {joined(table.average_over)}" if table.average_over else "",
        f"clustered by {table.cluster}" if table.cluster else "",
        f"within strata of {table.strata} weighted {weights}" if table.strata else "",
    ]
    units = f"on {counted(estimate.n, 'unit')} ({table.unit[0]})"
    for column in table.unit[1:]:
        count = f"{len(estimate.effects[column])} values of " if column in estimate.effects else ""
        units += f" crossed with {count}{column}, both treated as sampled"
    return ", ".join(filter(None, [units, *details])) + "."


def _interval(analysed: Analysed, estimate: Estimate) -> str:
    if not ends(estimate):
        return ""
    inference, level = analysed.analysis.inference, percent(estimate.level)
    if estimate.interval not in _METHODS:
        return f"Intervals are antehoc's calibrated {level} intervals ({estimate.construction})."
    draws = f"{inference.resamples:,} resamples, seed {inference.seed}"
    return f"Intervals are {level} {_METHODS[estimate.interval]} intervals ({draws})."


def _rules(analysed: Analysed) -> Iterator[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for name in analysed.outcome.verdicts:
        verdict = analysed.analysis.verdict[name]
        if verdict.preset and verdict.on:
            rule = _PRESETS[verdict.preset]
            if margin := limits(verdict):
                rule += " with a margin of {} to {}".format(*(minus(f"{end + 0.0:.12g}") for end in margin))
            alike[rule + (f", {verdict.better} being better" if verdict.better else "")].append(verdict.on)
    for rule, judged in alike.items():
        yield f"We judged {joined(judged)} by {rule}."


def _results(analysed: Analysed) -> Iterator[str]:
    for name, decision in analysed.outcome.verdicts.items():
        numbers = "; ".join(f"{each} = {_estimate(analysed, each)}" for each in analysed.judged(name))
        subject = "The verdict" if len(analysed.analysis.verdict) == 1 else f"The verdict on {name}"
        yield sentence(f"{subject} was {labelled(decision)}{numbers and f': {numbers}'}")
        # A preset's label speaks for itself, unless a precondition or an undefined value gave it.
        by_preset = analysed.analysis.verdict[name].preset and not decision.cause
        if decision.reading and not (by_preset and decision.trace[-1].label):
            yield sentence(decision.reading)
        yield from filter(None, [filling_sentence(decision)])


def labelled(decision: Decision) -> str:
    return decision.label + (f" ({decision.qualifier})" if decision.qualifier else "")


def _estimate(analysed: Analysed, name: str) -> str:
    (value, low, high), estimate = analysed.written(name), analysed.outcome.contrasts[name]
    return f"{value} ({percent(estimate.level)} interval {low} to {high})" if ends(estimate) else value


def _table(analysed: Analysed, caveat: str) -> str:
    analysis, outcome = analysed.analysis, analysed.outcome
    levels = {each.level for each in outcome.contrasts.values() if ends(each)}
    descriptive, rows = analysis.descriptive(), {}
    for name, estimate in outcome.contrasts.items():
        value, low, high = analysed.written(name)
        level = f" ({percent(estimate.level)})" if len(levels) > 1 else ""
        spread = f"[{low}, {high}]{level}" if ends(estimate) else "none" if estimate.cause else "exact"
        labels = [labelled(each) for key, each in outcome.verdicts.items() if name in analysed.judged(key)]
        is_condition = name not in analysis.confirmatory()
        role = "descriptive" if name in descriptive else "precondition" if is_condition else "not judged"
        rows[name] = [name, value, spread, f"{estimate.n:,}", ", ".join(labels) or role]
    groups = [[row for name, row in rows.items() if (name in descriptive) == kind] for kind in (False, True)]
    spread = f"{percent(*levels)} interval" if len(levels) == 1 else "Interval"
    return latex.table(caveat, "lrcrl", ["Contrast", "Estimate", spread, "Units", "Verdict"], groups)
