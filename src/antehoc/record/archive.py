"""A record as one zip file, and a stranger's zip file as a folder."""

import io
import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from antehoc.errors import InputError
from antehoc.record.ledger import LEDGER
from antehoc.record.paths import PLAN, StudyPaths
from antehoc.record.store import Record

MOST_BYTES = 2**31
MOST_FILES = 200_000
_LIMITS = f"an archive may hold {MOST_FILES:,} files and {MOST_BYTES // 2**30} GiB"
_TOP = "study"
_LEDGER = f"record/{LEDGER}"
_README = """\
This is the record of a study made with antehoc.

plan.toml is the frozen plan. record/ has the code, the rows, the verdicts and a ledger of hashes.
These commands take the zip file as it is, and run none of the study's code:

    antehoc audit FILE.zip     checks the record and recomputes each verdict
    antehoc report FILE.zip    writes it up as one page

digest {digest}
head   {head}
"""


def contents(record: Record) -> dict[str, bytes]:
    """The ledger, the files that it vouches for, and the frozen plan. Nothing else of the folder."""
    files = {f"record/{name}": record.read(name) for name in record.history.files}
    files[_LEDGER] = (record.paths.record / LEDGER).read_bytes()
    files[PLAN] = files[f"record/{record.copy_of(PLAN)}"]
    readme = _README.format(digest=record.history.version.frozen.digest, head=record.head)
    return files | {"README.txt": readme.encode()}


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same bytes on every machine: in order, without dates, and stored, since compressors differ."""
    if len(files) > MOST_FILES or sum(map(len, files.values())) > MOST_BYTES:
        raise InputError(f"the record is too large to pack: {_LIMITS}; publish the folder")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            if name != os.fsencode(name).decode(errors="replace"):
                raise InputError(f"{name!r}: is not UTF-8, which names in a zip file must be")
            member = zipfile.ZipInfo(f"{_TOP}/{name}")
            member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            archive.writestr(member, content)
    return buffer.getvalue()


def unpack(path: Path, folder: Path) -> None:
    """Write an archive's study into an empty folder. All members are checked before any is written."""
    try:
        with zipfile.ZipFile(path) as archive:
            for name, member in _members(archive).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, (folder / name).open("xb") as target:
                    shutil.copyfileobj(source, target)  # which ends at the size that the member declares
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{path}: has two members in one place") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: is no study's folder, and no zip file that can be read: {error}") from None


@contextmanager
def unpacked(path: Path) -> Iterator[StudyPaths]:
    with tempfile.TemporaryDirectory(prefix="antehoc-") as scratch:
        folder = Path(scratch).resolve()
        unpack(path, folder)
        yield StudyPaths(folder, folder)


def _members(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """By their paths from the study, which may lie at any depth if someone zipped it again."""
    members = [each for each in archive.infolist() if not each.is_dir()]
    if len(members) > MOST_FILES or sum(each.file_size for each in members) > MOST_BYTES:
        raise InputError(f"is too large: {_LIMITS}")
    paths: dict[PurePosixPath, zipfile.ZipInfo] = {}
    for member in members:
        path = PurePosixPath(member.filename)
        if path.is_absolute() or ".." in path.parts or "\\" in member.filename:
            raise InputError(f"{member.filename!r} leads out of the archive")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
            raise InputError(f"{member.filename!r} is a link, or otherwise no plain file")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{member.filename!r} is compressed in an unusual way; zip it again")
        if paths.setdefault(path, member) is not member:
            raise InputError(f"holds {member.filename!r} twice")
    homes = [path.parents[1] for path in paths if path.match(_LEDGER)]
    if len(homes) != 1:
        raise InputError(f"must hold one study's {_LEDGER}, and holds {len(homes)}; see `antehoc pack`")
    inside = {
        path.relative_to(homes[0]): each for path, each in paths.items() if path.is_relative_to(homes[0])
    }
    # Git would obey a stranger's settings.
    return {path: each for path, each in inside.items() if ".git" not in map(str.lower, path.parts)}
