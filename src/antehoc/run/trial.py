"""Run the least of a draft that exercises its plumbing, in a scratch record, and show none of its scores."""

import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from antehoc.errors import AntehocError, InputError, RefusedError, counted, listed, suggest
from antehoc.expression.parser import quote
from antehoc.plan.faults import validated
from antehoc.plan.objections import check_objections
from antehoc.plan.plan import Plan
from antehoc.plan.reading import read_plan
from antehoc.plan.selection import REASONS
from antehoc.plan.stage import Stage
from antehoc.record import evidence, freezing, seals, trials
from antehoc.record.locking import claim_work, lock
from antehoc.record.paths import LOG, PLAN, StudyPaths
from antehoc.record.secrets import scrub
from antehoc.record.snapshot import plan_document
from antehoc.record.store import Record
from antehoc.record.survey import survey
from antehoc.run import runner
from antehoc.run.guardian import guarded
from antehoc.run.recovery import writing

_NEVER = "0 > 1"
_FEWEST_ITEMS = 4
# Any number that is not part of a name or a path, and does not say where or what an error is.
_NUMBER = re.compile(r"(?<![\w/.#-])(?<!line )(?<!Errno )(?<!exit code )-?\.?\d[\d,]*(\.\d+)?(e[-+]?\d+)?")
_CELL = re.compile(r"(\S+/\w+=\S+)")


@dataclass(frozen=True)
class Trial:
    """What `try` exercised. Nothing in it depends on a score."""

    cells: dict[str, int]
    """How many ran, by stage."""
    rows: dict[str, int]
    """How many were read and paired, by table."""
    verdicts: tuple[str, ...]
    """Those whose rules could be read."""
    untried: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def try_out(
    paths: StudyPaths,
    settings: Mapping[str, Any],
    jobs: int | None,
    executor: str,
    say: Callable[[str], None],
) -> Trial:
    draft, scratch = read_plan(paths.plan), StudyPaths(paths.folder, paths.private / "try")
    known = {*draft.params, *(name for stage in draft.stages for name in stage.params), *draft.sealed}
    for name in settings.keys() - known:
        raise InputError(f'--set: the plan has no parameter or seal "{name}"; {suggest(name, known)}')
    check_objections(draft)
    claim_work(paths)
    choices = tuple(f"{stage.name}: " for stage in draft.stages if stage.select)  # they follow from scores
    with lock(paths), guarded(uuid.uuid4().hex, scratch.home):
        shutil.rmtree(scratch.home, ignore_errors=True)
        plan = _least(draft, settings, _stand_ins(draft, settings, scratch), _one_look(draft, scratch))
        found = survey(paths, plan=plan)
        cells = sum(len(plan.cells[stage.name]) for stage in plan.stages if stage.when != _NEVER)
        given = [f"{name}={value}" for name, value in settings.items()]
        trials.note(paths, scrub(", ".join([counted(cells, "cell"), *given]), paths.folder))
        with writing(scratch) as record:
            freezing.commit(record, freezing.draft(record, found, freezing.Assent(by="try")))
            try:
                runner.run(
                    record,
                    jobs,
                    executor,
                    lambda text: None if _NEVER in text or text.startswith(choices) else say(text),
                )
                return _findings(draft, record)
            except AntehocError as error:
                raise RefusedError(_without_scores(error, paths, scratch)) from None


def _least(draft: Plan, settings: Mapping[str, Any], stand_ins: dict[str, str], look: object) -> Plan:
    """The draft with small matrices and no seals, and with no branch that would give a result away."""
    document, shut = plan_document(draft), set[str]()
    gates = {stage.name for stage in draft.stages if stage.gate}
    for stage, written in zip(draft.stages, document["stage"], strict=True):
        if set(stage.opens) - stand_ins.keys() or shut.intersection(draft.upstream(stage)):
            shut.add(stage.name)
        written |= {"when": _NEVER if stage.name in shut else None, "stop": [], "if_affordable": False}
        written |= {"sequential": look} if stage.sequential else {}
        written |= {"params": _with(stage.params, settings), "on_failure": None, **_few_cells(draft, stage)}
        if stage.select:  # whether it is fair was judged on the whole matrix
            written["select"] |= dict.fromkeys(REASONS, "it is only tried")
    document["stage"] = [each for each in document["stage"] if each["name"] not in gates]
    document["budget"] |= {"shrink": [], "except": sorted(set(draft.budget.except_) - gates)}
    document["inference"] |= {"resamples": 100}
    document |= {"params": _with(draft.params, settings), "sealed": draft.sealed | stand_ins}
    return validated(Plan, document | {"approval": None, "rehearsal": None})


