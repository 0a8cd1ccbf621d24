"""`antehoc.seal`: lock held-out data away."""

from os import PathLike
from pathlib import Path

from antehoc.errors import InputError, suggest
from antehoc.record import seals
from antehoc.record.splits import text_hash


def seal(
    source: str | PathLike[str], *, to: str | None = None, remove: bool = False, hashes: str | None = None
) -> seals.Seal:
    """Encrypt a file or folder with age, beside the original.

    Args:
        source: The held-out data.
        to: Someone else's age or SSH public key. By default, your own, kept outside the study.
        remove: Remove the original, once a test decryption has matched it.
        hashes: A column of the file. Its texts' hashes go into `SEAL.hashes`, for `antehoc.split` to exclude.
    """
    path = Path(source).expanduser()
    listing = _text_hashes(path, hashes) if hashes else None
    made = seals.seal(path, to, remove)
    if listing is not None:
        made.path.with_name(f"{made.path.name}.hashes").write_text(listing)
    return made


def _text_hashes(path: Path, column: str) -> str:
    from antehoc.inputs.tables import read_sheet

    rows = read_sheet(path, ids=[column])
    if column not in rows.columns:
        raise InputError(f'{path}: there is no column "{column}"; {suggest(column, rows.columns)}')
    return "".join(sorted({f"{text_hash(str(text))}\n" for text in rows[column].drop_nulls()}))
