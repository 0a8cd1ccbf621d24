"""Where a command's answer goes: stdout, as text or as one JSON document."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import RenderableType

StudyFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def show(*parts: "RenderableType") -> None:
    """Print for a person. Strings are never read as markup, since they hold users' text."""
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(part)


def answer(as_json: bool, document: object, render: "Callable[[], RenderableType]") -> None:
    """Print the document, or what `render` makes for a person."""
    if as_json:
        print_json(document)
    else:
        show(render())