def _few_cells(plan: Plan, stage: Stage) -> dict[str, Any]:
    grids = [
        {
            key: each if isinstance(each, dict) else each[: _values_needed(plan, key)]
            for key, each in grid.items()
        }
        for grid in stage.grids
    ]
    search = stage.search and {"trials": min(stage.search.trials, 2), "seed": stage.search.seed}
    return {"matrix": grids if grids[0] else {}, "search": search}


def _values_needed(plan: Plan, key: str) -> int | None:
    """All of an axis that the analysis reads by value. Two of another show that rows can be told apart."""
    for name, table in plan.results.items():
        read = plan.columns(name).recorded - table.before_rename([*table.id_columns, *table.keep])
        if key in read | table.before_rename([table.arm or ""]):
            return None
    return 2


def _with(params: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings.get(name, value) for name, value in params.items()}


def _stand_ins(draft: Plan, settings: Mapping[str, Any], scratch: StudyPaths) -> dict[str, str]:
    """Seal the files that are to stand for held-out data, so that stages receive them in the usual way."""
    sealed = {}
    for name in draft.sealed.keys() & settings.keys():
        source, target = Path(str(settings[name])), scratch.home / name / Path(draft.sealed[name]).name
        if not source.exists():
            raise InputError(f'--set {name}: there is no file "{source}" to stand for the seal')
        target.parent.mkdir(parents=True)
        seals.encrypt(source, target)
        sealed[name] = str(target)
    return sealed


def _one_look(draft: Plan, scratch: StudyPaths) -> dict[str, Any] | None:
    """For a stage that is sequential over items, a single look at the first of them. Others need no looks."""
    if draft.span is None or (name := draft.span.settings.items) is None:
        return None
    from antehoc.record.looks import Items

    items, first = Items(draft, scratch.folder / name), draft.cells[draft.span.stage][0]
    scratch.home.mkdir(exist_ok=True)
    path = items.write(first, scratch.home) if items.of(first).height >= _FEWEST_ITEMS else None
    return {"items": str(path.relative_to(scratch.folder)) if path else name, "looks": 1}


def _findings(draft: Plan, record: Record) -> Trial:
    history = record.history
    if (ended := history.version.concluded) and ended.state == "stopped":
        cause = f"{history.halted.cell} stopped the study" if history.halted else ended.reason
        raise RefusedError(f"{cause}, so the rest was not tried")
    _check_curves(draft, record)
    rules = [*map(quote, [*draft.verdict, *draft.contrast])]
    rules += [
        when for stage in draft.stages for when in (stage.when, *(rule.when for rule in stage.stop)) if when
    ]
    known = history.facts().keys()
    if (unreported := draft.needs(*rules).facts - known) and not history.skipped:
        name = min(unreported)
        raise InputError(f'no stage reported the fact "{name}"; {suggest(name, known)}', source=PLAN)
    rows = {name: table.rows for name, table in history.tables.items() if evidence.table_file(table)}
    needs = {name: draft.needs(quote(name)) for name in draft.verdict}
    readable = [name for name, each in needs.items() if each.tables <= rows.keys() and each.facts <= known]
    cells = {stage.name: len(history.done(stage.name)) for stage in history.plan.stages}
    return Trial(
        {name: count for name, count in cells.items() if count},
        rows,
        tuple(readable),
        (*_untried(draft, record),),
    )


def _check_curves(draft: Plan, record: Record) -> None:
    from antehoc.inputs.training.stage_logs import cell_runs

    for gate in (stage.gate for stage in draft.stages if stage.gate):
        for finished in record.history.done(gate.curves):
            cell_runs(record.paths.work / finished.cell, gate)


def _untried(draft: Plan, record: Record) -> Iterator[str]:
    if skipped := record.history.skipped:
        stand_in = f"; `--set {next(iter(draft.sealed))}=FILE` gives a stand-in" if draft.sealed else ""
        yield f"{listed(skipped)}, for want of sealed data{stand_in}"


def _without_scores(error: AntehocError, paths: StudyPaths, scratch: StudyPaths) -> str:
    """A failure's message, and a copy of the log that it names, with their numbers masked."""
    message, kept = str(error).partition("\n`antehoc run` tries")[0], paths.private / "try.log"
    for log in scratch.private.glob(f"attempts/**/{LOG}"):
        if str(log) in message:
            kept.write_text(masked(log.read_text(errors="replace")))
            message = message.replace(str(log), str(kept))
    return masked(message)


def masked(text: str) -> str:
    """Text without its numbers, but for those in the name of a cell.

    >>> masked("train/seed=1 failed: exit code 1, line 7: acc=0.93, loss 1e-3, 41/50")
    'train/seed=1 failed: exit code 1, line 7: acc=#, loss #, #/50'
    """
    parts = _CELL.split(text)
    return "".join(part if index % 2 else _NUMBER.sub("#", part) for index, part in enumerate(parts))
