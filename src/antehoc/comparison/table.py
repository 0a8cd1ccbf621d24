"""From each system's results to one long table, and the arms in it that are compared."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import polars as pl

from antehoc.comparison.guessing import (
    USUAL_NAMES,
    arm_columns,
    called_baselines,
    counts_rows,
    guess_arm,
    score_columns,
)
from antehoc.comparison.options import Options
from antehoc.comparison.rows import ROW, numbered, refuse_total, rows_are_items
from antehoc.comparison.systems import System
from antehoc.errors import InputError, listed, suggest
from antehoc.inputs.ids import as_text
from antehoc.inputs.source import EPOCH, Source, require_numbers, spelled_alike, stack
from antehoc.inputs.tables import find_column
from antehoc.inputs.tables.formats import without_suffix
from antehoc.inputs.tables.names import literal_name, names_an_id, plain
from antehoc.inputs.tables.records import POSITION
from antehoc.inputs.tables.values import as_grades
from antehoc.metrics.calls import VERBATIM
from antehoc.metrics.words import looks_like_cost
from antehoc.pairing.refusals import OWN_RUNS

FILE = "file"  # tells apart the files of a system that has several


@dataclass(frozen=True)
class LongTable:
    """All systems' rows, one below another."""

    rows: pl.DataFrame
    arm: str
    sources: list[Source]
    place: str
    """How messages refer to the input."""
    metric: str | None = None
    """The column of scores, where the table's shape leaves no doubt."""
    unit: str | None = None
    """Likewise, the column of ids."""

    def column(self, name: str, option: str) -> str:
        """The column that a user means by `name`."""
        if found := find_column(name, self.rows.columns):
            return found
        raise InputError(
            f'{option}: there is no column "{name}" in {self.place}; {suggest(name, self.rows.columns)}'
        )

    @property
    def only_score(self) -> str | None:
        """The one column that the systems gave, if they are a table's columns or have only ids besides."""
        if self.sources and all(source.bare for source in self.sources):
            return self.sources[0].rows.columns[1]
        return self.metric

    def arms(self) -> list[str]:
        return self.rows[self.arm].unique(maintain_order=True).to_list()

    def with_rows(self, rows: pl.DataFrame) -> "LongTable":
        return replace(self, rows=rows)

    def graded(self, columns: Sequence[str], options: Options) -> "LongTable":
        """With Pass and Fail, or the like, as 1 and 0 in these columns; but not where 1 may be the worse."""
        if options.lower_is_better or looks_like_cost(options.metric or ""):
            return self

        def converted(rows: pl.DataFrame) -> pl.DataFrame:
            found = (as_grades(rows[name]) for name in columns if name in rows and not looks_like_cost(name))
            return rows.with_columns(column for column in found if column is not None)

        sources = [source.with_rows(converted(source.rows)) for source in self.sources]
        return replace(self, rows=converted(self.rows), sources=sources)


def long_table(systems: Sequence[System], options: Options, place: str) -> LongTable:
    """Stack the systems' rows, with a text column that names the arm of each."""
    table = _stacked(systems, options, place)
    if not table.unit and (ROW not in options.unit or find_column(ROW, table.rows.columns)):
        return table
    within = [name for name in (*options.average_over, *options.unit, options.strata) if name and name != ROW]
    within = [found for name in within if (found := find_column(name, table.rows.columns))]
    if options.totals is None:
        refuse_total(table.rows, table.arm, place)
    return table.with_rows(numbered(table.rows, within, table.arm, place))


