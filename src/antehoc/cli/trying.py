"""`antehoc try`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antehoc.cli.output import JsonFlag, StudyFolder, answer
from antehoc.errors import InputError, counted, listed

if TYPE_CHECKING:
    from antehoc.run.trial import Trial


def try_(
    folder: StudyFolder = Path(),
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A smaller parameter, or a file to stand for a seal."
        ),
    ] = None,
    jobs: Annotated[int | None, typer.Option(help="Cells side by side.")] = None,
    executor: Annotated[str, typer.Option(help="Where cells run, as for `run`.")] = "local",
    as_json: JsonFlag = False,
) -> None:
    """Run a few cells of a draft, and check that their rows pair. No score is shown."""
    from antehoc.study import Study

    trial = Study(folder).try_out(dict(map(_setting, settings or ())), jobs=jobs, executor=executor)
    answer(as_json, trial.to_json(), lambda: _render(trial))


def _setting(text: str) -> tuple[str, Any]:
    """A value is JSON if it can be, and else text.

    >>> _setting("epochs=1"), _setting("model=tiny")
    (('epochs', 1), ('model', 'tiny'))
    """
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f'--set: write "{text}" as NAME=VALUE, such as epochs=1')
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _render(trial: "Trial") -> str:
    lines = [f"Ran {counted(sum(trial.cells.values()), 'cell')}, and deleted what they wrote."]
    lines += [f'"{name}" has {counted(count, "row")}, which pair.' for name, count in trial.rows.items()]
    lines += [f"The rules of {listed(trial.verdicts)} can be read."] * bool(trial.verdicts)
    lines += [f"Not tried: {each}." for each in trial.untried]
    return "\n".join([*lines, "The record will say that the plan was tried."])
