"""Bytes from files and archives, within limits that lie well above real use."""

import gzip
import sys
import zlib
from codecs import BOM_UTF8
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO, Self

from antehoc.errors import InputError

MAX_BYTES = 4 * 2**30  # of one file, before and after unpacking
MAX_EXPANSION = 500  # unpacked size ÷ packed size …
FREE_EXPANSION = 64 * 2**20  # … for whatever unpacks to more than this
MAX_COLUMNS = 10_000
MAX_VALUES = 200_000_000

# Zstandard members are unpacked a whole read at a time, so small reads bound what one can turn into.
_READ_SIZE = 4096


def checked_size(path: Path) -> int:
    """The size of a regular file that is neither empty nor past the limit."""
    if not path.is_file():
        cause = "this is not a regular file" if path.exists() else "there is no such file"
        raise InputError(f"{path}: {cause}")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if size > MAX_BYTES:
        raise InputError(f"{path}: the file is past the limit of {MAX_BYTES >> 30} GiB; drop unused columns")
    return size


def check_shape(path: Path | str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{path}: {rows:,} rows of {columns:,} columns are past the limit of {MAX_COLUMNS:,} columns "
            f"and {MAX_VALUES:,} values; save only the columns that you need"
        )


def read_bytes(path: Path) -> bytes:
    """A text file's content less any byte-order mark, unpacked if its name ends in `.gz`."""
    size = checked_size(path)
    if path.suffix.lower() != ".gz":
        return path.read_bytes().removeprefix(BOM_UTF8)
    try:
        with gzip.open(path) as stream:
            return _unpack(path, stream, _allowance(size)).removeprefix(BOM_UTF8)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file ({error}); copy it again") from None


def decode(path: Path, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None


class Archive:
    """A ZIP file whose members share one allowance. Nothing is written to disk."""

    def __init__(self, path: Path) -> None:
        if sys.version_info >= (3, 14):
            import zipfile

            from compression.zstd import ZstdError
        else:
            from backports.zstd import ZstdError, zipfile

        self._path = path
        self._left = _allowance(checked_size(path))
        # RuntimeError covers encrypted members and unknown compression methods.
        self._damage = (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError, ValueError)
        try:
            self._zip = zipfile.ZipFile(path)
        except self._damage as error:
            raise self._damaged(error) from None
        self.names: list[str] = list(dict.fromkeys(self._zip.namelist()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def read(self, name: str, *, until: bytes | None = None) -> bytes:
        """A member's content; with `until`, only as much as it takes to reach those bytes."""
        if self._zip.getinfo(name).file_size > self._left:
            raise _too_expansive(self._path)
        try:
            with self._zip.open(name) as stream:
                content = _unpack(self._path, stream, self._left, until)
        except self._damage as error:
            raise self._damaged(error) from None
        self._left -= len(content)
        return content

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self._path}: not a whole {self._path.suffix} file ({error}); "
            "copy it again, or wait until it has been written"
        )


def _allowance(packed: int) -> int:
    return min(MAX_BYTES, max(FREE_EXPANSION, MAX_EXPANSION * packed))


def _unpack(
    path: Path, stream: IO[bytes] | BufferedIOBase, allowance: int, until: bytes | None = None
) -> bytes:
    content = BytesIO()
    while chunk := stream.read(_READ_SIZE):
        content.write(chunk)
        if content.tell() > allowance:
            raise _too_expansive(path)
        if until and until in chunk:
            break
    return content.getvalue()


def _too_expansive(path: Path) -> InputError:
    return InputError(
        f"{path}: it unpacks to more than the limit of {MAX_EXPANSION} times its size or "
        f"{MAX_BYTES >> 30} GiB; if it is genuine, save the scores as a plain table"
    )
