"""`antehoc report`."""

from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli.output import JsonFlag, StudyFolder, answer


def report(
    folder: StudyFolder = Path(),
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: report.html or report.md in the study.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="html|md", help="One HTML page, or Markdown.")] = "html",
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure there, as SVG.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Audit a study and write it up as one page that needs no network."""
    from antehoc.study import Study

    path = Study(folder).report(out, format, figures)
    answer(json, {"report": str(path)}, lambda: f"Wrote {path}")
