"""`antehoc power`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antehoc.cli import reading
from antehoc.cli.output import JsonFlag, answer
from antehoc.errors import InputError

if TYPE_CHECKING:
    from antehoc.rehearsal.power import Power


def power(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A study. Default: ., unless an effect is given.")
    ] = None,
    effect: Annotated[float | None, typer.Option(help="The difference that you expect.")] = None,
    sd: Annotated[float | None, typer.Option(help="The standard deviation of one unit's difference.")] = None,
    accuracies: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="BASELINE CANDIDATE", help="The accuracies that you expect, from 0 to 1."),
    ] = None,
    disagreement: Annotated[
        float | None, typer.Option(help="The share of units on which only one of the two is right.")
    ] = None,
    pilot: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Results as for compare: one table, or the baseline's and then another."
        ),
    ] = None,
    metric: Annotated[str | None, reading.column("The pilot's score or metric, as for compare.")] = None,
    prediction: reading.Prediction = None,
    reference: reading.Reference = None,
    positive: reading.Positive = None,
    trials: reading.Trials = None,
    unit: reading.Unit = None,
    arm: reading.Arm = None,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="The pilot's baseline.")] = None,
    candidate: Annotated[str | None, typer.Option(metavar="NAME", help="The pilot's candidate.")] = None,
    where: reading.Where = None,
    average_over: reading.AverageOver = None,
    cluster: reading.Cluster = None,
    strata: reading.Strata = None,
    common: reading.Common = False,
    missing_codes: reading.MissingCodes = None,
    scale: reading.Scale = None,
    totals: reading.Totals = None,
    missing: reading.Missing = None,
    ignore_declared: reading.IgnoreDeclared = None,
    trust_ids: reading.TrustIds = False,
    unpaired: Annotated[
        bool, typer.Option("--unpaired", help="Count each system's own runs; --sd is a run's.")
    ] = False,
    units: Annotated[int | None, typer.Option(help="Also give the power of this many units.")] = None,
    verdict: Annotated[
        str | None, typer.Option(help="Which of the plan's verdicts. Default: the first.")
    ] = None,
    margin: Annotated[float | None, typer.Option(help="Differences up to this size do not matter.")] = None,
    non_inferior: Annotated[
        bool, typer.Option("--non-inferior", help="Aim only to show that any loss is within the margin.")
    ] = False,
    lower_is_better: reading.LowerIsBetter = None,
    interval: Annotated[str | None, typer.Option(help="calibrated (default), bca or percentile.")] = None,
    level: Annotated[float | None, typer.Option(help="The confidence level. Default: 0.95.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the simulation. Default: 0.")] = None,
    sequential: Annotated[
        bool,
        typer.Option("--sequential", help="Stop as soon as the answer is clear; give the expected cost."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find how many units a comparison needs for 80% and 90% power.

    Give --effect and --sd; --accuracies and --disagreement; a --pilot; or a study with a [rehearsal].
    """
    from antehoc.report.terminal.rehearsal import render_power
    from antehoc.sizing import power as without_plan

    assumed = _given(effect=effect, sd=sd, accuracies=accuracies, disagreement=disagreement)
    design = _given(margin=margin, interval=interval, level=level, seed=seed)
    design |= _given(non_inferior=non_inferior or None, lower_is_better=lower_is_better)
    design |= _given(sequential=sequential or None, unpaired=unpaired or None, pilot=pilot or None)
    options = reading.keywords(defaultdict(lambda: None, context.params))
    options |= {"metric": metric, "baseline": baseline, "candidate": candidate}
    design |= {
        name: value
        for name, value in options.items()
        if value or (name in ("totals", "missing") and value is not None)
    }
    if folder is None and (assumed or pilot or not Path("plan.toml").exists()):
        if not (assumed or pilot):
            raise InputError(
                "give --effect and --sd, or --accuracies and --disagreement, or --pilot, or a study's folder"
            )
        if verdict is not None:
            raise InputError("--verdict names one of a plan's verdicts; give the study's folder too")
        found = without_plan(**assumed, **design, units=units)
    elif design:
        raise InputError(
            f"--{next(iter(design)).replace('_', '-')} is for use without a study; the plan sets it"
        )
    else:
        found = _for_study(folder or Path(), assumed, units, verdict)
    answer(as_json, found.to_json(), lambda: render_power(found))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _for_study(folder: Path, assumed: dict[str, Any], units: int | None, verdict: str | None) -> "Power":
    from antehoc.errors import in_file
    from antehoc.rehearsal.power import plan_power, reassumed
    from antehoc.study import Study

    study = Study(folder)
    plan = study.plan
    pilot = None if assumed else study.pilot_rows()
    sized = bool(units or pilot is not None or (plan.rehearsal and plan.rehearsal.units))
    with in_file(folder / "plan.toml"):
        return plan_power(reassumed(plan, assumed, units), pilot, verdict, as_planned=sized)
