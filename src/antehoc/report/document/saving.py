"""Write a document to disk, and never over anything but antehoc's own unedited output."""

import hashlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from antehoc.errors import InputError, suggest
from antehoc.record.ledger import LEDGER
from antehoc.report.document.blocks import Document, Figure
from antehoc.report.document.html import to_html, to_svg
from antehoc.report.document.markdown import to_markdown
from antehoc.report.document.pdf import to_pdf
from antehoc.report.document.tex import require_plain_path, to_tex

_FORMATS = {"html": "html", "htm": "html", "md": "md", "markdown": "md", "tex": "tex", "latex": "tex"}
SUFFIXES = tuple(f".{suffix}" for suffix in (*_FORMATS, "svg", "pdf"))
_CHECKSUM = re.compile(rb"\n\n(% |<!-- )antehoc [0-9a-f]{16}( -->)?\n(?=/Root|\Z)")
_LARGEST = 2**28
# Characters that XML forbids, and those that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Destination:
    path: Path
    format: str
    figures: Path | None = None

    @classmethod
    def of(cls, path: Path, format: str | None = None, figures: Path | None = None) -> "Destination":
        """The file's suffix gives the format. A `format` that is given must agree with it."""
        path, named = path.expanduser(), _FORMATS.get(path.suffix[1:].lower())
        if named is None:
            raise InputError(f"{path}: a report's name must end in .html, .md or .tex")
        if format is not None and format_named(format) != named:
            raise InputError(f'{path}: the format is "{format}", so end the name in .{format_named(format)}')
        _require_free(path)
        figures = figures and figures.expanduser()
        if named == "tex":
            figures = figures or path.with_name(f"{path.stem}-figures")
            require_plain_path(f"{path.stem}/{_relative(figures, path.parent)}")
        return cls(path, named, figures)


def format_named(name: str) -> str:
    if name.lower() not in _FORMATS:
        raise InputError(f'there is no format "{name}"; {suggest(name, ["html", "md", "tex"])}')
    return _FORMATS[name.lower()]


def save(document: Document, destination: Destination, frozen: Collection[Path] = ()) -> list[Path]:
    """Write the report and any figures, or nothing if one may not be written. Gives the figures' paths."""
    path, folder, is_tex = destination.path, destination.figures, destination.format == "tex"
    places = {
        figure: folder / f"{number:02}-{_slug(figure)}.{'pdf' if is_tex else 'svg'}"
        for number, figure in enumerate(document.figures(), start=1)
        if folder
    }
    links = {figure: _relative(place, path.parent) for figure, place in places.items()}
    if is_tex:
        tags = ", ".join(document.quotable.caveats) if document.quotable else ""
        contents = {place: to_pdf(figure.drawing, tags) for figure, place in places.items()}
        text = to_tex(document, path.stem, links)
    else:
        contents = {place: _encoded(to_svg(figure)) for figure, place in places.items()}
        links = {figure: quote(link) for figure, link in links.items()}
        text = to_html(document) if destination.format == "html" else to_markdown(document, links)
    contents[path] = _encoded(text)
    for place in contents:
        if place.resolve() in frozen:
            raise InputError(f"{place}: is one of the study's frozen files or inputs; choose another name")
        _require_free(place)
    for place, content in contents.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(_signed(content, place))
    return list(places.values())


def _encoded(text: str) -> bytes:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r", "")).encode()


def append(text: str, path: Path) -> None:
    """Add to the end of a file, after a blank line if it holds anything."""
    path = path.expanduser()
    _require_outside_record(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("\n\n" * (path.stat().st_size > 0) + _UNPRINTABLE.sub("\ufffd", text) + "\n")


def _require_outside_record(path: Path) -> None:
    for folder in path.resolve().parents:
        if folder.name in ("record", "work") and (folder.parent / "record" / LEDGER).exists():
            raise InputError(f"{path}: a file added to {folder.name}/ fails the audit; choose another folder")


def _require_free(path: Path) -> None:
    _require_outside_record(path)
    if os.path.lexists(path) and not _is_ours(path):
        raise InputError(
            f"{path}: exists, and antehoc did not write it or it was edited since; "
            "move it, or choose another name"
        )


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST:
        return False
    content = path.read_bytes().replace(b"\r\n", b"\n")  # as git may have checked it out
    return content in (b"", _signed(_CHECKSUM.sub(b"", content), path))


def _signed(body: bytes, path: Path) -> bytes:
    """A comment at the end holds a checksum of the rest, by which an edited file is told from a fresh one."""
    suffix, checksum = path.suffix.lower(), f"antehoc {hashlib.sha256(body).hexdigest()[:16]}"
    comment = f"% {checksum}" if suffix in (".tex", ".latex", ".pdf") else f"<!-- {checksum} -->"
    # In a PDF it goes inside the trailer: pdfTeX allows nothing before that, and LuaTeX nothing after.
    end = body.rfind(b"/Root") if suffix == ".pdf" else len(body)
    return body[:end] + f"\n\n{comment}\n".encode() + body[end:]


def _slug(figure: Figure) -> str:
    return "-".join(re.findall("[a-z0-9]+", figure.name.lower()))[:60]


def _relative(target: Path, start: Path) -> str:
    return Path(os.path.relpath(target, start)).as_posix()
