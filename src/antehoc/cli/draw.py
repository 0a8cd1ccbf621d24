"""`antehoc draw`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli import reading
from antehoc.cli.output import JsonFlag, print_json


def draw(
    paths: Annotated[list[Path], typer.Argument(metavar="RESULTS...", help="As for compare.")],
    count: Annotated[int, typer.Option(help="How many units to label.")],
    judge: Annotated[str | None, reading.column("The judge's scores, guessed if only one could be.")] = None,
    unit: reading.Unit = None,
    arm: reading.Arm = None,
    where: reading.Where = None,
    average_over: reading.AverageOver = None,
    cluster: reading.Cluster = None,
    strata: reading.Strata = None,
    seed: Annotated[int, typer.Option(help="The seed of the draw.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Draw the units to label by hand, for compare --judge.

    Prints their ids as CSV. A larger count with the same seed begins with the same units.
    """
    from antehoc.comparison import drawing

    columns = {"unit": reading.split(unit), "average_over": reading.split(average_over)}
    units = drawing.draw(
        *paths,
        count=count,
        judge=judge,
        seed=seed,
        arm=arm,
        where=where,
        cluster=cluster,
        strata=strata,
        **columns,
    )
    if as_json:
        print_json({"seed": seed, "units": units})
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows([units[0], *(each.values() for each in units)])
