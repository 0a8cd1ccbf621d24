"""From what the user gave to one prepared long table, and the design that a plan would have stated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from antehoc.comparison.deciding import build_analysis, in_terms_of_options
from antehoc.comparison.direction import Direction, direction, say_which
from antehoc.comparison.options import Options
from antehoc.comparison.pairing import design
from antehoc.comparison.references import with_references
from antehoc.comparison.rivals import rivals
from antehoc.comparison.runs import of_runs, on_any_scale, with_metric_of_each_run
from antehoc.comparison.scoring import Scoring, as_predictions, choose_scoring
from antehoc.comparison.selection import condition, narrowed, tasks_note, with_grades
from antehoc.comparison.systems import Gathered, gather, is_path
from antehoc.comparison.table import LongTable, choose_arms, long_table
from antehoc.errors import InputError
from antehoc.inputs.objects import as_builtin
from antehoc.inputs.source import MODEL, Source
from antehoc.inputs.tables.names import plain
from antehoc.pairing.declarations import check_finished, declared_cluster, sources_read
from antehoc.pairing.ids import varies_within
from antehoc.pairing.preparing import prepare, totals_note
from antehoc.pairing.reach import rows_read
from antehoc.pairing.refusals import TooFewSamplesError
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.table import Table

_FOLDS = (
    "Folds of a cross-validation share training data, which this interval does not allow for, "
    "so it may be too narrow."
)


@dataclass(frozen=True)
class Loaded:
    rows: pl.DataFrame
    """The chosen systems' rows, one below another, as `prepare` leaves them."""
    unprepared: pl.DataFrame
    """The rows before `prepare`, which folds an item's samples into one."""
    design: Table
    arms: list[str]
    """The baseline, then the candidates."""
    scoring: Scoring
    better: Direction | None
    """None if nothing says which way the score is better."""
    baseline_guessed: bool
    """The baseline is only the first system by name."""
    baseline_note: str | None
    """Says which system was taken as the baseline, if the user did not."""
    unfinished: list[str]
    """The logs that were read although their runs were cut short."""
    notes: list[str]
    place: str
    """How messages refer to the input."""
    options: Options
    """As they were given."""
    rivals: list[str]
    """The input's other systems, which were not chosen."""
    logs: list[Source]
    """The tools' logs that the rows came from."""
    shared_files: Sequence[str] = ()
    """Those that were read for the baseline and for a candidate too."""

    @property
    def metric(self) -> str:
        return self.scoring.name

    @cached_property
    def right_wrong(self) -> bool:
        """Whether each answer was graded as right, wrong or partly right."""
        if metric := self.scoring.metric:
            return metric.reads in ("classes", "samples")
        scores = self.rows[self.scoring.columns[0]].cast(pl.Float64, strict=False).fill_nan(None)
        return any(scores.is_in(grades).all() for grades in ([0.0, 0.5, 1.0], [0.0, 100.0]))

    def column(self, name: str, option: str) -> str:
        """A further column to read. If samples were folded into one row, it must be the same in all."""
        column = LongTable(self.rows, str(self.design.arm), [], self.place).column(name, option)
        rows, ids = self.unprepared, self.design.id_columns
        is_folded = self.scoring.metric and self.scoring.metric.reads == "samples" and column in rows
        if is_folded and column not in ids and varies_within(rows, column, ids):
            raise InputError(
                f'{self.metric} takes all of an item\'s samples at once, and they differ in "{column}"; '
                "give each item one value, or keep some samples with --where",
                key=option,
            )
        return column

    def doubts(self) -> list[str]:
        """Why no verdict against the baseline may pass `--expect`."""
        guess = f'"{self.arms[0]}" was only guessed to be the baseline; name it with --baseline'
        return [
            *[guess] * self.baseline_guessed,
            *(f"{log} is unfinished" for log in self.unfinished),
            *(f"{file} is read for both the baseline and a candidate" for file in self.shared_files),
        ]

    def verdict(self, margin: Any, non_inferior: bool) -> dict[str, Any]:
        """The keys of `[verdict]` for these options of `compare`."""
        if non_inferior and self.better is None:
            fix = say_which(self.metric, self.options.among_several)
            raise InputError(f'nothing says which way "{self.metric}" is better; {fix}', key="--non-inferior")
        if non_inferior and margin is None and self.options.among_several:
            fix = f"give the largest loss that you would accept, as --margin {self.metric}=M"
            raise InputError(f'"{self.metric}" has no margin; {fix}', key="--non-inferior")
        preset = "non_inferiority" if non_inferior else "equivalence" if self.better else "difference"
        return {"preset": preset, "better": self.better, "margin": as_builtin(margin)}

    def analysis(self, verdict: Mapping[str, Any], inference: Mapping[str, Any]) -> Analysis:
        """Each candidate against the baseline, under these keys of `[verdict]` and `[inference]`."""
        return build_analysis(self.arms, self.scoring, self.design.model_dump(), verdict, inference)


def read(results: Sequence[Any], options: Options, labels: Sequence[str] = ()) -> Gathered:
    """`labels` are further columns to keep as they are written."""
    gathered = gather(results, [*options.verbatim, *labels], has_arm=options.arm is not None)
    systems = [
        replace(system, sources=tuple(source.under_totals(options.totals) for source in system.sources))
        for system in gathered.systems
    ]
    return replace(gathered, systems=systems)


