"""`antehoc init`, `check` and `schema`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli.freezing import Allow, Anonymous, Hide
from antehoc.cli.output import JsonFlag, StudyFolder, answer, print_json


def init(
    folder: StudyFolder = Path(),
    template: Annotated[
        str, typer.Option("--from", metavar="TEMPLATE", help="What to start from.")
    ] = "blank",
    list_templates: Annotated[bool, typer.Option("--list", help="Show the templates.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Start a study from a template."""
    from antehoc import templates

    if list_templates:
        titles = templates.titles()
        answer(
            as_json,
            {"templates": titles},
            lambda: "\n".join(f"{name}\n    {title}" for name, title in titles.items()),
        )
        return
    files, where = templates.copy(template, folder), shlex.quote(str(folder))
    steps = "".join(f"\n  antehoc {command} {where}" for command in ("check", "freeze", "run"))
    document = {"folder": str(folder), "template": template, "files": files}
    answer(as_json, document, lambda: f"Wrote {', '.join(files)}. Next:{steps}")


def check(
    folder: StudyFolder = Path(),
    anonymous: Anonymous = False,
    hide: Hide = None,
    allow: Allow = None,
    as_json: JsonFlag = False,
) -> None:
    """Validate a plan, print its digest and rehearse its verdicts."""
    from antehoc.report.terminal.status import render_check
    from antehoc.study import Study

    checked = Study(folder).check(anonymous=anonymous, hide=hide or (), allow=allow or ())
    answer(as_json, checked.to_json(), lambda: render_check(checked))


def schema(as_json: JsonFlag = True) -> None:
    """Print the plan's JSON Schema, for editors."""
    from antehoc.plan.plan import Plan

    print_json(Plan.model_json_schema())
