"""`antehoc compare`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antehoc.cli import reading
from antehoc.cli.output import JsonFlag, print_json, remark, show
from antehoc.cli.report import ReportFile, destination, write_report
from antehoc.errors import InputError

if TYPE_CHECKING:
    from antehoc.comparison import Comparison, ReleaseCheck
    from antehoc.report.document.saving import Destination


def compare(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="BASELINE CANDIDATE...",
            help="A result file or folder for each system; or one folder or long table that holds them all.",
        ),
    ],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN|NAME",
            help="The score, guessed if only one could be; or a metric such as auc or pass@5. Repeatable.",
        ),
    ] = None,
    prediction: Annotated[
        list[str] | None,
        reading.column("For a metric, what each system gave. Guessed by name. For one: METRIC=COLUMN."),
    ] = None,
    reference: reading.Reference = None,
    positive: reading.Positive = None,
    trials: reading.Trials = None,
    weight: reading.Weight = None,
    unit: reading.Unit = None,
    unpaired: reading.Unpaired = False,
    aggregate: Annotated[
        str, typer.Option(metavar="NAME", help="mean, iqm, or prob_higher: the probability of improvement.")
    ] = "mean",
    normalise: reading.Normalise = None,
    curve: reading.Curve = None,
    judge: Annotated[str | None, reading.column("A judge's scores, where few items have true ones.")] = None,
    arm: reading.Arm = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The system to compare with. Default: the first.")
    ] = None,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compare only this system with it. Repeatable.")
    ] = None,
    where: reading.Where = None,
    average_over: reading.AverageOver = None,
    cluster: reading.Cluster = None,
    strata: reading.Strata = None,
    strata_weight: reading.StrataWeight = None,
    by: Annotated[list[str] | None, reading.column("Also judge each slice of it. Repeatable.")] = None,
    margin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M|LOW,HIGH",
            help="The largest difference that does not matter. For one metric: METRIC=M.",
        ),
    ] = None,
    non_inferior: Annotated[
        bool, typer.Option("--non-inferior", help="Ask only whether any loss is within the margin.")
    ] = False,
    lower_is_better: reading.LowerIsBetter = None,
    lower: Annotated[
        list[str] | None, typer.Option(metavar="METRIC", help="Lower is better for this one. Repeatable.")
    ] = None,
    higher: Annotated[
        list[str] | None, typer.Option(metavar="METRIC", help="Higher is better for this one. Repeatable.")
    ] = None,
    interval: Annotated[
        str, typer.Option(metavar="METHOD", help="calibrated, bca or percentile.")
    ] = "calibrated",
    level: Annotated[float, typer.Option(help="The level at which all the intervals hold together.")] = 0.95,
    resamples: Annotated[int, typer.Option(help="How many bootstrap resamples to draw.")] = 10_000,
    seed: Annotated[int, typer.Option(help="The seed of the resamples.")] = 0,
    common: reading.Common = False,
    missing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCORE", help="The score of an item that a system lacks. For one metric: METRIC=SCORE."
        ),
    ] = None,
    missing_codes: reading.MissingCodes = None,
    scale: reading.Scale = None,
    totals: reading.Totals = None,
    ignore_declared: reading.IgnoreDeclared = None,
    trust_ids: reading.TrustIds = False,
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL", help="Exit with 1 unless every verdict is this. Repeat to allow several."
        ),
    ] = None,
    summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Append a short Markdown table, as for a pull request."),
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
    if summary and summary.resolve() in {path.resolve() for path in (*paths, *filter(None, [report]))}:
        raise InputError(f"{summary} is also named as a result or a report; choose another", key="--summary")
    if both := set(lower or ()) & set(higher or ()):
        raise InputError(f'"{min(both)}" is given to --lower too', key="--higher")
    sides = dict.fromkeys(lower or (), True) | dict.fromkeys(higher or (), False)
    own = {
        "lower_is_better": {"*": lower_is_better} | sides,
        "prediction": _by_metric(prediction, "--prediction", str),
        "missing": _by_metric(missing, "--missing", _score),
        "margin": _by_metric(margin, "--margin", _margin),
    }
    with _refusal_in(summary):
        result = comparison.compare(
            *paths,
            **reading.keywords(context.params) | own,
            metric=metric[0] if metric and len(metric) == 1 else metric or None,
            aggregate=aggregate,
            judge=judge,
            baseline=baseline,
            candidate=candidate,
            by=by or (),
            non_inferior=non_inferior,
            interval=interval.lower(),
            level=level,
            resamples=resamples,
            seed=seed,
        )
    check = result if isinstance(result, comparison.ReleaseCheck) else comparison.ReleaseCheck((result,))
    unmet = result.unmet(reading.split(expect)) if expect else None
    if place:
        _report(result, place)
    if summary:
        from antehoc.report.document.release import summary as summarise
        from antehoc.report.document.saving import append

        append(summarise(check, unmet), summary)
    if as_json:
        print_json(result.to_json() | {"unmet": unmet})
    elif isinstance(result, comparison.ReleaseCheck):
        from antehoc.report.terminal.release import render_release

        show(render_release(result))
    else:
        from antehoc.report.terminal.comparison import render_comparison

        show(render_comparison(result))
    if unmet:
        remark("\n".join(unmet))
        raise typer.Exit(1)


@contextmanager
def _refusal_in(summary: Path | None) -> Iterator[None]:
    """Without this, the file would be absent, or would end with an earlier run's "Passed"."""
    try:
        yield
    except InputError as error:
        if summary:
            from antehoc.report.document.release import refusal
            from antehoc.report.document.saving import append

            append(refusal(str(error)), summary)
        raise


def _report(result: "Comparison | ReleaseCheck", place: "Destination") -> None:
    from antehoc.comparison import Comparison
    from antehoc.report.document.comparison import comparison_document
    from antehoc.report.document.release import release_document

    write_report(
        comparison_document(result) if isinstance(result, Comparison) else release_document(result), place
    )


def _by_metric(given: list[str] | None, option: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    """An option's values by metric, with "*" for all that are not named."""
    values = {}
    for text in given or ():
        metric, _, value = text.rpartition("=")
        if (key := metric.strip() or "*") in values:
            raise InputError("is given twice; for one metric's own, write METRIC=VALUE", key=option)
        values[key] = parse(value)
    return values


def _score(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f'"{text}" is not a number', key="--missing") from None


def _margin(text: str) -> float | tuple[float, float]:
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
