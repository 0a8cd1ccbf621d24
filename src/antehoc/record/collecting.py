"""From result files to the table that the record holds. It writes nothing, so the audit can do it again."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from antehoc.errors import InputError, at_key, in_file, listed
from antehoc.inputs.ids import as_text
from antehoc.inputs.reading import joined, read_files
from antehoc.inputs.source import Source, spelled_alike, stack
from antehoc.pairing.declarations import check_finished
from antehoc.pairing.preparing import prepare
from antehoc.pairing.refusals import RepeatedRowsError
from antehoc.plan.command import spell
from antehoc.plan.plan import Plan
from antehoc.plan.sequential import LOOK
from antehoc.plan.stage import Cell
from antehoc.plan.table import QUESTION_HASH
from antehoc.record.cell_rows import cell_sources
from antehoc.record.looks import Looking
from antehoc.record.matching import check_even
from antehoc.record.paths import PLAN
from antehoc.record.secrets import is_answer_column
from antehoc.record.store import Record
from antehoc.record.unlinking import must_unlink, unlinked
from antehoc.verdict.batches import gather
from antehoc.verdict.decision import decide


class Part(NamedTuple):
    """The rows of one cell or of a plan's files, not yet prepared."""

    rows: pl.DataFrame
    logs: Sequence[Source] = ()
    """Those of the sources that declare something."""


def read_cell(plan: Plan, name: str, cell: Cell, out: Path) -> Part:
    """A cell's rows. This refuses only what running the cell again could mend; the plan settles the rest."""
    return _part(plan, name, cell_sources(plan, plan.results[name], plan.columns(name).hints, cell, out))


def stage_table(plan: Plan, name: str, cells: Mapping[str, Part], looking: Looking | None) -> pl.DataFrame:
    """The table to record, from the rows of every cell that ran, by the cell's name."""
    table = plan.results[name]
    ran = [[cell for cell in plan.cells[stage] if cell.name in cells] for stage in table.stages]
    for stage in ran:
        if any(cells[cell.name].rows.height for cell in stage):
            _refuse_gaps(plan, name, [cell for cell in stage if not cells[cell.name].rows.height])
    parts = [cells[cell.name] for stage in ran for cell in stage if cells[cell.name].rows.height]
    if not parts:
        return pl.DataFrame()
    matrix = list(dict.fromkeys(key for stage in ran for cell in stage for key in cell.values))
    whole = Part(stack([part.rows for part in parts]), [log for part in parts for log in part.logs])
    rows = _prepared(plan, name, whole, matrix)
    if looking:
        rows = looking.numbered(name, rows)
    refuse_repeats(plan, name, rows)
    return _publishable(
        plan, name, rows, [*matrix, *[LOOK] * bool(looking)], hashed=QUESTION_HASH in whole.rows
    )


def files_table(plan: Plan, name: str, folder: Path) -> tuple[pl.DataFrame, list[Path]]:
    """The table to record from a plan's `files`, and every file that it was read from."""
    table, hints = plan.results[name], plan.columns(name).hints
    found = read_files(
        table.files, folder, totals=table.totals, allow_absent=bool(table.optional_arms), **hints
    )
    sources = [source for _, source in found]
    with in_file(PLAN), at_key(plan.table_key(name)):
        check_even(plan, name, found)
    whole = _part(plan, name, sources)
    captures = {key for match, _ in found for key in match.captures}
    rows = _prepared(plan, name, whole, sorted(captures))
    # Files may still be arriving, so rows that do not pair yet must stay off the record.
    trial = plan.model_copy(update={"inference": plan.inference.model_copy(update={"resamples": 100})})
    with in_file(PLAN):
        decide(trial, {name: rows}, {})
    paths = [*(match.path for match, _ in found), *(file for each in sources for file in each.declared.files)]
    return _publishable(plan, name, rows, (), hashed=QUESTION_HASH in whole.rows), list(dict.fromkeys(paths))


