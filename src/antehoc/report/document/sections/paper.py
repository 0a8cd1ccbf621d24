"""A methods paragraph and a table, to paste into a paper."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from antehoc.errors import counted
from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table
from antehoc.report.contrast import ends, margin_of, missing_sentence
from antehoc.report.document import blocks, latex
from antehoc.report.document.blocks import Block, Group, Heading, Listing, Paragraph
from antehoc.report.document.sections.grids import families
from antehoc.report.document.sections.verdicts import Analysed
from antehoc.report.numerals import as_planned, minus, percent
from antehoc.report.wording import dropped_sentence, full_label, joined, sentence
from antehoc.verdict.course import Course
from antehoc.verdict.outcome import Estimate

_METHODS = {"calibrated": "calibrated", "percentile": "percentile bootstrap", "bca": "BCa bootstrap"}
_PRESETS = {
    "equivalence": "a two-sided rule",
    "difference": "a two-sided rule",
    "non_inferiority": "a non-inferiority rule",
    "robust_gain": "a rule that asks for a gain which most units share and no single unit carries",
}


def for_a_paper(
    analysed: Analysed, provenance: Sequence[str], caption: str, course: Course | None
) -> Iterator[Block]:
    """`provenance` opens the paragraph. The `caption` repeats any caveat, since a table travels alone."""
    methods = " ".join(
        [*provenance, *_designs(analysed), *_looks(course), *_rules(analysed), *_results(analysed)]
    )
    yield Heading("Methods")
    yield Paragraph(methods, "quote")
    yield Group("fold", [Listing(latex.wrapped(latex.escape(methods)), "latex")], "The paragraph as LaTeX")
    if analysed.outcome.contrasts:
        yield Heading("Table")
        yield Listing(_table(analysed, f"{caption} {course.summary()}" if course else caption), "latex")


def _claims(analysed: Analysed) -> list[str]:
    judged = (name for verdict in analysed.analysis.verdict for name in analysed.judged(verdict))
    return [name for name in dict.fromkeys(judged) if analysed.outcome.contrasts[name].value is not None]


def _designs(analysed: Analysed) -> Iterator[str]:
    analysis = analysed.analysis
    claims = {name: analysed.outcome.contrasts[name] for name in _claims(analysed)}
    if not claims:
        return
    yield f"We defined {'; '.join(_definitions(analysis, list(claims)))}."
    samples = {name: _sample(analysis.results[analysis.table_name(name)], claims[name]) for name in claims}
    for sample, members in _alike(samples).items():
        subject = (
            _named(analysis, members) if len(members) < len(claims) else "these" if len(claims) > 1 else "it"
        )
        yield f"We computed {subject} {sample}"
    if any(len(estimate.means) > 1 for estimate in claims.values()):
        paired = {not estimate.sizes for estimate in claims.values() if len(estimate.means) > 1}
        if paired == {True}:
            yield "Arms were paired by unit."
    yield from _intervals(analysis, {name: each for name, each in claims.items() if ends(each)})


def _alike(phrases: Mapping[str, str]) -> dict[str, list[str]]:
    """The contrasts of which each phrase is true, so that they can share a sentence."""
    members: dict[str, list[str]] = defaultdict(list)
    for name, phrase in phrases.items():
        members[phrase].append(name)
    return members


def _blocks(analysis: Analysis, names: Sequence[str]) -> dict[str, list[str]]:
    """These contrasts, with the copies that `each` made under their block's name if all of them are there."""
    given = set(names)
    whole = {
        name: block
        for block, copies in families(analysis.contrast).items()
        if len(copies) > 1 and given.issuperset(copies.values())
        for name in copies.values()
    }
    return _alike({name: whole.get(name, name) for name in names})


def _named(analysis: Analysis, names: Sequence[str]) -> str:
    return joined(
        [f"each {block}" if each[1:] else block for block, each in _blocks(analysis, names).items()]
    )


