"""`antehoc run`, `status` and `audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from antehoc.cli.freezing import Timestamp
from antehoc.cli.output import JsonFlag, StudyFolder, answer, print_json, remark
from antehoc.errors import InputError, RefusedError, suggest

if TYPE_CHECKING:
    from rich.console import RenderableType

    from antehoc.plan.plan import Plan
    from antehoc.record.status import Status
    from antehoc.study import Study

Expect = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="Exit with 1 unless the verdict has this label. Or NAME=LABEL."),
]
AllowPostHoc = Annotated[
    bool, typer.Option("--allow-post-hoc", help="Let --expect pass on a verdict that is post hoc.")
]


def run(
    folder: StudyFolder = Path(),
    jobs: Annotated[
        int | None, typer.Option(help="Cells side by side. Default: 1; 50 on Slurm; a cell a CPU on Ray.")
    ] = None,
    executor: Annotated[str, typer.Option(help="local, slurm, ray, or another package's.")] = "local",
    notify: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="A shell command to run at the end, with news on stdin."),
    ] = None,
    replicate: Annotated[
        Path | None, typer.Option(metavar="NEW_DIR", help="Run the frozen plan afresh there, and compare.")
    ] = None,
    timestamp: Timestamp = None,
    expect: Expect = None,
    allow_post_hoc: AllowPostHoc = False,
    as_json: JsonFlag = False,
) -> None:
    """Verify the frozen files, run or resume the stages, and decide."""
    from antehoc.cli.notifying import notifying
    from antehoc.report.terminal.status import render_replication
    from antehoc.study import Study

    study = Study(folder)
    wanted = _expectations(expect, study.record().history.plan) if expect else {}
    if replicate:
        with notifying(notify, replicate) as tell:
            both = study.replicate(replicate, jobs=jobs, executor=executor, timestamp=timestamp)
            tell(both.replica)
        answer(as_json, both.to_json(), lambda: render_replication(both))
        _exit(both.agrees, wanted, both.replica, allow_post_hoc)
    try:
        with notifying(notify, study.folder) as tell:
            found = study.run(jobs=jobs, executor=executor, timestamp=timestamp)
            tell(found)
    except KeyboardInterrupt:
        remark("Interrupted. Finished cells are kept, and `antehoc run` resumes.")
        raise
    except RefusedError as error:
        if not as_json:
            raise
        print_json({**study.status().to_json(), "error": str(error)})
        remark(f"error: {error}")
        raise typer.Exit(1) from None
    answer(as_json, found.to_json(), lambda: _render(study, found))
    _exit(found.state == "decided", wanted, found, allow_post_hoc)


def status(folder: StudyFolder = Path(), as_json: JsonFlag = False) -> None:
    """Show where a study stands."""
    from antehoc.study import Study

    study = Study(folder)
    found = study.status()
    answer(as_json, found.to_json(), lambda: _render(study, found, stages=True))


def audit(
    folder: StudyFolder = Path(),
    digest: Annotated[str | None, typer.Option(help="The digest that was published beforehand.")] = None,
    head: Annotated[str | None, typer.Option(help="The last hash that `run` printed.")] = None,
    signers: Annotated[Path | None, typer.Option(help="Your own allowed-signers file.")] = None,
    authority: Annotated[Path | None, typer.Option(help="A timestamp authority's root, as PEM.")] = None,
    registration: Annotated[
        Path | None, typer.Option(help="The archive that was packed before the run.")
    ] = None,
    authors: Annotated[Path | None, typer.Option(help="The file that claims an anonymous study.")] = None,
    expect: Expect = None,
    allow_post_hoc: AllowPostHoc = False,
    as_json: JsonFlag = False,
) -> None:
    """Check a record and recompute its verdicts, running none of its code."""
    from antehoc.report.terminal.status import render_audit
    from antehoc.study import Study

    found = Study(folder).audit(
        digest=digest,
        head=head,
        signers=signers,
        authority=authority,
        registration=registration,
        authors=authors,
    )
    wanted = _expectations(expect, found.plan) if expect and found.ok and found.plan else {}
    answer(as_json, found.to_json(), lambda: render_audit(found))
    _exit(found.ok, wanted, found, allow_post_hoc)


def _render(study: "Study", found: "Status", stages: bool = False) -> "RenderableType":
    from antehoc.report.terminal.status import render_status

    held = []
    if found.state == "stopped":
        from antehoc.record.gates import judgements
        from antehoc.report.terminal.gate import render_gate

        held = [render_gate(each) for each in judgements(study.record()).values() if each.decision == "HOLD"]
    return render_status(found, *held, stages=stages)


def _expectations(given: list[str], plan: "Plan") -> dict[str, set[str]]:
    """For each verdict, the labels that will do. A repeated block's name stands for all of its copies."""
    blocks: dict[str, list[str]] = {}
    for verdict in plan.verdict:
        blocks.setdefault(verdict.partition("[")[0], []).append(verdict)
    known = blocks | {verdict: [verdict] for verdict in plan.verdict}
    wanted: dict[str, set[str]] = {}
    for entry in given:
        name, _, label = entry.rpartition("=")
        name = name or (next(iter(blocks)) if len(blocks) == 1 else "primary")
        if name not in known:
            raise InputError(f'--expect: there is no verdict "{name}"; as NAME=LABEL, {suggest(name, known)}')
        for verdict in known[name]:
            if label not in (labels := plan.verdict[verdict].labels):
                raise InputError(f'--expect: "{name}" is never "{label}"; {suggest(label, labels)}')
            wanted.setdefault(verdict, set()).add(label)
    return wanted


def _exit(is_yes: bool, wanted: dict[str, set[str]], found: "Status", allow_post_hoc: bool) -> NoReturn:
    unmet = [f'"{name}" {why}' for name in wanted if (why := _short_of(found, name, wanted[name]))]
    for reason in unmet:
        remark(reason)
    objections = [f"the verdict is in doubt: {each}" for each in found.doubts if wanted]
    if wanted and found.post_hoc and not allow_post_hoc:
        objections.append("the verdict is post hoc; --allow-post-hoc accepts that")
    for objection in objections:
        remark(f"--expect: {objection}")
    raise typer.Exit(0 if is_yes and not unmet and not objections else 1)


def _short_of(found: "Status", name: str, expected: set[str]) -> str | None:
    """Why a verdict cannot be counted on to have one of the expected labels."""
    from antehoc.expression.parser import quote

    if not found.plan or name not in found.verdicts:
        return f"is undecided, not {' or '.join(sorted(expected))}"
    tables = (found.plan.results[table] for table in found.plan.needs(quote(name)).tables)
    if any("status" in table.ignore_declared for table in tables):
        return "may rest on unfinished logs, as the plan sets their status aside"
    return found.verdicts[name].short_of(expected)