def load(results: Sequence[Any], options: Options, gathered: Gathered | None = None) -> Loaded:
    """Read the systems' results, guess what `options` leave open, obey the files, and prepare the rows."""
    gathered, given = gathered or read(results, options), options
    whole = long_table(gathered.systems, options, place_of(results))
    where = condition(whole, options.where, options.metric)
    several = len(gathered.systems) > 1
    table = narrowed(whole, where, keep_every_arm=several and options.arm is None)
    ordered = gathered.ordered and several
    arms, guessed = choose_arms(table, options, ordered)
    others = rivals(table, options, arms)
    if len(arms) < len(table.arms()):
        table = table.with_rows(table.rows.filter(pl.col(table.arm).is_in(arms)))
    table = with_grades(table, options, where)
    table, scoring = as_predictions(table, choose_scoring(table, options, where))
    table, scoring = of_runs(table, scoring, options, arms[0])
    options = replace(design(table, on_any_scale(options, scoring), scoring.columns), where=where)
    rows = with_references(table, scoring.references, options) if scoring.references else table.rows
    analysis = build_analysis(arms, scoring, options.table())

    with in_terms_of_options(table.place):
        logs = sources_read(table.sources, analysis, LONE_TABLE)
        cluster = declared_cluster(logs, analysis.results[LONE_TABLE], scoring.columns)
        if cluster and not options.cluster and cluster not in options.ids:
            analysis = build_analysis(arms, scoring, replace(options, cluster=cluster).table())
        prepared = prepare(rows, analysis, sources=logs)
        unscored = _unscored(gathered, analysis.results[LONE_TABLE], logs if given.candidates else [])
        better, unknown = direction(table, logs, scoring, options, results)
    unprepared = rows
    rows, scoring = with_metric_of_each_run(prepared.rows, scoring, analysis)

    unfinished = [source for source in (*logs, *unscored) if source.declared.unfinished]
    shared_files, copies = _repeats(gathered, results, arms)
    notes = [
        *gathered.notes,
        *(f'"{name}" has the very same rows as the baseline. Is it an old copy?' for name in copies),
        *(note for source in table.sources for note in source.notes),
        *(f"{source.name} is unfinished, as {source.declared.unfinished}." for source in unfinished),
        *tasks_note(whole, table),
        *totals_note([label for each in table.sources if each.footer for label in each.footer.labels]),
        *prepared.notes,
        *[_FOLDS] * ([plain(name) for name in options.unit] == ["fold"]),
    ]
    if unknown:
        fix = say_which(scoring.name, options.among_several)
        notes.append(f'Nothing says which way "{unknown}" is better. {options.purpose}, {fix}.')
    chose = f'"{arms[0]}" was taken as the baseline. Choose another with --baseline.'
    return Loaded(
        rows=rows,
        design=analysis.results[LONE_TABLE],
        arms=arms,
        scoring=scoring,
        better=better,
        baseline_guessed=guessed,
        baseline_note=None if ordered or options.baseline is not None else chose,
        unfinished=[source.name for source in unfinished],
        notes=list(dict.fromkeys(notes)),
        place=table.place,
        options=given,
        rivals=others,
        logs=logs,
        unprepared=unprepared,
        shared_files=shared_files,
    )


def _repeats(gathered: Gathered, results: Sequence[Any], arms: Sequence[str]) -> tuple[list[str], list[str]]:
    """The baseline's files that a candidate reads too, and the candidates whose files only equal them."""
    sources = {system.name: system.sources for system in gathered.systems}
    if not all(map(is_path, results)) or not sources.keys() >= set(arms):
        return [], []
    own, theirs = sources[arms[0]], {name: sources[name] for name in arms[1:]}
    read = {Path(source.name).resolve() for each in theirs.values() for source in each}
    copies = [
        name
        for name, each in theirs.items()
        if len(each) == len(own) and all(a.rows.equals(b.rows) for a, b in zip(own, each, strict=True))
    ]
    return [source.name for source in own if Path(source.name).resolve() in read], copies


def _unscored(gathered: Gathered, design: Table, chosen: Sequence[Source]) -> list[Source]:
    """Refuse to go on without a system or task that crashed. Of `chosen` logs, only their models count."""
    models = {source.log.model for source in chosen if source.log}
    runs = [
        run
        for run in gathered.unscored
        if rows_read(run.rows, design, []).height and (not models or run.rows[MODEL][0] in models)
    ]
    check_finished(runs, design)
    return runs


def load_sampled_enough(
    results: Sequence[Any], options: Options, gathered: Gathered
) -> tuple[Loaded, list[str]]:
    """Load all but the systems that have too few samples of some item for pass@k, and name those."""
    try:
        return load(results, options, gathered), []
    except InputError as error:
        if not isinstance(refusal := error.__context__, TooFewSamplesError):
            raise
        table = long_table(gathered.systems, options, "")
        table = narrowed(table, condition(table, options.where, options.metric), keep_every_arm=False)
        arms, _ = choose_arms(table, options, gathered.ordered)
        if len(rest := [arm for arm in arms if arm not in refusal.arms]) < 2:
            raise
        return load(results, replace(options, baseline=rest[0], candidates=tuple(rest)), gathered), list(
            refusal.arms
        )


def place_of(results: Sequence[Any]) -> str:
    paths = [str(given) for given in results if is_path(given)]
    if len(paths) < len(results):
        return "the results"
    return " and ".join(paths) if len(paths) < 3 else f"{paths[0]} and {len(paths) - 1} more"