def _definitions(analysis: Analysis, names: Sequence[str]) -> Iterator[str]:
    """A block whose copies take each formula on each set of rows is defined once."""
    for block, copies in _blocks(analysis, names).items():
        parts = {
            name: (" ".join(analysis.contrast[name].value.split()), _where(analysis, name)) for name in copies
        }
        formulas, filters = (list(dict.fromkeys(each)) for each in zip(*parts.values(), strict=True))
        if len(formulas) * len(filters) == len(copies) == len(set(parts.values())) and (
            all(filters) or not filters[1:]
        ):
            rows = filters[0] and f", {'separately ' * (len(filters) > 1)}{joined(filters)}"
            yield f"{block} {joined([f'as {each}' for each in formulas])}{rows}"
        else:
            yield from (
                f"{name} as {value}{where and f', {where}'}" for name, (value, where) in parts.items()
            )


def _where(analysis: Analysis, name: str) -> str:
    filters = filter(None, [analysis.results[analysis.table_name(name)].where, analysis.contrast[name].where])
    where = " and ".join(f"({each})" if " or " in each else each for each in filters)
    return where and f"where {' '.join(where.split())}"


def _sample(table: Table, estimate: Estimate) -> str:
    weights = "equally" if table.strata_weight == "equal" else "by size"
    details = [
        f"after averaging over {joined(table.average_over)}" if table.average_over else "",
        f"each scored by the area under its curve over {table.curve}" if table.curve else "",
        f"corrected by the judge {joined([*table.judge.values()])} (PPI++)" if estimate.judge else "",
        f"clustered by {table.cluster}" if table.cluster else "",
        f"within strata of {table.strata} weighted {weights}" if table.strata else "",
    ]
    sample = ", ".join(filter(None, [_units(table, estimate), *details]))
    if gaps := missing_sentence(estimate):
        sample += f". {gaps}{_filling(table) if estimate.missing else ''}"
    return f"{sample}."


def _filling(table: Table) -> str:
    if isinstance(table.missing, dict):
        return f" as {joined([f'{score:g} for {column}' for column, score in table.missing.items()])}"
    return "" if isinstance(table.missing, str) else f" as {table.missing:g}"


def _units(table: Table, estimate: Estimate) -> str:
    if table.exact:
        return "exactly, over an enumerated population"
    if not table.paired:
        sizes = joined([f"{size:,} of {arm}" for arm, size in estimate.sizes.items()]) or f"{estimate.n:,}"
        return f"on unpaired units ({next(iter(table.unit), 'rows')}): {sizes}"
    units = f"on {counted(estimate.n, 'unit')} ({table.unit[0]})"
    for column in table.unit[1:]:
        count = f"{len(estimate.effects[column])} values of " if column in estimate.effects else ""
        units += f" crossed with {count}{column}, both treated as sampled"
    return units


def _intervals(analysis: Analysis, estimates: Mapping[str, Estimate]) -> Iterator[str]:
    inference = analysis.inference
    kinds = {name: f"{percent(each.level)} {_METHODS[each.interval]}" for name, each in estimates.items()}
    for kind, members in _alike(kinds).items():
        how = f"{inference.resamples:,} resamples, seed {inference.seed}"
        if estimates[members[0]].interval == "calibrated":
            how = "; ".join(dict.fromkeys(str(estimates[name].construction) for name in members))
        which = f" for {_named(analysis, members)}" if len(members) < len(estimates) else ""
        yield f"We report {kind} intervals{which} ({how})."
    if len(analysis.confirmatory()) > 1 and estimates:
        yield (
            f"They were widened to hold together at {percent(inference.level)} (Bonferroni)."
            if analysis.family == "simultaneous"
            else "They were not adjusted for multiplicity."
        )


def _looks(course: Course | None) -> Iterator[str]:
    if course is None or len(course.planned) == 1:
        return
    yield (
        f"We took the {course.noun}s in a random order, with {len(course.planned)} looks fixed beforehand, "
        "and report repeated confidence intervals (Jennison and Turnbull 1989)."
    )
    yield course.summary()


