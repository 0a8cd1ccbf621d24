"""`antehoc pack`."""

from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli.freezing import Allow, remark_on_proof
from antehoc.cli.output import JsonFlag, StudyFolder, answer, remark


def pack(
    folder: StudyFolder = Path(),
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="Default: registration.zip, or after a run record.zip."
        ),
    ] = None,
    allow: Allow = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a study's record as one zip file, to register or to publish."""
    from antehoc.record.hashing import Hasher
    from antehoc.study import Study

    study = Study(folder)
    path, history = study.pack(out, allow=allow or ()), study.record().history
    if history.seen() != "nothing" and not history.version.concluded:
        remark("The study is unfinished, so the archive has no verdict under the present plan.")
    if proof := study.proof:
        remark_on_proof(proof)
    digest, shown = Hasher().file(path), path if out else folder / path.name
    answer(as_json, {"archive": str(path), "sha256": digest}, lambda: f"Wrote {shown}\nsha256 {digest}")