def pilot_table(plan: Plan, name: str, pattern: str, folder: Path) -> pl.DataFrame:
    """A pilot's rows, as they would be if they were this table's."""
    found = read_files(pattern, folder, totals=plan.results[name].totals, **plan.columns(name).hints)
    sources = [source for _, source in found]
    with at_key(lambda key: "rehearsal.pilot" if key else key):
        return _prepared(plan, name, _part(plan, name, sources), ())


def rebuild(record: Record, name: str, folder: Path, work: Path) -> pl.DataFrame:
    """A table as it would be recorded now, from the study's result files or its cells' folders."""
    plan = record.history.plan
    if not (stages := plan.results[name].stages):
        return files_table(plan, name, folder)[0]
    cells = [cell for stage in stages for cell in record.history.cells(stage)]
    parts = {cell.name: read_cell(plan, name, cell, work / cell.name) for cell in cells}
    return stage_table(plan, name, parts, Looking(record) if plan.span else None)


def _part(plan: Plan, name: str, sources: Sequence[Source]) -> Part:
    if not sources:
        return Part(pl.DataFrame())
    hints = plan.columns(name).hints
    with in_file(PLAN), at_key(plan.table_key(name)):
        check_finished(sources, plan.results[name])
    logs = spelled_alike([source for source in sources if source.log], [*hints["ids"], *hints["numbers"]])
    return Part(joined(sources, **hints), logs)


def _prepared(plan: Plan, name: str, whole: Part, parts: Collection[str]) -> pl.DataFrame:
    with in_file(PLAN):
        return prepare(whole.rows, plan, name, sources=whole.logs, parts=parts).rows


def _refuse_gaps(plan: Plan, name: str, rowless: list[Cell]) -> None:
    """Pairing cannot miss a seed that gave no rows under any arm."""
    table = plan.results[name]
    gaps = [
        cell.name for cell in rowless if spell(cell.values.get(table.arm or "")) not in table.optional_arms
    ]
    if gaps and table.missing != "drop" and plan.contrasts_on(name):
        raise InputError(
            f"{listed(gaps, most=3)} gave no rows, though other cells did; "
            'amend the stage, or set missing = "drop"',
            key=f"results.{name}",
            source=PLAN,
        )


def refuse_repeats(plan: Plan, name: str, rows: pl.DataFrame) -> None:
    """Refuse repeated units now, while the rows still have the column that would tell them apart."""
    table = plan.results[name]
    ids = table.before_rename(table.id_columns)
    if (
        not (ids and plan.contrasts_on(name) and ids <= set(rows.columns))
        or rows.n_unique(list(ids)) == rows.height
    ):
        return
    try:
        with in_file(PLAN):
            list(gather(plan, {name: rows}, {}, {}))
    except RepeatedRowsError:
        raise
    except InputError:
        return  # it may take facts that are not known yet, and `decide` will say


def _publishable(
    plan: Plan, name: str, rows: pl.DataFrame, also: Collection[str], hashed: bool
) -> pl.DataFrame:
    """Only the columns that the plan reads or lists, and of a question only its hash.

    A table that no contrast reads is in the plan only to be published, so it lists its numbers.
    """
    wanted = {*plan.columns(name).recorded, *also}
    if not plan.contrasts_on(name):
        numbers = rows.select(pl.selectors.numeric() | pl.selectors.boolean()).columns
        wanted.update(column for column in numbers if not is_answer_column(column))
    rows = rows[[column for column in rows.columns if column in wanted]]
    if must_unlink(plan):
        with in_file(PLAN):
            return unlinked(rows, plan, name)
    if hashed or QUESTION_HASH not in rows.columns:
        return rows
    questions = as_text(rows[QUESTION_HASH])
    hashes = {
        text: hashlib.sha256(text.encode()).hexdigest()[:16] for text in questions.drop_nulls().unique()
    }
    return rows.with_columns(questions.replace(hashes))
