"""`antehoc rank`."""

from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli import reading
from antehoc.cli.output import JsonFlag, print_json, show
from antehoc.cli.report import ReportFile, destination, write_report
from antehoc.errors import InputError


def rank(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RESULTS...",
            help="A result file or folder for each system; or tables that hold them all; or pairwise votes.",
        ),
    ],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN|NAME",
            help="The score, guessed if only one could be; or a metric such as auc or pass@5.",
        ),
    ] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Rank only these systems. Repeatable.")
    ] = None,
    by: Annotated[
        str | None, reading.column("Also rank within each of its values. Default: the strata.")
    ] = None,
    cost: Annotated[str | None, reading.column("Mark the systems that none beats on score and cost.")] = None,
    level: Annotated[float, typer.Option(help="The level at which all the ranges hold together.")] = 0.95,
    prediction: reading.Prediction = None,
    reference: reading.Reference = None,
    positive: reading.Positive = None,
    trials: reading.Trials = None,
    weight: reading.Weight = None,
    unit: reading.Unit = None,
    unpaired: reading.Unpaired = False,
    aggregate: Annotated[str, typer.Option(metavar="mean|iqm", help="How units are summed up.")] = "mean",
    normalise: reading.Normalise = None,
    curve: reading.Curve = None,
    arm: reading.Arm = None,
    where: reading.Where = None,
    average_over: reading.AverageOver = None,
    cluster: reading.Cluster = None,
    strata: reading.Strata = None,
    strata_weight: reading.StrataWeight = None,
    lower_is_better: reading.LowerIsBetter = None,
    common: reading.Common = False,
    missing: reading.Missing = None,
    missing_codes: reading.MissingCodes = None,
    scale: reading.Scale = None,
    totals: reading.Totals = None,
    ignore_declared: reading.IgnoreDeclared = None,
    trust_ids: reading.TrustIds = False,
    report: ReportFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Rank many systems, each with the range of ranks that the data allow.

    Reads what compare reads, a table with a column for each system, and votes with the columns left, right
    and winner. With no frozen plan, the result is exploratory.
    """
    from antehoc import ranking

    place = destination(report)
    if metric and len(metric) > 1:
        raise InputError("a ranking is by one metric; rank once for each", key="--metric")
    board = ranking.rank(
        *paths,
        metric=metric[0] if metric else None,
        aggregate=aggregate,
        systems=system or (),
        by=by,
        cost=cost,
        level=level,
        **reading.keywords(context.params),
    )
    if place:
        from antehoc.report.document.leaderboard import leaderboard_document

        write_report(leaderboard_document(board), place)
    if as_json:
        print_json(board.to_json())
    else:
        from antehoc.report.terminal.leaderboard import render_leaderboard

        show(render_leaderboard(board))
