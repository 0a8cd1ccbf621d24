"""`antehoc report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antehoc.cli.output import JsonFlag, StudyFolder, print_json, remark
from antehoc.errors import counted

if TYPE_CHECKING:
    from antehoc.report.document.blocks import Document
    from antehoc.report.document.saving import Destination

ReportFile = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", help="Also write a report, to a .html, .md or .tex file."),
]


def destination(path: Path | None) -> "Destination | None":
    """Where `--report` points. A name that will not do is refused before any work is done."""
    if path is None:
        return None
    from antehoc.report.document.saving import Destination

    return Destination.of(path)


def write_report(document: "Document", place: "Destination") -> None:
    from antehoc.report.document.saving import save

    save(document, place)
    remark(f"Wrote {place.path}")


def report(
    folder: StudyFolder = Path(),
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Default: report.html, .md or .tex in the study."),
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="html|md|tex", help="Default: as --out ends, or else html.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each figure there: as SVG, or as PDF for tex.")
    ] = None,
    digest: Annotated[str | None, typer.Option(help="As for audit.")] = None,
    head: Annotated[str | None, typer.Option(help="As for audit.")] = None,
    signers: Annotated[Path | None, typer.Option(help="As for audit.")] = None,
    authority: Annotated[Path | None, typer.Option(help="As for audit.")] = None,
    registration: Annotated[Path | None, typer.Option(help="As for audit.")] = None,
    authors: Annotated[Path | None, typer.Option(help="As for audit.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Audit a study and write it up, as one HTML page, as Markdown, or as macros for LaTeX.

    If the audit fails, the report says so and shows no verdict, and the exit code is 1.
    """
    from antehoc.audit import Anchors
    from antehoc.report.document.study import report_study
    from antehoc.study import Study

    study, anchors = Study(folder), Anchors(digest, head, signers, authority, registration, authors)
    written = report_study(study.paths, out or study.beside, format, figures, anchors)
    found = written.audit
    document = {
        "report": str(written.path),
        "figures": list(map(str, written.figures)),
        **{name: getattr(found, name) for name in ("state", "digest", "ok", "trust", "problems")},
    }
    also = (
        f", and {counted(len(written.figures), 'figure')} in {written.figures[0].parent}"
        if written.figures
        else ""
    )
    if as_json:
        print_json(document)
    else:
        typer.echo(f"Wrote {written.path}{also}")
    if not found.ok:
        remark(f"The audit failed, so the report shows no verdict: {found.problems[0]}")
        raise typer.Exit(1)