def _stacked(systems: Sequence[System], options: Options, place: str) -> LongTable:
    sources = [_named(source, options) for system in systems for source in system.sources]
    if not options.unpaired:
        _check_bare_lists(sources)
    sources = _with_epochs(spelled_alike(sources))
    remaining = iter(sources)
    groups = [[next(remaining) for _ in system.sources] for system in systems]
    needs_files = len(sources) > len(systems) and not any(FILE in source.rows.columns for source in sources)
    frames = [stack(_with_files(group) if needs_files else [s.rows for s in group]) for group in groups]
    if options.arm is None and len(systems) > 1:
        arm = unused("system", [name for frame in frames for name in frame.columns])
        labels = [pl.lit(system.name.replace("`", "'")).alias(arm) for system in systems]
        named = [rows.with_columns(label) for rows, label in zip(frames, labels, strict=True)]
        sources = [
            source.with_rows(source.rows.with_columns(label)) if source.log else source
            for group, label in zip(groups, labels, strict=True)
            for source in group
        ]
        return _with_text_arms(LongTable(stack(named), arm, sources, place))
    table = LongTable(stack(frames), "", sources, place)
    if options.arm is not None:
        return _with_text_arms(replace(table, arm=table.column(options.arm, "--arm")))
    if options.baseline and (baseline := find_column(options.baseline, system_columns(table, options))):
        return _from_columns(table, baseline, options)
    if options.baseline and not arm_columns(table.rows) and find_column(options.baseline, table.rows.columns):
        return _from_columns(table, table.column(options.baseline, "--baseline"), options)
    if options.baseline and not arm_columns(table.rows):
        raise InputError(
            f'--baseline: there is no column "{options.baseline}" in {place}, and no --arm that names the '
            f"systems; {suggest(options.baseline, table.rows.columns)}"
        )
    return _with_text_arms(replace(table, arm=guess_arm(table.rows, place)))


def choose_arms(table: LongTable, options: Options, ordered: bool) -> tuple[list[str], bool]:
    """The baseline and then the candidates, and whether nothing but the alphabet chose the baseline."""
    arms = table.arms() if ordered else sorted(table.arms())
    candidates = [_arm_named(name, arms, "--candidate") for name in options.candidates]
    if options.baseline is not None:
        baseline, guessed = _arm_named(options.baseline, arms, "--baseline"), False
    else:
        others = [arm for arm in arms if arm not in candidates] or arms
        possible = others[:1] if ordered else called_baselines(others) or others
        baseline, guessed = possible[0], len(possible) > 1
    chosen = list(dict.fromkeys([baseline, *(candidates or arms)]))
    if len(chosen) < 2:
        raise InputError(f'{table.place}: "{baseline}" is the only system; a comparison needs two')
    return chosen, guessed


def _arm_named(name: str, arms: Sequence[str], option: str) -> str:
    """The arm of this name, or the only one that ends so: "gpt-5" for "openai/gpt-5"."""
    if found := find_column(name, arms):
        return found
    wanted = normalize("NFC", name).casefold()
    if len(ending := [arm for arm in arms if arm.casefold().split("/")[-1] == wanted]) == 1:
        return ending[0]
    raise InputError(f'{option}: there is no system "{name}"; {suggest(name, arms)}')


def _named(source: Source, options: Options) -> Source:
    """`{id: score}` names no columns, so it goes by whatever names the user has for them."""
    if not source.bare:
        return source
    unit, metric = next(iter(options.unit), "id"), literal_name(options.metric or "score")
    if unit == metric:
        return source
    return source.with_rows(source.rows.rename({"id": unit, "score": metric}, strict=False))


def _with_epochs(sources: list[Source]) -> list[Source]:
    """Beside a log with epochs, a plain table holds one epoch."""
    if not any(source.log and EPOCH in source.rows.columns for source in sources):
        return sources
    return [s if EPOCH in s.rows.columns else s.with_rows(s.rows.with_columns(epoch=1)) for s in sources]


def _check_bare_lists(sources: Sequence[Source]) -> None:
    lists = [source for source in sources if source.bare and POSITION in source.rows.columns]
    if lists and len(lists) < len(sources):
        raise InputError(
            f"{lists[0].name} is a list with no ids, but other results have ids; give all or none ids"
        )
    if len({source.rows.height for source in lists}) > 1:
        lengths = ", ".join(f"{source.name} has {source.rows.height:,}" for source in lists)
        raise InputError(
            f"scores with no ids are paired by position, but {lengths}; give equally many, or {{id: score}}. "
            f"{OWN_RUNS}, add --unpaired"
        )