def _rules(analysed: Analysed) -> Iterator[str]:
    rules: dict[str, str] = {}
    for verdict in (analysed.analysis.verdict[name] for name in analysed.outcome.verdicts):
        if verdict.preset and verdict.on:
            rule = _PRESETS[verdict.preset]
            if margin := margin_of(verdict):
                rule += " with a margin of {} to {}".format(*(minus(as_planned(end)) for end in margin))
            rule += f", {verdict.better} being better" if verdict.better else ""
            rules[verdict.on] = f"{rules[verdict.on]}, and by {rule}" if verdict.on in rules else rule
    for rule, members in _alike(rules).items():
        yield f"We judged {_named(analysed.analysis, members)} by {rule}."


def _results(analysed: Analysed) -> Iterator[str]:
    """The copies of a verdict share a sentence, unless one needs a remark. Their numbers are in the table."""
    verdicts = analysed.outcome.verdicts
    remarks = {name: list(_remarks(analysed, name)) for name in verdicts}
    shared = {
        block: copies
        for block, copies in families(verdicts).items()
        if len(copies) > 1 and not any(remarks[name] for name in copies.values())
    }
    told = {name for copies in shared.values() for name in copies.values()}
    for block, copies in shared.items():
        labels = _alike({f"[{point}]": full_label(verdicts[name]) for point, name in copies.items()})
        found = "; ".join(f"{label} for {joined(points)}" for label, points in labels.items())
        yield f'The verdict "{block}" was {found}.'
    for name in (name for name in verdicts if name not in told):
        numbers = "; ".join(f"{each} = {_estimate(analysed, each)}" for each in analysed.judged(name))
        subject = "The verdict" if len(analysed.analysis.verdict) == 1 else f'The verdict "{name}"'
        yield sentence(f"{subject} was {full_label(verdicts[name])}{numbers and f': {numbers}'}")
        yield from remarks[name]


def _remarks(analysed: Analysed, verdict: str) -> Iterator[str]:
    decision = analysed.outcome.verdicts[verdict]
    # A preset's label speaks for itself, unless a precondition or an undefined value gave it.
    by_preset = analysed.analysis.verdict[verdict].preset and not decision.cause
    if decision.reading and not (by_preset and decision.trace[-1].label):
        yield sentence(decision.reading)
    yield from filter(None, [dropped_sentence(decision)])


def _estimate(analysed: Analysed, name: str) -> str:
    (value, low, high), estimate = analysed.written(name), analysed.outcome.contrasts[name]
    return f"{value} ({percent(estimate.level)} interval {low} to {high})" if ends(estimate) else value


def contrasts_table(analysed: Analysed, names: Sequence[str]) -> blocks.Table:
    """The descriptive ones come last."""
    contrasts, descriptive = analysed.outcome.contrasts, analysed.analysis.descriptive()
    names = sorted(names, key=lambda name: name in descriptive)
    heading, spreads = analysed.spreads(names, "[{}, {}]")
    rows = [
        [name, analysed.written(name).value, spread, f"{contrasts[name].n:,}", _role(analysed, name)]
        for name, spread in zip(names, spreads, strict=True)
    ]
    return blocks.Table(["Contrast", "Estimate", heading, "Units", "Verdict"], rows, numeric=[1, 2, 3])


def _table(analysed: Analysed, caption: str) -> str:
    table, descriptive = (
        contrasts_table(analysed, list(analysed.outcome.contrasts)),
        analysed.analysis.descriptive(),
    )
    rows = [[cell for cell in row if isinstance(cell, str)] for row in table.rows]
    groups = [[row for row in rows if (row[0] in descriptive) == kind] for kind in (False, True)]
    return latex.table(caption, "lrcrl", table.headers, groups)


def _role(analysed: Analysed, contrast: str) -> str:
    analysis, verdicts = analysed.analysis, analysed.outcome.verdicts
    if labels := [full_label(each) for name, each in verdicts.items() if contrast in analysed.judged(name)]:
        return ", ".join(labels)
    if contrast in analysis.ranked():
        return "ranked"
    if contrast in analysis.descriptive():
        return "descriptive"
    return "not judged" if contrast in analysis.confirmatory() else "precondition"
