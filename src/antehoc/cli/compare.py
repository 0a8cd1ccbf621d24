"""`antehoc compare`."""

from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli.output import JsonFlag, print_json, remark, show
from antehoc.cli.report import ReportFile, destination, write_report
from antehoc.errors import InputError, suggest


def _column(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=text)


def compare(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="BASELINE CANDIDATE...",
            help="A result file or folder for each system; or one folder or long table that holds them all.",
        ),
    ],
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN|NAME",
            help="The score, guessed if only one could be; or a metric: macro_f1, auc, bleu, pass@5, …",
        ),
    ] = None,
    prediction: Annotated[
        str | None, _column("For a metric, what each system gave. Guessed by name.")
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN|FILE", help="The right answers, likewise guessed. Repeatable for texts."
        ),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The positive class, if it is not 1 or true.")
    ] = None,
    trials: Annotated[str | None, _column("For pass@k, each item's trials, beside its successes.")] = None,
    weight: Annotated[str | None, _column("Turns each item's rate into the rate of the corpus.")] = None,
    unit: Annotated[
        list[str] | None,
        _column("An item's id, likewise guessed. Give two if crossed, as item and seed are."),
    ] = None,
    arm: Annotated[str | None, _column("Names the systems in a long table.")] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The system to compare with. Default: the first.")
    ] = None,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compare only this system with it. Repeatable.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help='Keep some rows: split=test, or "level > 2". Repeatable.'),
    ] = None,
    average_over: Annotated[list[str] | None, _column("Numbers the repeats of an item. Repeatable.")] = None,
    cluster: Annotated[str | None, _column("Groups items that are resampled together.")] = None,
    strata: Annotated[str | None, _column("Groups, such as tasks, that each have ids of their own.")] = None,
    strata_weight: Annotated[str, typer.Option(metavar="size|equal", help="How strata count.")] = "size",
    margin: Annotated[
        str | None,
        typer.Option(metavar="M|LOW,HIGH", help="The largest difference that does not matter."),
    ] = None,
    non_inferior: Annotated[
        bool, typer.Option("--non-inferior", help="Ask only whether any loss is within the margin.")
    ] = False,
    lower_is_better: Annotated[
        bool | None,
        typer.Option(
            "--lower-is-better/--higher-is-better",
            help="Needed unless the logs or a well-known name say which.",
        ),
    ] = None,
    interval: Annotated[
        str, typer.Option(metavar="METHOD", help="calibrated, bca or percentile.")
    ] = "calibrated",
    level: Annotated[float, typer.Option(help="The level at which all the intervals hold together.")] = 0.95,
    resamples: Annotated[int, typer.Option(help="How many bootstrap resamples to draw.")] = 10_000,
    seed: Annotated[int, typer.Option(help="The seed of the resamples.")] = 0,
    common: Annotated[
        bool, typer.Option("--common", help="Keep only the items that all systems have.")
    ] = False,
    missing: Annotated[
        float | None, typer.Option(metavar="SCORE", help="Give this score to an item that a system lacks.")
    ] = None,
    missing_codes: Annotated[
        list[str] | None, typer.Option(metavar="NUMBER", help="Stands for no score, as -1 may. Repeatable.")
    ] = None,
    scale: Annotated[
        str | None,
        typer.Option(metavar="LOW,HIGH|any", help="Where true scores lie, if some look like codes."),
    ] = None,
    totals: Annotated[
        list[str] | None, typer.Option(metavar="ID|none", help="Rows that sum up the others. Repeatable.")
    ] = None,
    ignore_declared: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help="Set aside a log's status, cluster, direction or reducer."),
    ] = None,
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="Pair by id even if the tasks or questions differ.")
    ] = False,
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL", help="Exit with 1 unless every verdict is this. Repeat to allow several."
        ),
    ] = None,
    report: ReportFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare systems item by item, from the result files that you have.

    Reads CSV, TSV, Excel, Parquet, JSON, JSON Lines, Inspect logs and lm-evaluation-harness samples.
    Differences are candidate minus baseline. With no frozen plan, the result is exploratory.
    """
    from antehoc import comparison

    place = destination(report)
    result = comparison.compare(
        *paths,
        metric=metric,
        prediction=prediction,
        reference=tuple(reference or ()),
        positive=positive,
        trials=trials,
        weight=weight,
        unit=_split(unit),
        arm=arm,
        baseline=baseline,
        candidate=candidate,
        where=where,
        average_over=_split(average_over),
        cluster=cluster,
        strata=strata,
        strata_weight=strata_weight,
        margin=_margin(margin),
        non_inferior=non_inferior,
        lower_is_better=lower_is_better,
        interval=interval.lower(),
        level=level,
        resamples=resamples,
        seed=seed,
        common=common,
        missing=missing,
        missing_codes=_numbers(missing_codes, "--missing-codes"),
        scale=scale if scale in (None, "any") else tuple(_numbers([scale], "--scale")),
        totals=None if totals is None else [label for label in _split(totals) if label != "none"],
        trust_ids=trust_ids,
        ignore_declared=_split(ignore_declared),
    )
    expected = _labels(_split(expect), result.rules.labels)
    if place:
        from antehoc.report.document.comparison import comparison_document

        write_report(comparison_document(result), place)
    if as_json:
        print_json(result.to_json())
    else:
        from antehoc.report.terminal.comparison import render_comparison

        show(render_comparison(result))
    if expected and (unmet := result.unmet(expected)):
        remark("\n".join(unmet))
        raise typer.Exit(1)


def _split(given: list[str] | None) -> list[str]:
    """`--unit item,seed` is `--unit item --unit seed`."""
    return [part.strip() for text in given or () for part in text.split(",")]


def _numbers(given: list[str] | None, option: str) -> list[float]:
    try:
        return [float(part.strip("[]")) for part in _split(given)]
    except ValueError:
        raise InputError("write numbers with commas between them, as in 0,100", key=option) from None


def _margin(text: str | None) -> float | tuple[float, float] | None:
    if text is None:
        return None
    try:
        match [float(end) for end in text.strip("[]").split(",")]:
            case [distance]:
                return distance
            # "0,02" is a decimal comma, not a margin from 0 to 2.
            case [low, high] if low != 0 or "." in text:
                return low, high
    except ValueError:
        pass
    raise InputError(
        f'--margin: "{text}" is not a margin; write one number such as 0.02, or two as -0.01,0.02'
    )


def _labels(expected: list[str], possible: list[str]) -> list[str]:
    labels = [label.upper().replace("-", "_") for label in expected]
    for label in labels:
        if label not in possible:
            needs_side = "HIGHER" in possible and label in ("SUPERIOR", "INFERIOR")
            fix = "say --higher-is-better or --lower-is-better" if needs_side else suggest(label, possible)
            raise InputError(f'this comparison never gives "{label}"; {fix}', key="--expect")
    return labels