def _with_files(sources: Sequence[Source]) -> list[pl.DataFrame]:
    """Each source's rows, with its path within the system's folder."""
    paths = [Path(source.name).absolute() for source in sources]
    root = os.path.commonpath([path.parent for path in paths])
    files = [pl.lit(without_suffix(path.relative_to(root)).as_posix()).alias(FILE) for path in paths]
    return [source.rows.with_columns(file) for source, file in zip(sources, files, strict=True)]


def _holds_answers(table: LongTable, options: Options) -> bool:
    """Whether a wide table's systems gave classes or texts, which are yet to be scored."""
    reads = options.reads
    if reads is None or reads not in (*VERBATIM, "anything"):
        return False
    return bool(options.references) or any(plain(c) in USUAL_NAMES[reads][1] for c in table.rows.columns)


def system_columns(table: LongTable, options: Options) -> list[str]:
    """The columns that could each be a system."""
    taken = [*options.ids, *(each for each in (*options.references, options.weight) if isinstance(each, str))]
    if not (options.reads and _holds_answers(table, options)):
        found = score_columns(table.rows, taken)
        return found if "x" in found else [name for name in found if name != "y"]  # alone, it is the truth
    others = {*map(plain, taken), *USUAL_NAMES[options.reads][1]}
    free = (name for name in table.rows.columns if plain(name) not in others)
    return [name for name in free if not names_an_id(name) and not counts_rows(name)]


def _from_columns(table: LongTable, baseline: str, options: Options) -> LongTable:
    """A wide table, with a column of scores for each system."""
    others = [table.column(name, "--candidate") for name in options.candidates]
    others = others or [name for name in system_columns(table, options) if name != baseline]
    if len(others) != 1 and not options.candidates:
        raise InputError(
            f"{table.place}: name the columns to compare with --candidate ({listed(others, most=12)})"
        )
    chosen = list(dict.fromkeys([baseline, *others]))
    if not _holds_answers(table, options):
        table = table.graded(chosen, options)
        require_numbers(table.sources, *chosen)
    index = [name for name in table.rows.columns if name not in chosen]
    arm, metric = unused("system", index), unused(options.metric or "score", index)
    if len(set(table.rows[chosen].dtypes)) == 1:
        rows = table.rows.unpivot(chosen, index=index, variable_name=arm, value_name=metric)
    else:
        rows = stack(
            [table.rows.select(*index, pl.lit(c).alias(arm), pl.col(c).alias(metric)) for c in chosen]
        )
    if options.unpaired:  # a system with fewer runs than another has blanks in its column
        rows = rows.filter(pl.col(metric).is_not_null() | pl.col(metric).is_null().all().over(arm))
    is_open = not (options.unit or options.unpaired or options.average_over or options.curve or ROW in rows)
    known = [
        find_column(name, index) or name
        for name in (*options.ids, *options.references)
        if isinstance(name, str)
    ]
    unit = ROW if is_open and rows_are_items(table.rows, chosen, known) else None
    return _with_text_arms(LongTable(rows, arm, [], table.place, metric, unit))


def _with_text_arms(table: LongTable) -> LongTable:
    arms = as_text(table.rows[table.arm])
    if blanks := arms.null_count():
        raise InputError(
            f'{table.place}: "{table.arm}" is blank in {blanks:,} rows; name the system in every row'
        )
    names = arms.unique()
    # An expression cannot quote a backtick.
    spelled = names.str.replace_all("`", "'", literal=True).str.normalize("NFC")
    arms = arms if spelled.equals(names) else arms.replace_strict(names, spelled)
    return table.with_rows(table.rows.with_columns(arms))


def unused(name: str, columns: Sequence[str]) -> str:
    return unused(f"{name}_", columns) if name in columns else name
