"""`antehoc gate` and `antehoc calibrate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from antehoc.cli.output import JsonFlag, answer, print_json, show
from antehoc.cli.report import ReportFile, destination, write_report

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...", help="Logs, folders of runs, MLflow stores, or a tracking server's URL."
    ),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", help="The series to judge; repeat it or use *. Default: the held-out loss."),
]
Block = Annotated[int, typer.Option(min=1, help="Points averaged at each end of a curve.")]
Rebound = Annotated[bool, typer.Option(help="Mark down a run that learned and then gave it back.")]
MaxFailed = Annotated[int, typer.Option(min=0, help="Runs that may fail before the gate holds.")]
Direction = Annotated[
    bool | None,
    typer.Option(
        "--higher-is-better/--lower-is-better", help="Which way the metric should go. Default: down."
    ),
]
Signed = Annotated[bool, typer.Option("--signed", help="The metric is a loss that can be negative.")]
Experiment = Annotated[
    str | None, typer.Option(help="Only runs of this MLflow experiment or W&B project; * is a wildcard.")
]
Name = Annotated[str | None, typer.Option(help="Only runs whose name contains this, or matches it with *.")]
RuleName = Annotated[
    Literal["checked", "plain"],
    typer.Option("--rule", help="plain: the relative decrease alone, with divergence only reported."),
]
Restart = Annotated[
    Literal["retry", "phase", "run"] | None,
    typer.Option(help="Steps that start again are a retry, the next phase, or another run."),
]


def gate(
    sources: Sources,
    metric: Metrics = None,
    rule: RuleName = "checked",
    block: Block = 3,
    cutoffs: Annotated[Path | None, typer.Option(help="A file that `calibrate` wrote.")] = None,
    rebound: Rebound = True,
    max_failed: MaxFailed = 0,
    higher_is_better: Direction = None,
    signed: Signed = False,
    experiment: Experiment = None,
    name: Name = None,
    restart: Restart = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow live logs; exit 1 once a run has failed for good.")
    ] = False,
    interval: Annotated[float, typer.Option(help="Seconds between looks at watched logs.")] = 5,
    idle: Annotated[
        float | None, typer.Option(help="Stop watching after this many seconds without a change.")
    ] = None,
    pid: Annotated[int | None, typer.Option(help="Stop watching when this process ends.")] = None,
    report: ReportFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge training curves: GO (exit 0) or HOLD (exit 1)."""
    from antehoc import gating
    from antehoc.report.terminal.gate import render_gate

    place = destination(report)
    result = gating.gate(
        sources,
        metric=metric,
        rule=rule,
        block=block,
        cutoffs=cutoffs,
        rebound=rebound,
        max_failed=max_failed,
        higher_is_better=higher_is_better,
        signed=signed,
        experiment=experiment,
        name=name,
        restart=restart,
        watch=watch and (lambda cause: typer.echo(f"waiting: {cause}", err=True)),
        interval=interval,
        idle=idle,
        pid=pid,
    )
    if place:
        from antehoc.report.document.gate import gate_document

        write_report(gate_document(result), place)
    answer(as_json, result.to_json(), lambda: render_gate(result))
    if result.decision == "HOLD":
        raise typer.Exit(1)


def calibrate(
    sources: Sources,
    out: Annotated[
        Path, typer.Option(help="A folder for cutoffs.json and backtest.csv, or the name of a .json file.")
    ] = Path("calibration"),
    metric: Metrics = None,
    rule: RuleName = "checked",
    block: Block = 3,
    rebound: Rebound = True,
    max_failed: MaxFailed = 0,
    higher_is_better: Direction = None,
    signed: Signed = False,
    experiment: Experiment = None,
    name: Name = None,
    restart: Restart = None,
    min_points: Annotated[int, typer.Option(min=2, help="Shorter runs are skipped.")] = 10,
    set_size: Annotated[int, typer.Option(min=1, help="Runs that you gate together.")] = 9,
    as_json: JsonFlag = False,
) -> None:
    """Derive the gate's cut-offs from past runs that you accepted."""
    from antehoc import gating
    from antehoc.gating.cutoff_files import write_calibration
    from antehoc.report.terminal.gate import render_calibration

    calibration = gating.calibrate(
        sources,
        metric=metric,
        rule=rule,
        block=block,
        rebound=rebound,
        max_failed=max_failed,
        higher_is_better=higher_is_better,
        signed=signed,
        experiment=experiment,
        name=name,
        restart=restart,
        min_points=min_points,
        set_size=set_size,
    )
    cutoffs, table = write_calibration(calibration, out)
    if as_json:
        print_json(calibration.to_json() | {"cutoffs_file": str(cutoffs), "table_file": str(table)})
    else:
        show(render_calibration(calibration), f"Wrote {cutoffs}, for `gate --cutoffs`, and {table}.")
