"""The options that say how results are read, which `compare` and `rank` share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from antehoc.errors import InputError


def column(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=text)


Prediction = Annotated[str | None, column("For a metric, what each system gave. Guessed by name.")]
Reference = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN|FILE", help="The right answers, likewise guessed. Repeatable for texts."),
]
Positive = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The positive class, if it is not 1 or true.")
]
Trials = Annotated[str | None, column("For pass@k, each item's trials, beside its successes.")]
Weight = Annotated[str | None, column("Turns each item's rate into the rate of the corpus.")]
Unit = Annotated[
    list[str] | None,
    column("An item's id, likewise guessed. Give two if crossed, as item and seed are."),
]
Unpaired = Annotated[
    bool, typer.Option("--unpaired", help="Each system has runs of its own, as five against three.")
]
Normalise = Annotated[
    str | None,
    typer.Option(metavar="LOW,HIGH|FILE", help="The scores that become 0 and 1: columns, or by task."),
]
Curve = Annotated[str | None, column("The training step. Use the areas under the curves.")]
Arm = Annotated[str | None, column("Names the systems in a long table.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help='Keep some rows: split=test, or "level > 2". Repeatable.'),
]
AverageOver = Annotated[list[str] | None, column("Numbers the repeats of an item. Repeatable.")]
Cluster = Annotated[str | None, column("Groups items that are resampled together.")]
Strata = Annotated[str | None, column("Groups, such as tasks, that each have ids of their own.")]
StrataWeight = Annotated[
    str | None, typer.Option(metavar="size|equal", help="How strata count. Default: size; equal if unpaired.")
]
LowerIsBetter = Annotated[
    bool | None,
    typer.Option(
        "--lower-is-better/--higher-is-better",
        help="Needed unless the logs or a well-known name say which.",
    ),
]
Common = Annotated[bool, typer.Option("--common", help="Keep only the items that all systems have.")]
Missing = Annotated[
    float | None, typer.Option(metavar="SCORE", help="Give this score to an item that a system lacks.")
]
MissingCodes = Annotated[
    list[str] | None, typer.Option(metavar="NUMBER", help="Stands for no score, as -1 may. Repeatable.")
]
Scale = Annotated[
    str | None,
    typer.Option(metavar="LOW,HIGH|any", help="Where true scores lie, if some look like codes."),
]
Totals = Annotated[
    list[str] | None, typer.Option(metavar="ID|none", help="Rows that sum up the others. Repeatable.")
]
IgnoreDeclared = Annotated[
    list[str] | None,
    typer.Option(metavar="WHAT", help="Set aside a log's status, cluster, direction or reducer."),
]
TrustIds = Annotated[
    bool, typer.Option("--trust-ids", help="Pair by id even if the tasks or questions differ.")
]

_AS_TYPED = (
    *("prediction", "positive", "trials", "weight", "arm", "where", "cluster", "strata", "strata_weight"),
    *("lower_is_better", "common", "missing", "trust_ids", "unpaired", "curve"),
)


def keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """From a command's parameters, the keywords of these options in Python."""
    scale, totals, normalise = given["scale"], given["totals"], given["normalise"]
    return {
        **{name: given[name] for name in _AS_TYPED},
        **{name: split(given[name]) for name in ("unit", "average_over", "ignore_declared")},
        "reference": tuple(given["reference"] or ()),
        "normalise": split([normalise]) if normalise and "," in normalise else normalise,
        "missing_codes": _numbers(given["missing_codes"], "--missing-codes"),
        "scale": scale if scale in (None, "any") else tuple(_numbers([scale], "--scale")),
        "totals": [label for label in split(totals) if label != "none"] if totals else None,
    }


def split(given: Sequence[str] | None) -> list[str]:
    """`--unit item,seed` is `--unit item --unit seed`."""
    return [part.strip() for text in given or () for part in text.split(",")]


def _numbers(given: Sequence[str] | None, option: str) -> list[float]:
    try:
        return [float(part.strip("[]")) for part in split(given)]
    except ValueError:
        raise InputError("write numbers with commas between them, as in 0,100", key=option) from None
