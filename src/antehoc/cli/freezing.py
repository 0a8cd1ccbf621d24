"""`antehoc seal`, `approve`, `freeze` and `amend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antehoc.cli.output import JsonFlag, StudyFolder, answer, remark
from antehoc.errors import listed

if TYPE_CHECKING:
    from antehoc.study import Study

Digest = Annotated[str | None, typer.Option(help="Go ahead only if the files give this digest.")]
By = Annotated[str | None, typer.Option(help="Who approves. Default: git's user.name.")]
Note = Annotated[str, typer.Option(help="Words for the ledger.", show_default=False)]
Timestamp = Annotated[str | None, typer.Option(metavar="URL", help="Get an RFC 3161 timestamp from here.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="STAGE", help="Keep this stage's cells, on the approver's word.")
]
Anonymous = Annotated[
    bool, typer.Option("--anonymous", help="Keep the authors out of the record, for double-blind review.")
]
Hide = Annotated[
    list[str] | None, typer.Option(metavar="WORDS", help="In an anonymous study, words that name you too.")
]
Allow = Annotated[
    list[str] | None, typer.Option(metavar="WORDS", help="In an anonymous study, words that do not name you.")
]


def seal(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="The held-out file or folder.")],
    to: Annotated[
        str | None, typer.Option(metavar="KEY", help="Someone else's age or SSH public key.")
    ] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove the original after a test decryption.")
    ] = False,
    hashes: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also list the hashes of this column's texts.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Lock held-out data away until a stage opens it."""
    from antehoc.sealing import seal as seal_data

    made = seal_data(source, to=to, remove=remove, hashes=hashes)
    lines = [
        f"Sealed as {made.path}; list it under [sealed] in the plan.",
        f"The key is {made.key}; back it up." if made.key else "Only the holder of that key can open it.",
        "The original is removed."
        if made.removed
        else "The original is still there; move it out of the study.",
    ]
    document = {"sealed": str(made.path), "key": made.key and str(made.key), "removed": made.removed}
    answer(as_json, document, lambda: "\n".join(lines))


def approve(
    key: Annotated[
        Path, typer.Option(help="An SSH private key, or a public one whose pair is in ssh-agent.")
    ],
    folder: StudyFolder = Path(),
    digest: Digest = None,
    keep: Keep = None,
    as_json: JsonFlag = False,
) -> None:
    """Sign a plan's digest, for the next freeze or amend."""
    from antehoc.study import Study

    signed = Study(folder).approve(key, digest=digest, keep=keep or ())
    answer(as_json, {"digest": signed}, lambda: f"Signed in approval.sig.\ndigest {signed}")


def freeze(
    folder: StudyFolder = Path(),
    digest: Digest = None,
    by: By = None,
    note: Note = "",
    timestamp: Timestamp = None,
    anonymous: Anonymous = False,
    hide: Hide = None,
    allow: Allow = None,
    as_json: JsonFlag = False,
) -> None:
    """Fix a plan and its files before anything runs."""
    from antehoc.record.advice import frozen_paper
    from antehoc.study import Study

    study = Study(folder)
    status = study.freeze(
        digest=digest,
        by=by,
        note=note,
        timestamp=timestamp,
        anonymous=anonymous,
        hide=hide or (),
        allow=allow or (),
    )
    _tell_of_anonymity(study)
    for note in frozen_paper(study.record().history.version.snapshot):
        remark(f"{note} Then `antehoc amend`.")
    existed = "\nSome result files exist already, and the record says so." if status.results_existed else ""
    answer(as_json, status.to_json(), lambda: f"Frozen by {status.by}.{existed}\ndigest {status.digest}")


def amend(
    reason: Annotated[str, typer.Option(help="Why the plan or its files changed.")],
    folder: StudyFolder = Path(),
    keep: Keep = None,
    digest: Digest = None,
    by: By = None,
    note: Note = "",
    timestamp: Timestamp = None,
    hide: Hide = None,
    allow: Allow = None,
    as_json: JsonFlag = False,
) -> None:
    """Change a frozen plan or its files, on the record."""
    from antehoc.report.terminal.spacing import spaced
    from antehoc.report.terminal.status import render_amendment
    from antehoc.study import Study

    study = Study(folder)
    status = study.amend(
        reason,
        keep=keep or (),
        digest=digest,
        by=by,
        note=note,
        timestamp=timestamp,
        hide=hide or (),
        allow=allow or (),
    )
    _tell_of_anonymity(study)
    answer(
        as_json,
        status.to_json(),
        lambda: spaced(render_amendment(status.amendments[-1]), f"digest {status.digest}"),
    )


def _tell_of_anonymity(study: "Study") -> None:
    from antehoc.record.anonymising import uncopied

    if proof := study.proof:
        if names := uncopied(study.record()):
            remark(f"Only hashed, not copied into the record: {listed(names)}. `antehoc check` says why.")
        remark_on_proof(proof)


def remark_on_proof(proof: Path) -> None:
    remark(f"Back up {proof}, and keep it private. After review, it proves that the study is yours.")
