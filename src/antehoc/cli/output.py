"""Where a command's answer goes: stdout, as text or as one JSON document. Remarks go to stderr."""

import json
import re
import sys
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
    from rich.console import Console, Group
    from rich.segment import Segments

    console = Console(markup=False, emoji=False, highlight=False)
    segments = (each._replace(text=_inert(each.text)) for each in console.render(Group(*parts)))
    console.print(Segments(segments), crop=False)  # a ranking keeps a long name whole, on its one line


def remark(text: str) -> None:
    print(_inert(text), file=sys.stderr)


def answer(as_json: bool, document: object, render: "Callable[[], RenderableType]") -> None:
    """Print the document, or what `render` makes for a person."""
    if as_json:
        print_json(document)
    else:
        show(render())


def _inert(text: str) -> str:
    """Text that cannot move the cursor, as that of a stranger's record otherwise could."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
